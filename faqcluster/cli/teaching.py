"""The `teach` commands: labelling messages, checking answers, and seeing and taking back what was learnt."""

from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import LIMIT, SCREENFUL, Json, emit, note, open_bot, result, say, table
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.workflows.admin.teaching import ToLabel

app = typer.Typer()
teach = typer.Typer(name="teach", help="Label messages, and see what the bot has learnt.", no_args_is_help=True)
app.add_typer(teach)

Id = Annotated[str, typer.Argument(metavar="ID", help="A message's id.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Messages' ids.")]
Key = Annotated[str, typer.Argument(metavar="KEY", help=f"An FAQ's key, or {OUT_OF_SCOPE} for no FAQ.")]


@teach.command("list")
def list_(context: typer.Context, limit: Annotated[int, LIMIT] = 20, json: Json = False) -> None:
    """List the messages whose label helps most. A quarter are direct answers drawn at random."""
    with open_bot(context) as bot:
        lesson = bot.quality.lesson(limit)
    if json:
        emit(lesson.items)
    elif lesson.items:
        table(["Id", "Message", "Similar", "Likely FAQs"], map(_row, lesson.items))
        note(f"Next: faqcluster teach label ID KEY, with {OUT_OF_SCOPE} as the key if no FAQ answers it.")
    else:
        say("There is nothing to label. Come back when the bot has FAQs, and more messages.")
    if lesson.answered is not None:
        note(f"The bot now answers {lesson.answered:.0%} of last week's messages.")


def _row(item: "ToLabel") -> list[object]:
    keys = [each.faq + " (answered)" * (each.faq == item.answered_by) for each in item.candidates]
    return [item.id, item.text, item.similar or None, ", ".join(keys)]


@teach.command()
def label(context: typer.Context, id: Id, key: Key, json: Json = False) -> None:
    """Say which FAQ answers a message. It holds at once, and changes no FAQ."""
    with open_bot(context) as bot:
        bot.quality.label({id: key})
    result({"id": id, "faq": None if key == OUT_OF_SCOPE else key}, json, "Learnt.")
    note(f"To take it back: faqcluster teach undo {id}")


@teach.command()
def skip(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Leave messages out of later lists."""
    with open_bot(context) as bot:
        bot.quality.skip(ids)
    result({"skipped": len(ids)}, json, f"Skipped {counted(len(ids), 'message')}.")


@teach.command()
def undo(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Take back labels, marks and skips."""
    with open_bot(context) as bot:
        count = bot.quality.undo(ids)
    result({"taken_back": count}, json, f"Took back {counted(count, 'example')}.")


@teach.command("spot-check")
def spot_check(context: typer.Context, limit: Annotated[int, LIMIT] = 10, json: Json = False) -> None:
    """Draw direct answers at random, to measure how many are wrong."""
    with open_bot(context) as bot:
        drawn, rate = bot.quality.spot_check(limit), bot.quality.wrong_rate()
    if json:
        emit(drawn)
    elif drawn:
        table(["Id", "Message", "FAQ", "Its question"], [(d.id, d.text, d.faq, d.question) for d in drawn])
        note("Next: faqcluster teach mark ID KEY --right, or --wrong")
    else:
        say("No recent answer is left to check.")
    note(str(rate))


@teach.command()
def mark(
    context: typer.Context,
    id: Id,
    key: Annotated[str, typer.Argument(metavar="KEY", help="The FAQ that the spot check showed.")],
    right: Annotated[bool, typer.Option("--right/--wrong", help="Whether that FAQ answers the message.")],
    json: Json = False,
) -> None:
    """Mark a spot-checked answer right or wrong."""
    with open_bot(context) as bot:
        rate = bot.quality.mark([(id, key, right)])
    result(rate, json, str(rate))


@teach.command()
def learnt(context: typer.Context, key: Key, limit: Annotated[int, LIMIT] = SCREENFUL, json: Json = False) -> None:
    """List what was learnt for an FAQ, newest first."""
    with open_bot(context) as bot:
        found = bot.quality.learnt(key, limit)
    if json:
        emit(found)
    elif found.examples:
        rows = [(e.id, e.time, e.text, e.kind, "yes" if e.fits else "no") for e in found.examples]
        table(["Id", "Time", "Message", "Kind", "Fits"], rows, counted(sum(found.counts.values()), "example"))
        note("To unlearn some: faqcluster teach take-back ID...")
    else:
        say("Nothing has been learnt for it yet.")


@teach.command("take-back")
def take_back(context: typer.Context, ids: Ids, json: Json = False) -> None:
    """Unlearn examples, whoever gave them. No later night learns them again."""
    with open_bot(context) as bot:
        count = bot.quality.take_back(ids)
    result({"taken_back": count}, json, f"Took back {counted(count, 'example')}.")
