"""How the bot is doing, from the daily totals. Days are those of UTC."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection

from faqcluster.errors import InvalidInput
from faqcluster.records import Tags
from faqcluster.results import Rate
from faqcluster.store import browsing, examples, faqs, proposals, runs, totals
from faqcluster.store.browsing import Approved
from faqcluster.store.runs import OVERDUE, Run
from faqcluster.workflows.admin import wrong_answers
from faqcluster.workflows.admin.languages import foreign_traffic
from faqcluster.workflows.admin.trends import LISTED, SharpChange, TagTraffic, Topic, Trends, midnight
from faqcluster.workflows.admin.wrong_answers import TroubledFaq
from faqcluster.workflows.workspace import Workspace

_KINDS = ("answer", "clarify", "handoff", "handled", "helpful", "unhelpful")
_DAY = timedelta(days=1)


@dataclass(slots=True)
class Day:
    day: date
    answered: int
    clarified: int
    handed_over: int
    handled: int
    """The messages that the host bot handled with its own intents."""
    helpful: int
    unhelpful: int
    share_answered: float | None = field(init=False)
    """None on a day without messages."""

    def __post_init__(self) -> None:
        asked = self.answered + self.clarified + self.handed_over
        self.share_answered = self.answered / asked if asked else None


@dataclass(slots=True)
class Gain:
    decision: Approved
    answered_since: int
    """The messages that its FAQ has answered from the day of the decision on."""
    answered_before: int
    """The messages that its FAQ answered in as many days before."""


@dataclass(slots=True)
class RunStatus:
    last: Run | None
    running: bool
    warning: str | None


@dataclass(slots=True)
class Overview:
    messages: int
    """The messages of the period, without those that the host bot handled."""
    answered: int
    clarified: int
    handed_over: int
    helpful: int
    unhelpful: int
    days: list[Day]
    is_past: bool
    """True if the latest days had no messages, so that `days` end with the last that had any."""
    changes: list[SharpChange]
    wrong: Rate
    troubled: list[TroubledFaq]
    warnings: list[str]
    learnt: dict[str, int]
    """How many examples of each kind the bot has learnt."""
    learnt_lately: int
    """How many of them it has learnt since the period began."""
    faqs: int
    proposals: int
    top: list[Topic]
    rising: list[Topic]
    has_two_weeks: bool
    """Whether there is a whole week of messages before the last, against which a topic could rise."""
    gains: list[Gain]
    runs: RunStatus
    tags: dict[str, str]
    """The tags that the traffic was filtered by. The wrong answers and what was learnt are of the whole bot."""
    by_tag: list[TagTraffic]


def overview(workspace: Workspace, days: int, tags: Tags) -> Overview:
    if not 1 <= days <= 366:
        raise InvalidInput("The overview covers 1 to 366 days.")
    settings, today, status = workspace.settings, datetime.now(UTC).date(), run_status(workspace)
    with workspace.db.reading() as connection:
        latest = totals.last_day(connection, today)
        last = latest if latest and (today - latest).days >= days else today  # an old log is shown, not an empty month
        period = [last - back * _DAY for back in reversed(range(days))]
        counts = totals.by_day(connection, period[0], last, tags)
        trends = Trends(connection, period[0], last, tags)
        sums = {kind: sum(counts[day, kind] for day in period) for kind in _KINDS}
        top, rising = trends.topics()
        approvals = browsing.approvals(connection, LISTED)
        return Overview(
            messages=sums["answer"] + sums["clarify"] + sums["handoff"],
            answered=sums["answer"],
            clarified=sums["clarify"],
            handed_over=sums["handoff"],
            helpful=sums["helpful"],
            unhelpful=sums["unhelpful"],
            days=[Day(day, *(counts[day, kind] for kind in _KINDS)) for day in period],
            is_past=last != today,
            changes=trends.sharp_changes(),
            wrong=wrong_answers.wrong_rate(connection, settings),
            troubled=wrong_answers.troubled_faqs(connection, settings),
            warnings=foreign_traffic(connection) + wrong_answers.warnings(connection, settings),
            learnt=dict(examples.count_learnt(connection)),
            learnt_lately=examples.count_learnt(connection, midnight(period[0])).total(),
            faqs=faqs.counts(connection)[0],
            proposals=proposals.count(connection, "open", tags),
            top=top,
            rising=rising or [],
            has_two_weeks=rising is not None,
            gains=[_gain(connection, each, today, tags) for each in approvals],
            runs=status,
            tags=dict(tags),
            by_tag=trends.by_tag(),
        )


def _gain(connection: Connection, decision: Approved, today: date, tags: Tags) -> Gain:
    day = decision.made_at.date()
    since = totals.answers(connection, day, today, decision.faq_id, tags)
    before = totals.answers(connection, day - (today - day) - _DAY, day - _DAY, decision.faq_id, tags)
    return Gain(decision, since.total(), before.total())


def run_status(workspace: Workspace) -> RunStatus:
    with workspace.db.reading() as connection:
        last = runs.last(connection)
    if last is None:
        return RunStatus(None, False, None)
    # A run by release 0.1.0 noted an estimate of the wrong answers, which is never shown.
    last.notes = [note for note in last.notes if "(estimated;" not in note]
    if last.error:
        return RunStatus(last, False, f"The last run failed: {last.error}")
    if last.ended_at is None:
        running = workspace.db.is_doing("run")
        return RunStatus(last, running, None if running else "The last run was stopped before it finished.")
    if (age := datetime.now(UTC) - last.ended_at) > OVERDUE:
        return RunStatus(last, False, f"The nightly runs have stopped: the last was {round(age / _DAY)} days ago.")
    return RunStatus(last, False, None)
