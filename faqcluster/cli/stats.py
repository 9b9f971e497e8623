"""`stats`."""

from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import Json, emit, note, open_bot, say, table
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.workflows.admin.overview import Overview

app = typer.Typer()


@app.command()
def stats(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=366, help="How many days to cover.")] = 30,
    json: Json = False,
) -> None:
    """Show outcomes by day, the wrong-answer rate, topics, gains and the last run."""
    with open_bot(context) as bot:
        overview = bot.insights.overview(days)
    (emit if json else _show)(overview)
    note(*filter(None, [overview.runs.warning]))


def _show(overview: "Overview") -> None:
    period = f"{overview.days[0].day} to {overview.days[-1].day} (UTC)"
    say(f"{counted(overview.faqs, 'FAQ')}, {counted(overview.proposals, 'open proposal')}.")
    say(f"{counted(overview.messages, 'message')} from {period}.")
    if overview.messages:
        counts = overview.answered, overview.clarified, overview.handed_over
        say("Answered: {:.0%}. Asked back: {:.0%}. Handed over: {:.0%}.".format(*(n / sum(counts) for n in counts)))
        say(f"Feedback: {overview.helpful:,} helpful, {overview.unhelpful:,} not.")
    if overview.faqs:
        say(str(overview.wrong))
    run = overview.runs.last
    if not run:
        say("There has been no run yet. Start one with: faqcluster recluster")
    elif overview.runs.running:
        say("A run is in progress.")
    else:
        say(f"Last run: {run.started_at.astimezone():%Y-%m-%d %H:%M}, with {counted(run.proposals, 'proposal')}.")

    days = [(day.day, day.answered, day.clarified, day.handed_over) for day in overview.days]
    if days := [row for row in days if any(row[1:])]:
        table(["Day", "Answered", "Asked back", "Handed over"], days)
    for name, topics in ("Top topic", overview.top), ("Rising topic", overview.rising):
        rows = [(t.title, t.faq or f"proposal {t.proposal}", t.messages, t.last_week, t.week_before) for t in topics]
        if rows:
            table([name, "FAQ", "Messages", "Last week", "Week before"], rows)
    if overview.gains:
        table(
            ["Approved", "FAQ", "Its messages", "Answers since", "In as many days before"],
            [
                (g.decision.made_at, g.decision.faq, g.decision.size, g.answered_since, g.answered_before)
                for g in overview.gains
            ],
        )
