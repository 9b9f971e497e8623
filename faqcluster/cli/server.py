"""`serve`, `keys ...` and `login`."""

import sys
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from faqcluster.cli.common import Json, emit, note, open_bot, result, say, table
from faqcluster.errors import InvalidInput

if TYPE_CHECKING:
    from faqcluster.bot import FaqBot

app = typer.Typer()
keys = typer.Typer(name="keys", help="Access keys for the HTTP API.", no_args_is_help=True)
app.add_typer(keys)

_ONCE = "The link is good once, and for 15 minutes."


@app.command()
def serve(
    context: typer.Context,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8000,
    recluster_at: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="Run the nightly job at this local time.")
    ] = None,
) -> None:
    """Serve the review pages and the HTTP API. In a folder without a database, it starts a new bot."""
    from faqcluster.settings import Settings, database_setting

    at = _time_of_day(recluster_at) if recluster_at else None
    default = Settings.model_fields["db"].default
    is_default = database_setting(context.obj) == default  # a named one that is missing is more likely misspelt
    if is_default and not (file := Path(default).absolute()).exists():
        note(f"Starting a new bot in {file}. Sign in with the link below, and the first page leads you on.")
    with open_bot(context, create=is_default) as bot:
        serve_bot(bot, host, port, at)


def serve_bot(
    bot: "FaqBot", host: str, port: int, recluster_at: time | None = None, open_browser: bool = False
) -> None:
    """Serve until Ctrl-C or SIGTERM. Until an admin has signed in, each start prints a link."""
    from faqcluster.web.app import create_app, listen, run_server

    pages = create_app(bot, recluster_at)
    bot.warm_up()
    listener, address = listen(host, port)
    with listener:
        is_new = bot.authenticator.announce(address)
        say(f"Serving on {address}. Stop with Ctrl-C.")
        if is_new or open_browser:
            link = bot.access.login("admin")
            say(f"Sign in: {link}")
            note(f"{_ONCE} Make more with: faqcluster login NAME")
        else:
            note("To sign in, make a link with: faqcluster login NAME")
        if open_browser and sys.stdout.isatty():
            typer.launch(link)
        run_server(pages, listener)


def _time_of_day(text: str) -> time:
    try:
        return datetime.strptime(text, "%H:%M").time()
    except ValueError:
        raise InvalidInput(f"'{text}' is not a time of day. Write --recluster-at as HH:MM, such as 03:30.") from None


@app.command()
def login(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="Recorded with this admin's decisions.")],
    json: Json = False,
) -> None:
    """Print a sign-in link for an admin, good once and for a short time."""
    with open_bot(context) as bot:
        url = bot.access.login(name)
    result({"url": url}, json, url)
    note(_ONCE)


@keys.command()
def create(
    context: typer.Context,
    role: Annotated[Literal["ask", "admin"], typer.Option(help="An ask key can only ask and give feedback.")] = "ask",
    name: Annotated[str | None, typer.Option(help="What the key is for.")] = None,
    json: Json = False,
) -> None:
    """Make an access key. It is shown once."""
    with open_bot(context, create=True) as bot:
        key, name = bot.access.create_key(role, name)
    result({"key": key, "name": name, "role": role}, json, key)
    note(f"This is the key '{name}', and it cannot be shown again. Send it as: Authorization: Bearer KEY")


@keys.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """List the keys' names and roles."""
    with open_bot(context) as bot:
        found = bot.access.keys()
    if json:
        emit(found)
    elif found:
        table(["Name", "Role", "Made"], [(key.name, key.role, key.created_at) for key in found])
    else:
        say("There are no keys. Make one with: faqcluster keys create --role ask")


@keys.command()
def revoke(context: typer.Context, name: Annotated[str, typer.Argument(metavar="NAME")], json: Json = False) -> None:
    """End a key, or sign an admin out everywhere."""
    with open_bot(context) as bot:
        bot.access.revoke(name)
    result({"revoked": name}, json, f"Revoked '{name}'.")
