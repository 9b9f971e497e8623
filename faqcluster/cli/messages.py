"""`messages ...`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from faqcluster.cli.common import (
    Columns,
    Format,
    Json,
    count,
    emit,
    note,
    open_bot,
    pairs,
    progress_bar,
    result,
    say,
    table,
)
from faqcluster.errors import InvalidInput

app = typer.Typer(name="messages", help="Import, list and erase what users sent.", no_args_is_help=True)

_SHOWN = 50


@app.command("import")
def import_(
    context: typer.Context,
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Logs, - for standard input, or a Rasa tracker store's URL.")
    ],
    column: Columns = None,
    format: Format = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Of times that name none, such as Europe/Berlin.")] = None,
    source: Annotated[str | None, typer.Option(help="The log's name, where its file's name does not tell.")] = None,
    json: Json = False,
) -> None:
    """Route and store a log. Messages that are stored already are skipped."""
    reading = {"columns": pairs(column), "format": format, "day_first": day_first, "timezone": timezone}
    with open_bot(context, create=True) as bot, progress_bar() as progress:
        report = bot.messages.import_files(files, source=source, progress=progress, **reading)
    known, outcomes = report.read - report.added, report.outcomes
    result(
        report,
        json,
        f"Stored {count(report.added, 'message')}{f'; {known:,} were there already' * bool(known)}. "
        f"Answered: {outcomes['answer']:,}. Asked back: {outcomes['clarify']:,}. Handed over: {outcomes['handoff']:,}."
        + f" Handled by the host bot: {outcomes['handled']:,}."
        * bool(outcomes["handled"]),
    )
    note(*report.notes, "Next: faqcluster recluster")


@app.command("list")
def list_(
    context: typer.Context,
    limit: Annotated[int | None, typer.Option(min=0, help="Only the newest, newest first.")] = None,
    search: Annotated[str | None, typer.Option(help="Only those that hold this text.")] = None,
    outcome: Annotated[Literal["answer", "clarify", "handoff"] | None, typer.Option(help="Only these.")] = None,
    faq: Annotated[str | None, typer.Option(metavar="KEY", help="Only those that this FAQ answered.")] = None,
    json: Json = False,
) -> None:
    """List stored messages."""
    with open_bot(context) as bot:
        if json:
            return emit(bot.messages.stream(limit, search=search, outcome=outcome, faq=faq))
        found = bot.messages.list(_SHOWN if limit is None else limit, search=search, outcome=outcome, faq=faq)
    if not found:
        return say("No messages were found. Import a log with: faqcluster messages import FILE")
    table(["Id", "Time", "Text", "Outcome", "FAQ"], [(m.id, m.time, m.text, m.outcome, m.faq) for m in found])
    return note(*["These are the newest. See more with --limit or --json."] * (limit is None and len(found) == _SHOWN))


@app.command()
def export(
    context: typer.Context, file: Annotated[Path, typer.Argument(metavar="FILE")], format: Format = None
) -> None:
    """Write all messages as csv, tsv, xlsx or jsonl."""
    with open_bot(context) as bot:
        bot.messages.export(file, format)
    note(f"Wrote {file}.")


@app.command()
def correct(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID")],
    faq: Annotated[str | None, typer.Option(metavar="KEY", help="The FAQ that should answer it.")] = None,
    never: Annotated[bool, typer.Option("--never", help="It must not be answered.")] = False,
) -> None:
    """Make a message a wording of an FAQ, or a counter-example."""
    if bool(faq) == never:
        raise InvalidInput("Give either --faq KEY or --never.")
    with open_bot(context) as bot:
        bot.messages.correct(id, faq)
    say(f"It is now a wording of {faq}." if faq else "It is now a counter-example.")
