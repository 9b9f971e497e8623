"""`recluster` and `runs list`."""

from typing import Annotated

import typer

from faqcluster.cli.common import Json, count, emit, note, open_bot, progress_bar, result, say, table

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
    with open_bot(context) as bot, progress_bar() as progress:
        run = bot.recluster(granularity=finer - coarser, ray=ray, progress=progress)
    result(run, json, f"{count(run.messages, 'message')} gave {count(run.proposals, 'proposal')}.")
    note(*run.notes, *["Next: faqcluster proposals list, or review them with faqcluster serve"] * bool(run.proposals))


@runs.command("list")
def list_(context: typer.Context, limit: Annotated[int, typer.Option(min=0)] = 30, json: Json = False) -> None:
    """List the latest runs."""
    with open_bot(context) as bot:
        found = bot.runs(limit)
    if json:
        return emit(found)
    if not found:
        return say("There has been no run yet. Start one with: faqcluster recluster")
    rows = [
        (run.id, run.started_at, took, run.messages, run.proposals, run.error or ("" if took else "Not finished."))
        for run in found
        for took in [run.ended_at and f"{(run.ended_at - run.started_at).total_seconds():.1f} s"]
    ]
    return table(["Run", "Started", "Took", "Messages", "Proposals", "Error"], rows)
