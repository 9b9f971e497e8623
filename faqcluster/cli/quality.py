"""Teaching and measuring the bot: `teach ...`, `evaluate`, `calibrate` and `stats`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from faqcluster.cli.common import (
    LIMIT,
    SCREENFUL,
    Columns,
    Format,
    Json,
    TagOptions,
    emit,
    note,
    open_bot,
    pairs,
    result,
    say,
    table,
)
from faqcluster.errors import FaqClusterError
from faqcluster.records import OUT_OF_SCOPE
from faqcluster.text.plurals import counted

if TYPE_CHECKING:
    from faqcluster.results import Evaluation
    from faqcluster.workflows.admin.overview import Overview
    from faqcluster.workflows.admin.teaching import ToLabel

app = typer.Typer()
teach = typer.Typer(name="teach", help="Label messages, and see what the bot has learnt.", no_args_is_help=True)
app.add_typer(teach)

Id = Annotated[str, typer.Argument(metavar="ID", help="A message's id.")]
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="Messages' ids.")]
Key = Annotated[str, typer.Argument(metavar="KEY", help=f"An FAQ's key, or {OUT_OF_SCOPE} for no FAQ.")]

_LABELLED = "Messages with a label each: an FAQ's key, or oos."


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
    keys = [f"{each.faq} (answered)" if each.faq == item.answered_by else each.faq for each in item.candidates]
    return [item.id, item.text, item.similar or None, ", ".join(keys)]


@teach.command()
def label(context: typer.Context, id: Id, key: Key, json: Json = False) -> None:
    """Say which FAQ answers a message. It holds at once, and changes no FAQ."""
    with open_bot(context) as bot:
        obstacle = bot.quality.label({id: key}).get(id)
    result({"id": id, "faq": None if key == OUT_OF_SCOPE else key, "obstacle": obstacle}, json, obstacle or "Learnt.")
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
    note(*rate.notes)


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
    (emit if json else _show_evaluation)(found)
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


def _show_evaluation(found: "Evaluation") -> None:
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


@app.command()
def stats(
    context: typer.Context,
    days: Annotated[int, typer.Option(min=1, max=366, help="How many days to cover.")] = 30,
    tag: TagOptions = None,
    json: Json = False,
) -> None:
    """Show the share answered by day, wrong answers, what was learnt, topics and the last run."""
    with open_bot(context) as bot:
        overview = bot.insights.overview(days, tags=pairs(tag))
    (emit if json else _show_overview)(overview)
    note(*filter(None, [overview.runs.warning]), *overview.warnings)


def _show_overview(overview: "Overview") -> None:
    period = f"{overview.days[0].day} to {overview.days[-1].day} (UTC)"
    say(f"{counted(overview.faqs, 'FAQ')}, {counted(overview.proposals, 'open proposal')}.")
    if overview.is_past:
        say(f"There has been no message since {overview.days[-1].day}, so these are the days up to then.")
    say(f"{counted(overview.messages, 'message')} from {period}.")
    if overview.tags:
        say("Only stored messages with those tags count. Wrong answers and what was learnt are of the whole bot.")
    if overview.messages:
        counts = overview.answered, overview.clarified, overview.handed_over
        say("Answered: {:.0%}. Asked back: {:.0%}. Handed over: {:.0%}.".format(*(n / sum(counts) for n in counts)))
        say(f"Feedback: {overview.helpful:,} helpful, {overview.unhelpful:,} not.")
    if overview.faqs:
        say(str(overview.wrong))
    for each in overview.troubled:
        say(f"Errors gather on the FAQ {each.faq}: {each}.")
    if overview.learnt:
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in sorted(overview.learnt.items()))
        learnt = counted(sum(overview.learnt.values()), "example")
        say(f"Learnt: {learnt} ({kinds}), {overview.learnt_lately:,} of them since {overview.days[0].day}.")
    for change in overview.changes:
        say(f"{change} {' '.join(change.causes)}")
    run = overview.runs.last
    if not run:
        say("There has been no run yet. Start one with: faqcluster recluster")
    elif overview.runs.running:
        say("A run is in progress.")
    elif run.error or not run.ended_at:
        say(f"Last run: {run.started_at.astimezone():%Y-%m-%d %H:%M}, which did not finish.")
    else:
        say(f"Last run: {run.started_at.astimezone():%Y-%m-%d %H:%M}, with {counted(run.proposals, 'proposal')}.")

    days = [day for day in overview.days if day.share_answered is not None]
    if days:
        table(
            ["Day", "Share answered", "Answered", "Asked back", "Handed over"],
            [(day.day, f"{day.share_answered:.0%}", day.answered, day.clarified, day.handed_over) for day in days],
        )
    if overview.by_tag:
        counts_by_tag = [
            (t.tag, f"{'' if t.exact else 'about '}{t.messages:,}", f"{t.share_answered:.0%}") for t in overview.by_tag
        ]
        table(["Tag", "Messages", "Share answered"], counts_by_tag)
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
