"""`recluster` and `runs list`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import LIMIT, Json, emit, note, open_bot, progress_bar, result, say, table
from faqcluster.errors import Conflict
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.store.runs import Run

app = typer.Typer()
runs = typer.Typer(name="runs", help="The record of the nightly job.", no_args_is_help=True)
app.add_typer(runs)


@app.command()
def recluster(
    context: typer.Context,
    finer: Annotated[int, typer.Option("--finer", count=True, help="Narrower topics; may be repeated.")] = 0,
    coarser: Annotated[int, typer.Option("--coarser", count=True, help="Broader topics; may be repeated.")] = 0,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Do the heavy work on a Ray cluster.")] = None,
    json: Json = False,
) -> None:
    """The nightly job: cluster recent messages, and propose FAQs."""
    from faqcluster.bot import FaqBot
    from faqcluster.concurrency import cause

    started = datetime.now(UTC)
    try:
        with open_bot(context) as bot, progress_bar() as progress:
            run = bot.recluster(granularity=finer - coarser, ray=ray, progress=progress)
    except Conflict:  # Another run is in progress, which is no failure to record.
        raise
    except Exception as error:
        FaqBot.record_failed_start(context.obj, cause(error), unless_run_since=started)
        raise
    result(run, json, f"{counted(run.messages, 'message')} gave {counted(run.proposals, 'proposal')}.")
    note(*run.notes)
    if run.proposals:
        note("Next: faqcluster proposals list, or review them with faqcluster serve")


@runs.command("list")
def list_(context: typer.Context, limit: Annotated[int, LIMIT] = 30, json: Json = False) -> None:
    """List the latest runs."""
    with open_bot(context) as bot:
        found = bot.runs(limit)
    if json:
        emit(found)
    elif found:
        table(["Run", "Started", "Took", "Messages", "Proposals", "Error"], map(_row, found))
    else:
        say("There has been no run yet. Start one with: faqcluster recluster")


def _row(run: "Run") -> list[object]:
    took = f"{(run.ended_at - run.started_at).total_seconds():.1f} s" if run.ended_at else None
    return [run.id, run.started_at, took, run.messages, run.proposals, run.error or ("" if took else "Not finished.")]
