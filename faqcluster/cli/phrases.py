"""`phrases`: the bot's own words, and the phrases that always hand a message over."""

from typing import Annotated

import typer

from faqcluster.cli.common import Json, TagOptions, emit, open_bot, pairs, result, say, table
from faqcluster.formats.cells import tags_text

app = typer.Typer(
    name="phrases", help="Reword what the bot says of its own, and list what always hands over.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="As `phrases list` shows it.")]


@app.command("list")
def list_(context: typer.Context, json: Json = False) -> None:
    """List the bot's own phrases: asking back, the hand-over and small talk."""
    with open_bot(context) as bot:
        found = bot.phrases.list()
    if json:
        emit(found)
    else:
        rows = [(each.name, each.meaning, tags_text(each.tags), each.text or "(turned off)") for each in found]
        table(["Name", "For", "Tags", "The bot says"], rows)


@app.command("set")
def set_(
    context: typer.Context,
    name: Name,
    text: Annotated[str, typer.Argument(metavar="TEXT", help='"" turns that kind of small talk off.')],
    tag: TagOptions = None,
    json: Json = False,
) -> None:
    """Reword a phrase, for everyone or for messages with these tags."""
    with open_bot(context) as bot:
        bot.phrases.set(name, text, tags=pairs(tag))
    result({"name": name}, json, f"Reworded {name}." if text.strip() else f"Turned {name} off.")


@app.command()
def reset(context: typer.Context, name: Name, tag: TagOptions = None, json: Json = False) -> None:
    """Take a rewording back."""
    with open_bot(context) as bot:
        bot.phrases.reset(name, tags=pairs(tag))
    result({"name": name}, json, f"Reset {name}.")


@app.command("hand-over")
def hand_over(
    context: typer.Context,
    add: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a phrase; may be repeated.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Remove one; may be repeated.")] = None,
    json: Json = False,
) -> None:
    """List or change the phrases that always hand a message over to a person."""
    with open_bot(context) as bot:
        if add or remove:
            bot.phrases.edit_hand_over_phrases(add=add or (), remove=remove or ())
        found = bot.phrases.hand_over_phrases()
    if json:
        emit(found)
    else:
        say("\n".join(found) or 'There are none. Add one with: faqcluster phrases hand-over --add "my lawyer"')
