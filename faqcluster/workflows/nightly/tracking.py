"""Carrying proposals from run to run.

An open proposal keeps its id and its members, and takes in the new texts of its topic. A run closes one only with a
reason for the admin, and never changes what an admin has merged or split. A dismissed topic is not proposed again.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faqcluster.clustering import topics
from faqcluster.clustering.judging import FEWEST_PEOPLE
from faqcluster.clustering.similarity import RELATED, SAME_TOPIC, Centres
from faqcluster.clustering.topics import Topic, Topics
from faqcluster.store.proposals import ProposalRow
from faqcluster.vectors import Ints, Vectors

HOLDING_SHARE = 0.6
"""A proposal is still one topic while this share of its people are in one of the run's groups."""
STAYING_SHARE = 0.9
"""An open proposal needs only this share of the chance that opens one, so that it does not come and go."""
_MOST_TIGHTER = 1.3

NO_MESSAGES = "Nobody has asked this lately, or its messages were deleted."
FEW_PEOPLE = f"Fewer than {FEWEST_PEOPLE} of the recent messages' senders asked this."
ANSWERED = "The bot answers these messages now."
MIXED = "With more messages, it turned out to be several topics. Each that enough people ask is proposed by itself."
UNCLEAR = "With more messages or FAQs, it no longer looks like a topic that needs an FAQ of its own."
SAME = "With more messages, it turned out to be the same topic as another proposal."


@dataclass(frozen=True, eq=False)
class Earlier:
    """An open, lapsed or dismissed proposal. One that was merged into a dismissed proposal counts as that one."""

    proposal: ProposalRow
    rows: Ints
    """Its members that are in the run's traffic."""
    centre: Centres
    """One set: its members, or what a purge has left of them."""


@dataclass(frozen=True)
class Kept:
    """A proposal that is open after the run."""

    topic: Topic
    proposal: ProposalRow | None = None
    """The proposal that it continues or reopens, if any."""
    resembles: int | None = None
    """The id of a dismissed proposal on a related topic."""

    @property
    def strength(self) -> float:
        """What an admin has merged or split keeps its strength, however the run's groups see it."""
        return self.proposal.strength if self.proposal and self.proposal.shaped else self.topic.strength


@dataclass(frozen=True)
class Closed:
    """An open proposal that the run takes out of the inbox."""

    proposal: ProposalRow
    reason: str
    into: ProposalRow | None = None


def track(
    found: Topics, earlier: Sequence[Earlier], adjust: Callable[[Topic], Topic] = lambda topic: topic
) -> tuple[list[Kept], list[Closed]]:
    """What becomes of the open proposals, and which are opened. `adjust` has the last word on each judged topic."""
    return _Tracker(found, earlier, adjust).track()


class _Tracker:
    def __init__(self, found: Topics, earlier: Sequence[Earlier], adjust: Callable[[Topic], Topic]) -> None:
        self._found, self._traffic, self._adjust = found, found.traffic, adjust
        self._open, self._dismissed, self._lapsed = (
            [old for old in earlier if old.proposal.status == status] for status in ("open", "dismissed", "lapsed")
        )
        self._direction = {old: old.centre.directions(found.common)[0] for old in self._open + self._dismissed}
        self._dismissals = self._directions(self._dismissed)
        groups = Centres.of(self._traffic.vectors, found.labels)
        self._group_directions, self._group_cohesion = groups.directions(found.common), groups.cohesion(found.common)
        self._group_sizes = np.bincount(found.labels + 1)[1:]
        self._members: dict[Earlier, Ints] = {}
        """The proposals that are still open, each with its members so far."""
        self._closed: list[Closed] = []

    def track(self) -> tuple[list[Kept], list[Closed]]:
        self._join_and_drop()
        owners, taken = defaultdict(list), np.zeros(len(self._found.labels), bool)
        for old, rows in [*self._members.items(), *((old, old.rows) for old in self._dismissed)]:
            taken[rows] = True
            for group in self._groups_of(old, rows):
                owners[group].append(old)

        lapsed = {self._home(old): old.proposal for old in reversed(self._lapsed)}
        opened = []
        for group, rows in self._found.groups():
            if owners[group]:
                self._deal_out(rows[~taken[rows]], owners[group])
            elif self._found.is_worth_proposing(topic := self._found.judge(rows[~taken[rows]])):
                opened.append(Kept(self._adjust(topic), lapsed.get(group)))
        continued = [kept for old, rows in self._members.items() if (kept := self._review(old.proposal, rows))]
        return self._with_resemblances(continued + opened), self._closed

    def _directions(self, olds: Sequence[Earlier]) -> Vectors:
        return np.array([self._direction[old] for old in olds], np.float32).reshape(-1, len(self._found.common))

    def _home(self, old: Earlier) -> int | None:
        """The group that holds most of a proposal, if one does."""
        rows = old.rows[self._found.labels[old.rows] >= 0]
        people = np.bincount(self._found.labels[rows], self._traffic.people[rows])
        return int(people.argmax()) if len(rows) and people.max() >= HOLDING_SHARE * people.sum() else None

    def _join_and_drop(self) -> None:
        """Close the proposals that have turned out to be mixtures, and join those that are one topic to the largest."""
        first_in: dict[int, Earlier] = {}
        for old in sorted(self._open, key=lambda old: (-len(old.rows), old.proposal.id)):
            home = self._home(old)
            if not len(old.rows):
                self._closed.append(Closed(old.proposal, NO_MESSAGES))
            elif old.proposal.shaped:
                self._members[old] = old.rows
            elif home is None and (self._found.labels[old.rows] >= 0).any():
                self._closed.append(Closed(old.proposal, MIXED))
            elif home is None or (into := first_in.setdefault(home, old)) is old:
                self._members[old] = old.rows
            else:
                self._members[into] = np.union1d(self._members[into], old.rows)
                self._closed.append(Closed(old.proposal, SAME, into.proposal))

    def _groups_of(self, old: Earlier, rows: Ints) -> list[int]:
        """The groups whose new texts belong to this proposal, or to this dismissed topic."""
        is_open = old.proposal.status == "open"
        if is_open and not old.proposal.shaped:
            return [] if (home := self._home(old)) is None else [home]
        shared = np.bincount(self._found.labels[rows] + 1, minlength=len(self._group_sizes) + 1)[1:]
        # A few dismissed texts must not silence the large topic that they happen to lie in.
        owned = 2 * shared >= (self._group_sizes.clip(max=len(rows)) if is_open else self._group_sizes).clip(1)
        # A tight group is allowed for, since it may be one aspect of a broader topic.
        tighter = (self._group_cohesion / old.centre.cohesion(self._found.common).clip(0.01)).clip(1, _MOST_TIGHTER)
        same = self._group_directions @ self._direction[old] * np.sqrt(tighter) > SAME_TOPIC
        return np.flatnonzero(owned | same).tolist()

    def _deal_out(self, rows: Ints, owners: Sequence[Earlier]) -> None:
        """Give each text to the nearest of the proposals that share its group. A dismissed one keeps none."""
        nearest = ((self._traffic.vectors[rows] - self._found.common) @ self._directions(owners).T).argmax(axis=1)
        for place, old in enumerate(owners):
            if old in self._members:
                self._members[old] = np.append(self._members[old], rows[nearest == place])

    def _review(self, proposal: ProposalRow, rows: Ints) -> Kept | None:
        """Judge an open proposal with its new members, and close it if nothing is left to decide."""
        topic = self._found.judge(rows)
        people, waiting = (self._traffic.people_of(some) for some in (rows, rows[~self._traffic.answered[rows]]))
        if topic.kind == "extend" and waiting < min(FEWEST_PEOPLE, people / 2):
            reason = ANSWERED
        elif proposal.shaped:
            as_shaped = replace(topic, kind="extend" if proposal.kind == "extend" else "new", faq=proposal.faq_id)
            return Kept(as_shaped, proposal)
        elif people < FEWEST_PEOPLE:
            reason = FEW_PEOPLE
        elif topic.chance <= (STAYING_SHARE * topics.LEAST_CHANCE if topic.kind == "new" else 0):
            reason = UNCLEAR
        else:
            return Kept(self._adjust(topic), proposal)
        self._closed.append(Closed(proposal, reason))
        return None

    def _with_resemblances(self, kept: list[Kept]) -> list[Kept]:
        if not self._dismissed:
            return kept
        centres = Centres.of_rows(self._traffic.vectors, [each.topic.members for each in kept])
        similarities = centres.directions(self._found.common) @ self._dismissals.T
        return [
            replace(each, resembles=self._dismissed[row.argmax()].proposal.id) if row.max() > RELATED else each
            for each, row in zip(kept, similarities, strict=True)
        ]
