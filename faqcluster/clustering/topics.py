"""Finding the topics in a bot's traffic that its FAQs miss. docs/clustering.md walks through the steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from faqcluster.clustering import weights
from faqcluster.clustering.joining import joinings
from faqcluster.clustering.judging import FEWEST_PEOPLE, Features, Traffic, chances
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.placing import Placed, place
from faqcluster.clustering.similarity import Centres
from faqcluster.clustering.small_topics import small_topics
from faqcluster.clustering.space import Space, sums
from faqcluster.clustering.ward import cut, ward_linkage
from faqcluster.concurrency import LocalPool, Pool
from faqcluster.matching.examples import Wordings
from faqcluster.records import NO_FAQ_ID, Progress, no_progress
from faqcluster.text.dialogue_acts import whole_act
from faqcluster.text.keywords import is_filler, public_words
from faqcluster.text.plurals import counted
from faqcluster.text.redaction import PLACEHOLDER
from faqcluster.vectors import Floats, Ints, Mask, Vectors, members, unit

GROUPS_PER_ROOT, GROUPS_PER_FAQ = 2.8, 2
"""The tree is cut into this many groups for the root of the number of texts, or for each FAQ if that makes more."""
JOINING_CHANCE = 0.8
"""Two groups are joined from this chance of being one topic. Below it, the smaller is only less likely proposed."""
PART_CHANCE = 0.7
"""From this chance, a group that is not proposed itself still goes into the proposal of its larger twin."""
LEAST_FIT, LEAST_LEAD = 0.43, 0.05
"""A core member's least cosine to the rest of its group, and how far that must lead its cosine to any other."""
LEAST_CHANCE = 0.4
"""A group is proposed as a new topic if it has this chance of being one whole topic without an FAQ."""

_GRANULARITY_STEP = 1.5
_SURE = 0.7
"""A text with this confidence belongs to its FAQ, even if it lies in another topic's group."""
_LIKELY = 0.6
"""A text is proposed as a wording from this confidence on, or if customers in its group chose that FAQ."""
_SURELY_COVERED = 0.9
_SMALL_TOPIC_CHANCE = 0.6
_RANKING_POWER = 3
_CAUTION = 1.25
"""How much more the chance of having an FAQ counts against a group, if FAQs have up to two wordings."""
_EXTENSION_STRENGTH = 0.02
"""A message that gets a clarification today gains less than one that has no FAQ at all."""
_DETAIL_NAMES = frozenset("account address card cell code contact email iban mail mobile number phone pin tel".split())  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Topic:
    members: Ints
    """Rows of the traffic."""
    kind: Literal["new", "extend"]
    faq: int | None
    """The FAQ to extend, or the nearest one."""
    chance: float
    """If it is new, its chance of being one whole topic without an FAQ. Otherwise the share that lacks an answer."""

    @property
    def strength(self) -> float:
        """How much each of its people adds to its rank. The sure topics come first, even if they are smaller."""
        return self.chance**_RANKING_POWER if self.kind == "new" else _EXTENSION_STRENGTH * self.chance


@dataclass(frozen=True)
class Topics:
    """All groups in the traffic, whether they are worth proposing or not, and what is known of each."""

    traffic: Traffic
    labels: Ints
    """Each text's group, or -1."""
    core: Mask
    """Whether each text clearly belongs to its group."""
    covered: Floats
    """Each group's chance of having an FAQ."""
    whole: Floats
    """Each group's chance of being one whole topic without an FAQ, neither a mixture nor a fragment."""
    faqs: Ints
    """The FAQ that each group most likely belongs to, or -1."""
    common: Vectors
    """What all the texts' vectors share, which `Centres.directions` takes out."""
    features: Features = field(default_factory=dict)
    """What the chances of the groups from Ward's tree were computed from. Those groups come first."""
    twins: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """For each of those groups, the larger one of which it is most likely a part."""
    notes: list[str] = field(default_factory=list)

    def groups(self) -> Iterator[tuple[int, Ints]]:
        """Each group's number, and those of its texts that a proposal for it would hold."""
        traffic, votes = self.traffic, self.traffic.votes
        agreeing = votes.rows[votes.faqs == np.append(self.faqs, -1)[self.labels[votes.rows]]]
        is_chosen = np.bincount(self.labels[agreeing], minlength=len(self.faqs)) >= 2
        for group, rows in enumerate(members(np.where(self.core, self.labels, -1))):
            sure = traffic.answered[rows] | (traffic.confidences[rows] > _SURE)
            if self.covered[group] > 0.5:
                leaning = traffic.faqs[rows] == self.faqs[group]
                likely = leaning & (is_chosen[group] | (traffic.confidences[rows] > _LIKELY))
                rows = rows[~traffic.answered[rows] & (likely if leaning.any() else ~sure)]
            elif 2 * sure.sum() < len(rows):  # Otherwise the whole topic hides under wrong answers.
                rows = rows[~sure]
            yield group, rows

    def judge(self, rows: Ints) -> Topic:
        """Judge any set of texts by the groups that they lie in. A chance of 0 means that none of them is in one."""
        placed = rows[self.labels[rows] >= 0]
        if not len(placed):
            return Topic(rows, "new", None, 0.0)
        groups, people = self.labels[placed], self.traffic.people[placed]
        faq = int(self.faqs[np.bincount(groups, people).argmax()])
        if faq > NO_FAQ_ID and np.average(self.covered[groups], weights=people) > 0.5:
            waiting = np.average(~self.traffic.answered[placed] & (self.whole[groups] > 0), weights=people)
            return Topic(rows, "extend", faq, float(waiting))
        chance = np.average((self.whole * (self.covered <= 0.5))[groups], weights=people)
        return Topic(rows, "new", faq if faq > NO_FAQ_ID else None, float(chance))

    def is_worth_proposing(self, topic: Topic) -> bool:
        least = LEAST_CHANCE if topic.kind == "new" else 0
        return topic.chance > least and self.traffic.people_of(topic.members) >= FEWEST_PEOPLE

    def proposed(self) -> list[Topic]:
        """The disjoint topics that a first run proposes."""
        return [topic for _, rows in self.groups() if self.is_worth_proposing(topic := self.judge(rows))]


def find_topics(
    traffic: Traffic,
    wordings: Wordings,
    granularity: int = 0,
    pool: Pool | None = None,
    progress: Progress = no_progress,
) -> Topics:
    """Group the traffic and judge each group. Each step of `granularity` up cuts finer."""
    pool, granularity = pool or LocalPool(), max(-30, min(granularity, 30))
    rows, notes = usable(traffic)
    if traffic.people_of(rows) < FEWEST_PEOPLE:
        notes.append(f"There are too few messages: a topic needs {FEWEST_PEOPLE} people who ask the same.")
        labels, nothing = np.full(len(traffic.texts), -1), np.zeros(0)
        origin = np.zeros(traffic.vectors.shape[1], np.float32)
        return Topics(traffic, labels, labels >= 0, nothing, nothing, labels[:0], origin, notes=notes)

    placed = place(traffic, rows, wordings, pool, progress)
    if len(placed.leaders) < len(rows):
        notes.append(
            f"With {len(rows):,} distinct texts, Ward ran on {len(placed.leaders):,} weighted micro-clusters: "
            "the most asked texts, each with its close rewordings."
        )
    progress("Choosing topics", 0, None)
    found = topics_of(placed, granularity)
    if not found.proposed():
        notes.append(
            "The FAQs answer every message."
            if traffic.answered[rows].all()
            else f"No unanswered question came from {FEWEST_PEOPLE} or more people: the rest are one-off messages."
        )
    return replace(found, notes=notes)


def topics_of(placed: Placed, granularity: int = 0) -> Topics:
    """The steps that follow Ward's tree."""
    return _one_for_each_faq(_with_small_topics(placed, _with_parts(judged(placed, granularity))))


def first_groups(placed: Placed, granularity: int = 0) -> Ints:
    """Each point's group in a cut of Ward's tree that is fine enough to give rare topics one."""
    size = len(placed.space.points)
    count = max(GROUPS_PER_ROOT * size**0.5, GROUPS_PER_FAQ * len(np.unique(placed.wordings.faqs)))
    count = min(round(count * _GRANULARITY_STEP**granularity), size // 2)
    return placed.space.refined(cut(placed.linkage, max(1, count)), placed.pool)


def judged(placed: Placed, granularity: int = 0) -> Topics:
    """Cut the tree, join the parts of each topic, pare each group to its core, and judge it."""
    *_, groups = joinings(placed, first_groups(placed, granularity), JOINING_CHANCE, granularity)
    labels, count, first_wording = groups.labels, groups.labels.max() + 1, len(placed.leaders)
    core, shape = _pared(placed.space, labels, placed.pool)
    coverage, text_core = placed.coverage(labels, count), placed.of_texts(core.astype(np.int64)) > 0
    text_labels = placed.of_texts(labels)
    waiting = text_core & ~placed.traffic.answered
    people = np.bincount(text_labels[waiting], placed.traffic.people[waiting], count).astype(float)
    sizes = np.bincount(text_labels[waiting], minlength=count).astype(float) + 1
    twins, part = groups.twins(1 - coverage.chances, -np.argsort(-people, kind="stable").argsort())
    features = {
        **shape,
        **coverage.features,
        "covered": coverage.chances,
        "part of a larger gap": part,
        "unusually small": _smallness(sizes, shape["inner links"] ** 4 * (coverage.centres.counts + 1)),
        "topics' cohesion": np.full(count, groups.scale.cohesion),
    }
    whole = chances(weights.WHOLE, features, placed.traffic)
    # A thin FAQ covers more than the matcher knows, and a second FAQ for its topic costs more than a late proposal.
    whole *= (1 - coverage.chances) ** (_CAUTION * (2 * coverage.features["few wordings"] ** 2).clip(max=1) ** 2)
    whole[labels[first_wording:][core[first_wording:] & (placed.wordings.faqs == NO_FAQ_ID)]] = 0
    return Topics(
        placed.traffic, text_labels, text_core, coverage.chances, whole, coverage.faqs, placed.common, features, twins
    )


def _smallness(sizes: Floats, telling: Floats) -> Floats:
    """How many deviations each size is below those of the `telling` groups. In even traffic, that marks a fragment."""
    logs, telling = np.log(sizes), telling + 1e-9
    below = np.average(logs, weights=telling) - logs
    return (below / (np.average(below**2, weights=telling) ** 0.5 + 0.1)).clip(0, 4)


def _pared(space: Space, labels: Ints, pool: Pool) -> tuple[Mask, Features]:
    """Whether each point clearly belongs to its group, and how compact and how isolated each group is."""
    totals, sizes = sums(space.points, labels, space.weights), np.bincount(labels)
    fit = np.vecdot(space.points, unit(totals[labels] - space.points))
    nearest, cosines = closest(space.points, unit(totals), 2, pool)
    lead = fit - np.where(nearest[:, 0] == labels, cosines[:, 1], cosines[:, 0]).clip(0)

    links = space.links
    inside = links.data * (labels[links.row] == labels[links.col])
    kept, degrees = (np.bincount(links.row, each, len(labels)) for each in (inside, links.data))
    smoothed = sums(space.smoothed, labels, 1 / sizes[labels])
    return (fit > LEAST_FIT) & (lead > LEAST_LEAD), {
        "inner links": np.bincount(labels, kept / degrees.clip(1e-9)) / sizes,
        "smoothed cohesion": np.vecdot(smoothed, smoothed),
    }


def halves(vectors: Vectors) -> Mask:
    """One side of the top split of the vectors' Ward tree."""
    return cut(ward_linkage(vectors), 2)[: len(vectors)] == 1


def usable(traffic: Traffic) -> tuple[Ints, list[str]]:
    """The rows that can be part of a topic, and a note on those that the encoder cannot read."""
    readable, notes = np.asarray(traffic.vectors.any(axis=1)), []
    if unread := int((~readable).sum()):
        of_all = counted(len(readable), "distinct text")
        notes.append(f"The run left out what the model cannot read: {unread:,} of {of_all}.")
    return np.flatnonzero(readable & np.fromiter(map(_has_topic, traffic.texts), np.bool_)), notes


def _has_topic(text: str) -> bool:
    """Whether a text is more than small talk, a typed choice, or a detail such as "my number is [phone]"."""
    if "[" in text and PLACEHOLDER.search(text):
        return not all(is_filler(word) or word in _DETAIL_NAMES for word in public_words(text))
    return text.count(" ") > 3 or whole_act(text) is None


def _with_parts(found: Topics) -> Topics:
    """A group that is no topic by itself, and probably a part of one that is, goes into that one."""
    is_topic = (found.whole > LEAST_CHANCE) & (found.covered <= 0.5)
    is_part = (
        ~is_topic & (found.whole > 0) & is_topic[found.twins] & (found.features["part of a larger gap"] > PART_CHANCE)
    )
    targets = np.where(is_part & (found.covered <= 0.5), found.twins, np.arange(len(is_part)))
    return replace(found, labels=np.append(targets, -1)[found.labels])


def _with_small_topics(placed: Placed, found: Topics) -> Topics:
    held = np.zeros(len(found.labels), bool)
    for topic in found.proposed():
        held[topic.members] = True
    settled = (found.whole > LEAST_CHANCE) | (found.covered > 0.5) | (found.features["part of a larger gap"] > 0.5)
    others = Centres.of(placed.traffic.vectors, found.labels, len(settled)).take(settled)
    labels = small_topics(placed, ~(placed.traffic.answered | held), others)
    small, coverage = placed.of_texts(labels), placed.coverage(labels, labels.max(initial=-1) + 1)
    return replace(
        found,
        labels=np.where(small >= 0, small + len(found.faqs), found.labels),
        core=found.core | (small >= 0),
        covered=np.append(found.covered, coverage.chances),
        whole=np.append(found.whole, _SMALL_TOPIC_CHANCE * (1 - coverage.chances)),
        faqs=np.append(found.faqs, coverage.faqs),
    )


def _one_for_each_faq(found: Topics) -> Topics:
    """Make one group of those that surely belong to the same FAQ."""
    sure, targets = np.flatnonzero((found.covered >= _SURELY_COVERED) & (found.whole > 0)), np.arange(len(found.faqs))
    _, firsts, same = np.unique(found.faqs[sure], return_index=True, return_inverse=True)
    targets[sure] = sure[firsts][same]
    return replace(found, labels=np.append(targets, -1)[found.labels])
