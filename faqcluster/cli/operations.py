"""`reencode`, `doctor`, `db ...` and `model download`."""

from pathlib import Path
from typing import Annotated

import typer

from faqcluster.cli.common import Json, emit, note, open_bot, progress_bar, result, say, writing
from faqcluster.text.plurals import counted

app = typer.Typer()
db = typer.Typer(name="db", help="Upgrade, back up and move the database.", no_args_is_help=True)
model = typer.Typer(name="model", help="The model that reads messages.", no_args_is_help=True)
app.add_typer(db)
app.add_typer(model)

EncoderName = Annotated[str | None, typer.Argument(metavar="[ENCODER]", help="Else the setting 'encoder'.")]


@app.command()
def reencode(context: typer.Context, encoder: EncoderName = None, json: Json = False) -> None:
    """Change the model while the bot keeps answering. If it is stopped, run it again: it resumes."""
    with open_bot(context) as bot, progress_bar() as progress:
        done = bot.reencode(encoder, progress=progress)
    uses = "now uses" if done.switched else "already uses"
    result(done, json, f"Encoded {counted(done.texts, 'text')}. The database {uses} {done.identity}.")
    if bot.settings.encoder not in (None, done.encoder):
        note(f"The setting 'encoder' still says {bot.settings.encoder}. Change or remove it before the next start.")


@app.command()
def doctor(context: typer.Context, json: Json = False) -> None:
    """Check the settings, the database, the model and the last run. Fails if it finds a fault."""
    from faqcluster.bot import FaqBot

    checks = FaqBot.doctor(context.obj)
    if json:
        emit(checks)
    else:
        for check in checks:
            say(f"{check.status:<9}{check.subject:<10}{check.finding}")
    raise typer.Exit(int(any(check.status == "fault" for check in checks)))


@db.command()
def upgrade(
    context: typer.Context,
    share: Annotated[bool, typer.Option("--share", help="Add the tables to another program's SQLite file.")] = False,
    json: Json = False,
) -> None:
    """Create the tables, or bring them up to this release."""
    from faqcluster.bot import FaqBot

    changed = FaqBot.upgrade(context.obj, share=share)
    result({"upgraded": changed}, json, f"The database is {'now' if changed else 'already'} up to date.")


@db.command()
def backup(context: typer.Context, file: Annotated[Path, typer.Argument(metavar="FILE")], json: Json = False) -> None:
    """Write one consistent moment to an SQLite file, while the bot keeps answering."""
    from faqcluster.settings import load_settings
    from faqcluster.workflows.admin import maintenance

    # Without a bot, which would first upgrade a database of an older release.
    with writing(file, json), progress_bar() as progress:
        maintenance.backup(load_settings(db=context.obj).db, file, progress)


@db.command()
def copy(context: typer.Context, url: Annotated[str, typer.Argument(metavar="URL")], json: Json = False) -> None:
    """Copy everything to an empty database, such as postgresql://user@host/name."""
    from faqcluster.settings import load_settings
    from faqcluster.workflows.admin import maintenance

    with progress_bar() as progress:
        rows = maintenance.copy(load_settings(db=context.obj).db, url, progress)
    result(
        {"rows": rows}, json, f"Copied the FAQs, {counted(rows['messages'], 'message')} and all that goes with them."
    )
    note("Next: point the setting 'db' at the copy, and restart the bot. Later messages are not in the copy.")


@model.command()
def download(encoder: EncoderName = None, json: Json = False) -> None:
    """Fetch and prepare the model ahead of time, for images and offline machines. Needs no database."""
    from faqcluster.bot import FaqBot

    identity = FaqBot.download_model(encoder)
    result({"identity": identity}, json, f"{identity} is on this machine, and needs no network from now on.")
