"""`evaluate` and `calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import Columns, Format, Json, emit, note, open_bot, pairs, result, table
from faqcluster.errors import FaqClusterError
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.results import Evaluation

app = typer.Typer()

_LABELLED = "Messages with a label each: an FAQ's key, or oos."


@app.command()
def evaluate(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help=_LABELLED)] = None,
    min_right: Annotated[float, typer.Option(min=0, max=1, help="Fail below this share of right answers.")] = 0,
    max_wrong: Annotated[float, typer.Option(min=0, max=1, help="Fail above this share of wrong answers.")] = 1,
    column: Columns = None,
    format: Format = None,
    json: Json = False,
) -> None:
    """Score routing on labelled messages or, with no file, on the wordings. Changes nothing."""
    with open_bot(context) as bot:
        found = bot.evaluate(file, columns=pairs(column), format=format)
    (emit if json else _show)(found)
    note(*found.notes)
    if found.right < min_right:
        raise FaqClusterError(f"{found.right:.1%} of the answers are right, below --min-right {min_right:g}.")
    if found.wrong > max_wrong:
        raise FaqClusterError(f"{found.wrong:.1%} of the answers are wrong, above --max-wrong {max_wrong:g}.")


@app.command()
def calibrate(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_LABELLED)],
    column: Columns = None,
    format: Format = None,
    json: Json = False,
) -> None:
    """Learn when to answer from a random sample of real messages."""
    with open_bot(context) as bot:
        rate = bot.calibrate(file, columns=pairs(column), format=format)
    result(rate, json, f"{rate}\nAbout {rate.answered:.0%} of messages get a direct answer.")
    note(*rate.notes)


def _show(found: "Evaluation") -> None:
    measures = [
        ("accuracy", found.accuracy, "of answerable messages have the right FAQ first"),
        ("right", found.right, "of answerable messages get the right answer"),
        ("wrong", found.wrong, "of direct answers are wrong, as measured on these messages"),
        ("reached", found.reached, "of answerable messages get the right answer, or are offered it"),
        ("handed over", found.oos_handed_over, "of unanswerable messages"),
    ]
    rows = [(name, f"{share:.1%}", meaning) for name, share, meaning in measures if share is not None]
    table(["Measure", "Share", ""], rows, counted(found.messages, "message"))
    curve = [[f"{point[name]:.1%}" for name in ("confidence", "right", "wrong")] for point in found.curve]
    table(["Answering from this confidence", "Right", "Wrong"], curve)
    if found.weakest:
        table(
            ["Weakest FAQ", "Right", "Messages"],
            [(w["faq"], f"{w['right']:.0%}", w["messages"]) for w in found.weakest],
        )
    if found.confused:
        table(["FAQ", "Taken for", "Messages"], [(c["faq"], c["taken_for"], c["messages"]) for c in found.confused])
