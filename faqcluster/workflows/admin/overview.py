"""How the bot is doing, from the daily totals. Days are those of UTC."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from sqlalchemy import Connection

from faqcluster.errors import InvalidInput
from faqcluster.results import Rate
from faqcluster.store import browsing, proposals, runs, totals
from faqcluster.store.browsing import Decided
from faqcluster.store.faqs import FaqRow
from faqcluster.store.runs import OVERDUE, Run
from faqcluster.workflows.admin.proposals import is_rising
from faqcluster.workflows.admin.wrong_answers import wrong_rate
from faqcluster.workflows.workspace import Workspace

_LISTED = 8
_PROPOSALS_CONSIDERED = 200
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


@dataclass(slots=True)
class Topic:
    """An FAQ or, with `proposal`, a topic that waits for one."""

    title: str
    faq: str | None
    proposal: int | None
    messages: int
    last_week: int
    week_before: int


@dataclass(slots=True)
class Gain:
    decision: Decided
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
    wrong: Rate
    faqs: int
    proposals: int
    top: list[Topic]
    rising: list[Topic]
    gains: list[Gain]
    runs: RunStatus


def overview(workspace: Workspace, days: int) -> Overview:
    if not 1 <= days <= 366:
        raise InvalidInput("The overview covers 1 to 366 days.")
    snapshot, today = workspace.refresher.current(), datetime.now(UTC).date()
    with workspace.db.reading() as connection:
        latest = totals.last_day(connection, today)
        last = latest if latest and (today - latest).days >= days else today  # an old log is shown, not an empty month
        period = [last - back * _DAY for back in reversed(range(days))]
        counts = totals.by_day(connection, period[0], last)
        top, rising = _topics(connection, snapshot.faqs, period[0], last)
        gains = [
            _gain(connection, each, today) for each in browsing.decided(connection, ["approve", "extend"], _LISTED)
        ]
        wrong = wrong_rate(connection, workspace.settings)
        waiting = proposals.count(connection, "open")
    sums = {kind: sum(counts[day, kind] for day in period) for kind in _KINDS}
    return Overview(
        messages=sums["answer"] + sums["clarify"] + sums["handoff"],
        answered=sums["answer"],
        clarified=sums["clarify"],
        handed_over=sums["handoff"],
        helpful=sums["helpful"],
        unhelpful=sums["unhelpful"],
        days=[Day(day, *(counts[day, kind] for kind in _KINDS)) for day in period],
        wrong=wrong,
        faqs=len(snapshot.faqs),
        proposals=waiting,
        top=top,
        rising=rising,
        gains=gains,
        runs=run_status(workspace),
    )


def _topics(
    connection: Connection, served: dict[int, FaqRow], first: date, last: date
) -> tuple[list[Topic], list[Topic]]:
    """The largest topics, and those that grew most in the last week."""
    answered: Counter[int] = totals.answers(connection, first, last)
    last_week = totals.answers(connection, last - 6 * _DAY, last)
    week_before = totals.answers(connection, last - 13 * _DAY, last - 7 * _DAY)
    topics = [
        Topic(served[id].question, served[id].key, None, count, last_week[id], week_before[id])
        for id, count in answered.items()
        if id in served
    ]
    topics += [
        Topic(row.title, None, row.id, row.size, row.last_week, row.week_before)
        for row in proposals.ranked(connection, "open", limit=_PROPOSALS_CONSIDERED)
        if row.kind == "new"
    ]
    has_past = any(topic.week_before for topic in topics)  # in a bot's first week, everything would be rising
    rising = [topic for topic in topics if has_past and is_rising(topic.last_week, topic.week_before)]
    return (
        sorted(topics, key=lambda topic: -topic.messages)[:_LISTED],
        sorted(rising, key=lambda topic: topic.week_before - topic.last_week)[:_LISTED],
    )


def _gain(connection: Connection, decision: Decided, today: date) -> Gain:
    day = decision.made_at.date()
    since = totals.answers(connection, day, today, decision.faq_id)
    before = totals.answers(connection, day - (today - day) - _DAY, day - _DAY, decision.faq_id)
    return Gain(decision, since.total(), before.total())


def run_status(workspace: Workspace) -> RunStatus:
    with workspace.db.reading() as connection:
        last = next(iter(runs.latest(connection, 1)), None)
    if last is None:
        return RunStatus(None, False, None)
    if last.error:
        return RunStatus(last, False, f"The last run failed: {last.error}")
    if last.ended_at is None:
        running = workspace.db.is_doing("run")
        return RunStatus(last, running, None if running else "The last run was stopped before it finished.")
    if (age := datetime.now(UTC) - last.ended_at) > OVERDUE:
        return RunStatus(last, False, f"The nightly runs have stopped: the last was {round(age / _DAY)} days ago.")
    return RunStatus(last, False, None)
