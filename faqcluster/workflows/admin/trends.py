"""What moves in the traffic: the largest and the rising topics, and sharp changes in the share that is answered."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import Connection

from faqcluster.records import Tags
from faqcluster.results import wilson_interval
from faqcluster.store import browsing, examples, faqs, messages, proposals, totals
from faqcluster.text.plurals import counted, first_few
from faqcluster.workflows.admin.proposals import is_rising

LISTED = 8
_DAY = timedelta(days=1)
_PROPOSALS_CONSIDERED = 200
_SAMPLE = 5_000
"""Up to this many messages, those of the topics without an FAQ are counted. Past it, they are counted in a sample."""
_SHARP = 0.15
"""A change in the share answered is sharp from this size on, if chance does not explain it."""
_BASELINE_DAYS = 3
_VERBS = {"remove": "removed", "add": "added", "approve": "added", "import": "imported", "restore": "restored"}


@dataclass(slots=True)
class Topic:
    """An FAQ with its answers or, with `proposal`, a topic that waits for one with its unanswered messages."""

    title: str
    faq: str | None
    proposal: int | None
    messages: int
    last_week: int
    week_before: int
    exact: bool = True
    """False if the counts are scaled up from a sample."""


@dataclass(slots=True)
class TagTraffic:
    tag: str
    """Its name and value, as name=value."""
    messages: int
    share_answered: float
    exact: bool
    """False if the figures are from a sample."""


@dataclass(slots=True)
class SharpChange:
    day: date
    before: float
    """The share of messages that were answered in the days before."""
    after: float
    causes: list[str]
    """What else happened then that would move the share this way, as sentences."""

    def __str__(self) -> str:
        verb = "rose" if self.after > self.before else "fell"
        return f"On {self.day}, the share answered {verb} from {self.before:.0%} to {self.after:.0%}."


class Trends:
    """The trends of the days from `first` to `last`."""

    def __init__(self, connection: Connection, first: date, last: date, tags: Tags) -> None:
        self._connection, self._first, self._last, self._tags = connection, first, last, tags
        self._weeks = (last - 6 * _DAY, last), (last - 13 * _DAY, last - 7 * _DAY)
        rows = proposals.ranked(connection, "open", limit=_PROPOSALS_CONSIDERED)
        self._titles = {row.id: row.title for row in rows if row.kind == "new"}
        sample, self._stands_for = messages.even_sample(connection, midnight(min(first, self._weeks[1][0])), _SAMPLE)
        self._sample = [row for row in sample if not tags or tags.items() <= json.loads(row["tags"]).items()]
        self._unanswered = self._count_unanswered()

    def _count_unanswered(self) -> Counter[tuple[int, date]]:
        """Count, by proposal and day, the messages that got no answer. Those that got one count for their FAQ."""
        rows = [row for row in self._sample if row["outcome"] != "answer" and not row["handled"]]
        holders = browsing.proposals_holding(self._connection, self._titles, {row["text_id"] for row in rows})
        days = ((holders.get(row["text_id"]), datetime.fromtimestamp(row["sent_at"], UTC).date()) for row in rows)
        return Counter((id, day) for id, day in days if id)

    def by_tag(self) -> list[TagTraffic]:
        """The commonest tags among the period's messages."""
        since, before = midnight(self._first).timestamp(), midnight(self._last + _DAY).timestamp()
        asked: Counter[tuple[str, str]] = Counter()
        answered: Counter[tuple[str, str]] = Counter()
        for row in self._sample:
            if since <= row["sent_at"] < before and (kind := messages.counted_as(row)) != "handled":
                tags = json.loads(row["tags"]).items()
                asked.update(tags)
                answered.update(tags if kind == "answer" else ())
        return [
            TagTraffic("=".join(tag), round(count * self._stands_for), answered[tag] / count, self._stands_for == 1)
            for tag, count in sorted(asked.items(), key=lambda item: (-item[1], item[0]))[: 2 * LISTED]
        ]

    def _waiting(self, first: date, last: date) -> Counter[int]:
        """Estimate each open proposal's unanswered messages in a period, by its id."""
        found: Counter[int] = Counter()
        for (id, day), count in self._unanswered.items():
            if first <= day <= last:
                found[id] += count * self._stands_for
        return found

    def topics(self) -> tuple[list[Topic], list[Topic] | None]:
        """The largest topics, and those that grew most in the last week; None if no whole week came before that."""
        periods = [(self._first, self._last), *self._weeks]
        answers = [answers_by_faq(self._connection, *period, self._tags) for period in periods]
        waiting = [self._waiting(*period) for period in periods]
        topics = [
            Topic(question, key, None, answers[0][id], answers[1][id], answers[2][id])
            for id, (key, question) in sorted(browsing.names(self._connection, {*answers[0], *answers[1]}).items())
        ]
        topics += [
            Topic(title, None, id, waiting[0][id], waiting[1][id], waiting[2][id], self._stands_for == 1)
            for id, title in self._titles.items()
        ]
        top = sorted((topic for topic in topics if topic.messages), key=lambda topic: -topic.messages)[:LISTED]
        has_begun = totals.last_day(self._connection, self._weeks[1][0])
        if not (has_begun and totals.by_day(self._connection, *self._weeks[1])):
            return top, None
        # A count from a sample varies as much as the number of messages that were seen, and not as the count itself.
        seen = {True: 1, False: self._stands_for}
        rising = [t for t in topics if is_rising(t.last_week // seen[t.exact], t.week_before // seen[t.exact])]
        return top, sorted(rising, key=lambda topic: topic.week_before - topic.last_week)[:LISTED]

    def sharp_changes(self) -> list[SharpChange]:
        """The days on which the share answered differed sharply from the days before, newest first."""
        counts = totals.by_day(self._connection, self._first - _BASELINE_DAYS * _DAY, self._last, self._tags)
        asked: Counter[date] = Counter()
        for (day, kind), count in counts.items():
            if count and kind in messages.OUTCOMES:
                asked[day] += count
        found, baseline = [], list[date]()
        for day in sorted(asked):
            before = sum(counts[each, "answer"] for each in baseline), sum(asked[each] for each in baseline)
            if baseline and _differ_sharply(before, (counts[day, "answer"], asked[day])):
                found.append((baseline[-1], day, before[0] / before[1], counts[day, "answer"] / asked[day]))
                baseline = []
            baseline = [*baseline, day][-_BASELINE_DAYS:]
        return [
            SharpChange(day, before, after, self._causes(previous, day, after > before, asked))
            for previous, day, before, after in reversed(found[-LISTED:])
            if day >= self._first
        ]

    def _causes(self, previous: date, day: date, rose: bool, asked: Mapping[date, int]) -> list[str]:
        span = midnight(previous), midnight(day + _DAY)
        causes = _faq_changes(browsing.faq_changes(self._connection, *span), rose)
        learnt = examples.count_learnt(self._connection, *span)
        if rose and (from_customers := sum(learnt[kind] for kind in ("click", "helpful"))):
            causes.append(f"The bot learnt {counted(from_customers, 'example')} from customers.")
        if not rose and (doubts := learnt["none"] + learnt["unhelpful"]):
            causes.append(f"The bot learnt from {counted(doubts, 'reply', 'replies')} that customers turned down.")
        if from_admins := sum(learnt[kind] for kind in examples.ADMIN_KINDS):
            causes.append(f"The bot learnt {counted(from_admins, 'label or mark', 'labels and marks')} from admins.")
        if not rose:
            for id, more in (self._waiting(day, day) - self._waiting(previous, previous)).most_common(1):
                if more >= _SHARP / 2 * asked[day]:
                    causes.insert(0, f"{more:,} more messages were on a topic without an FAQ: “{self._titles[id]}”")
        if not 0.5 < asked[day] / asked[previous] < 2:
            causes.append(f"The traffic went from {asked[previous]:,} to {counted(asked[day], 'message')} a day.")
        if not causes:
            causes.append("No change to the FAQs and no learnt example is on record for that day.")
        return causes + self._movers(previous, day, rose, asked)

    def _movers(self, previous: date, day: date, rose: bool, asked: Mapping[date, int]) -> list[str]:
        """Name the FAQs whose share of the messages moved most in the direction of the change."""
        before, after = (totals.answers(self._connection, each, each, tags=self._tags) for each in (previous, day))
        shifts = {id: after[id] / asked[day] - before[id] / asked[previous] for id in sorted({*before, *after})}
        moved = Counter({id: shift if rose else -shift for id, shift in shifts.items() if id})
        rows = [faqs.by_id(self._connection, id) for id, shift in moved.most_common(3) if shift >= _SHARP / 5]
        names = ", ".join(f"{row.key} (no longer in use)" if row.removed or row.draft else row.key for row in rows)
        return [f"The answers {'rose' if rose else 'fell'} most for {names}."] if rows else []


def midnight(day: date) -> datetime:
    return datetime.combine(day, time.min, UTC)


def answers_by_faq(connection: Connection, first: date, last: date, tags: Tags | None = None) -> Counter[int]:
    """Count the direct answers of a period. Those of a merged FAQ count for the one that took it over."""
    served = faqs.successors(connection)
    found: Counter[int] = Counter()
    for id, count in totals.answers(connection, first, last, tags=tags).items():
        found[served.get(id, id)] += count
    return found


def _differ_sharply(one: tuple[int, int], other: tuple[int, int]) -> bool:
    """Each is a count of answers and of messages."""
    (low, high), (other_low, other_high) = wilson_interval(*one), wilson_interval(*other)
    return abs(one[0] / one[1] - other[0] / other[1]) >= _SHARP and (low > other_high or other_low > high)


def _faq_changes(changes: Sequence[tuple[str, str]], rose: bool) -> list[str]:
    """Describe changes, each a kind of decision and an FAQ's key. Removing an FAQ does not explain more answers."""
    by_verb: dict[str, dict[str, None]] = {}
    for kind, key in changes:
        if (verb := _VERBS.get(kind, "changed")) != "removed" or not rose:
            by_verb.setdefault(verb, {})[key] = None
    return [
        f"{counted(len(keys), 'FAQ was', 'FAQs were')} {verb}: {first_few(list(keys), 3)}."
        for verb, keys in sorted(by_verb.items(), key=lambda item: item[0] != "removed")
    ]
