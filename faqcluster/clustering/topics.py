"""Finding the topics in a bot's traffic that its FAQs miss. docs/clustering.md walks through the steps."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from faqcluster.clustering import judging
from faqcluster.clustering.groups import Groups, beside_larger_gap, inner_links, joined, pared
from faqcluster.clustering.judging import FEWEST_PEOPLE, LITTLE_TRAFFIC, Coverage, Features, Traffic, chances, coverage
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.similarity import RELATED, SAME_TOPIC, Centres
from faqcluster.clustering.space import Space, common, neighbour_count, project, smooth
from faqcluster.clustering.ward import cut, ward_linkage
from faqcluster.concurrency import LocalPool, Pool
from faqcluster.matching.examples import Wordings
from faqcluster.records import NO_FAQ_ID, Progress, no_progress
from faqcluster.text.dialogue_acts import whole_act
from faqcluster.text.keywords import is_filler, public_words
from faqcluster.text.redaction import PLACEHOLDER
from faqcluster.vectors import Floats, Ints, Mask, Vectors, members, slices, spaced, whitening

MOST_TEXTS = 150_000
"""Past this many distinct texts, Ward runs on this many micro-clusters."""
LEAST_CHANCE = 0.37
"""A group is proposed as a new topic if it has this chance of being one whole topic without an FAQ."""
GROUPS_PER_ROOT = 2.3
"""The tree is cut into at least this many groups for the root of the number of texts."""
SPARE_GROUPS_PER_FAQ, MOST_SPARE_GROUPS = 2.5, 130
"""It is also cut into at least one group for each FAQ, and spare ones for missing topics and for parts of busy ones.

There is at most one spare group for every eight texts.
"""
WHITENING = 0.35
RANKING_POWER = 3

_MOST_WORDINGS = 30_000
_GRANULARITY_STEP = 1.5
_FOLLOWING_COSINE = 0.68
_MANY_REWORDINGS, _REWORDING_COSINE = 8, 0.65
_ISOLATED = 0.95
_SURE = 0.7
"""A text with this confidence belongs to its FAQ, even if it lies in another topic's group."""
_LIKELY = 0.6
"""A text is proposed as a wording from this confidence on, or if customers in its group chose that FAQ."""
_SURELY_COVERED = 0.9
_SMALL_TOPIC_CHANCE = 0.6
_APART = 0.5
_MANY_PEOPLE = 10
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
        return self.chance**RANKING_POWER if self.kind == "new" else _EXTENSION_STRENGTH * self.chance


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
    rows, notes = _usable(traffic)
    if traffic.people_of(rows) < FEWEST_PEOPLE:
        notes.append(f"There are too few messages: a topic needs {FEWEST_PEOPLE} people who ask the same.")
        labels, nothing = np.full(len(traffic.texts), -1), np.zeros(0)
        origin = np.zeros(traffic.vectors.shape[1], np.float32)
        return Topics(traffic, labels, labels >= 0, nothing, nothing, labels[:0], origin, notes=notes)

    progress("Placing messages among the FAQs", 0, None)
    placed = _place(traffic, rows, wordings.take(_enough_wordings(wordings)), pool)
    if len(placed.leaders) < len(rows):
        notes.append(
            f"With {len(rows):,} distinct texts, Ward ran on {len(placed.leaders):,} weighted micro-clusters: "
            "the most asked texts, each with its close rewordings."
        )
    progress("Building Ward's tree", 0, None)
    linkage = ward_linkage(placed.space.smoothed, placed.space.weights, pool=pool)

    progress("Choosing topics", 0, None)
    groups = pared(placed.space, _grouped(placed, linkage, granularity), pool)
    found = _one_for_each_faq(_with_small_topics(placed, _judged(placed, groups)))
    if not found.proposed():
        notes.append(
            "The FAQs answer every message."
            if traffic.answered[rows].all()
            else f"No unanswered question came from {FEWEST_PEOPLE} or more people: the rest are one-off messages."
        )
    return replace(found, notes=notes)


def halves(vectors: Vectors) -> Mask:
    """One side of the top split of the vectors' Ward tree."""
    return cut(ward_linkage(vectors), 2)[: len(vectors)] == 1


def _usable(traffic: Traffic) -> tuple[Ints, list[str]]:
    """The rows that can be part of a topic, and a note on those that the encoder cannot read."""
    readable, notes = np.asarray(traffic.vectors.any(axis=1)), []
    if unread := int((~readable).sum()):
        notes.append(f"The encoder cannot read {unread:,} of {len(readable):,} distinct texts, so they were left out.")
    return np.flatnonzero(readable & np.fromiter(map(_has_topic, traffic.texts), np.bool_)), notes


def _has_topic(text: str) -> bool:
    """Whether a text is more than small talk, a typed choice, or a detail such as "my number is [phone]"."""
    if "[" in text and PLACEHOLDER.search(text):
        return not all(is_filler(word) or word in _DETAIL_NAMES for word in public_words(text))
    return text.count(" ") > 3 or whole_act(text) is None


@dataclass(frozen=True)
class _Placed:
    """The traffic and the wordings in one space. Its points are the `leaders`, and then the wordings."""

    traffic: Traffic
    wordings: Wordings
    space: Space
    leaders: Ints
    """The rows of the texts that have a point of their own."""
    points: Ints
    """The point that stands for each text, or -1."""
    common: Vectors
    pool: Pool

    def of_texts(self, labels: Ints) -> Ints:
        """Each text's label, given each point's."""
        return np.append(labels, -1)[self.points]

    def coverage(self, labels: Ints) -> Coverage:
        """Judge the groups that these labels make of the points."""
        own = np.flatnonzero(self.wordings.faqs != NO_FAQ_ID)
        wordings, wording_labels = self.wordings.take(own), labels[len(self.leaders) + own]
        return coverage(
            self.traffic, labels.max() + 1, self.of_texts(labels), wordings, wording_labels, self.common, self.pool
        )


def _place(traffic: Traffic, rows: Ints, wordings: Wordings, pool: Pool) -> _Placed:
    """Wordings are clustered with the messages: where they land shows which topics the FAQs already cover."""
    wordings = replace(wordings, vectors=wordings.vectors.reshape(-1, traffic.vectors.shape[1]))
    vectors = np.vstack([traffic.vectors[rows], wordings.vectors])
    texts = [*(traffic.texts[row] for row in rows.tolist()), *wordings.texts]
    projected, shared = project(texts, vectors, _style(wordings)), common(vectors)
    del vectors

    leaders, following = _micro_clusters(projected[: len(rows)], traffic.people[rows], pool)
    people = np.bincount(following + 1, traffic.people[rows])[1:]
    weights = np.append(np.sqrt(people.clip(1, 100)), np.ones(len(wordings)))
    space = smooth(np.vstack([projected[leaders], projected[len(rows) :]]), weights, pool)
    points = np.full(len(traffic.texts), -1)
    points[rows] = following
    return _Placed(traffic, wordings, space, rows[leaders], points, shared, pool)


def _style(wordings: Wordings) -> Vectors | None:
    """The whitening that shrinks the directions in which one FAQ's wordings differ, as they are style and not topic."""
    own = wordings.take(np.flatnonzero(wordings.faqs != NO_FAQ_ID))
    faqs, labels = np.unique(own.faqs, return_inverse=True)
    if not (freedom := len(own) - len(faqs)):
        return None
    residuals = own.vectors - Centres.of(own.vectors, labels).means[labels]
    return whitening(residuals, WHITENING * freedom / (freedom + 100))


def _grouped(placed: _Placed, linkage: Floats, granularity: int) -> Ints:
    """Each point's group. The cut is fine enough to give rare topics a group, and busy ones are then rejoined."""
    space, pool, size = placed.space, placed.pool, len(linkage) + 1
    faqs = len(np.unique(placed.wordings.faqs))
    spare = min(SPARE_GROUPS_PER_FAQ * faqs, MOST_SPARE_GROUPS, len(placed.leaders) / 8)
    count = max(GROUPS_PER_ROOT * size**0.5, faqs + spare)
    count = min(round(count * _GRANULARITY_STEP**granularity), size // 2)
    labels, stricter = space.refined(cut(linkage, max(1, count)), pool), 0.05 * granularity
    centres = Centres.of(placed.traffic.vectors, placed.of_texts(labels), labels.max() + 1)
    unions = joined(centres, placed.common, SAME_TOPIC + stricter, pool)
    labels, centres = unions[labels], centres.joined(unions)

    # Many small rewordings of one sentence are only each other's neighbours, so smoothing cannot reach their topic.
    is_gap = placed.coverage(labels).chances <= 0.5
    is_tight = (
        is_gap
        & (centres.counts >= min(_MANY_REWORDINGS, neighbour_count(size)))
        & (centres.cohesion(placed.common) > _REWORDING_COSINE)
    )
    is_apart = np.bincount(labels, inner_links(space, is_tight[labels].astype(int))) > _ISOLATED * np.bincount(labels)
    unions = _joined_among(is_tight & is_apart, centres, placed.common, RELATED + stricter, pool)
    labels, is_gap = unions[labels], np.bincount(unions, is_gap) > 0

    # Neighbouring groups that both lack an FAQ are most often one topic, which their smoothed points show.
    return _joined_among(is_gap, Centres.of(space.smoothed, labels), None, SAME_TOPIC + stricter, pool)[labels]


def _joined_among(chosen: Mask, centres: Centres, shared: Vectors | None, threshold: float, pool: Pool) -> Ints:
    """A label for each group, after joining only the `chosen` ones."""
    targets = np.arange(len(chosen))
    targets[chosen] = len(chosen) + joined(centres.take(chosen), shared, threshold, pool)
    return np.unique(targets, return_inverse=True)[1]


def _judged(placed: _Placed, groups: Groups) -> Topics:
    judged, first_wording = placed.coverage(groups.labels), len(placed.leaders)
    beside = beside_larger_gap(placed.space, groups.labels, judged.chances, judged.features["people"], placed.pool)
    features = {**groups.features, **judged.features, "covered": judged.chances, "beside a larger gap": beside}
    whole = chances(judging.WHOLE, features, placed.traffic)
    whole[groups.labels[first_wording:][groups.core[first_wording:] & (placed.wordings.faqs == NO_FAQ_ID)]] = 0
    labels, core = placed.of_texts(groups.labels), placed.of_texts(groups.core.astype(np.int64)) > 0
    return Topics(placed.traffic, labels, core, judged.chances, whole, judged.faqs, placed.common, features)


def _enough_wordings(wordings: Wordings) -> Ints:
    """A few dozen show where an FAQ is. More would outweigh the traffic. Each counter-example counts by itself."""
    rows = np.flatnonzero(wordings.vectors.any(axis=1))
    faqs, labels = np.unique(wordings.faqs[rows], return_inverse=True)
    most = np.where(faqs == NO_FAQ_ID, _MOST_WORDINGS // 3, np.clip(_MOST_WORDINGS // max(1, len(faqs)), 2, 30))
    kept = [some[spaced(len(some), limit)] for some, limit in zip(members(labels), most, strict=True)]
    return rows[np.concatenate(kept)] if kept else rows


def _micro_clusters(points: Vectors, people: Floats, pool: Pool) -> tuple[Ints, Ints]:
    """The rows that lead one, and the one that each row is in: -1 if no leader is close to it."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(people)), -people))
    leaders, rest = np.sort(order[:MOST_TEXTS]), order[MOST_TEXTS:]
    following = np.empty(len(points), np.int64)
    following[leaders] = np.arange(len(leaders))
    nearest, cosines = closest(points[rest], points[leaders], 1, pool)
    following[rest] = np.where(cosines[:, 0] > _FOLLOWING_COSINE, nearest[:, 0], -1)
    return leaders, following


def _with_small_topics(placed: _Placed, found: Topics) -> Topics:
    labels = np.append(_small_topics(placed, found), np.full(len(placed.wordings), -1))
    small, judged = placed.of_texts(labels), placed.coverage(labels)
    return replace(
        found,
        labels=np.where(small >= 0, small + len(found.faqs), found.labels),
        core=found.core | (small >= 0),
        covered=np.append(found.covered, judged.chances),
        whole=np.append(found.whole, _SMALL_TOPIC_CHANCE * (1 - judged.chances)),
        faqs=np.append(found.faqs, judged.faqs),
    )


def _small_topics(placed: _Placed, found: Topics) -> Ints:
    """Find the topics that are too small for the cut: unanswered paraphrases that lie apart from all other topics.

    The result has a label for each leader, or -1.
    """
    traffic, space, rows, shared, pool = placed.traffic, placed.space, placed.leaders, placed.common, placed.pool
    settled = (found.whole > LEAST_CHANCE) | (found.covered > 0.5)
    held = np.zeros(len(found.labels), bool)
    for topic in found.proposed():
        held[topic.members] = True
    left = np.zeros(len(space.points), bool)
    left[: len(rows)] = ~(traffic.answered | held)[rows]

    def directions(points: Ints) -> Vectors:
        return Centres.of_each(traffic.vectors[rows[points]]).directions(shared)

    links = space.links
    linked = left[links.row] & left[links.col] & (links.row < links.col)
    ends, same = (links.row[linked], links.col[linked]), np.zeros(linked.sum(), bool)
    for part in slices(len(same), 4096):
        same[part] = np.vecdot(directions(ends[0][part]), directions(ends[1][part])) > SAME_TOPIC
    graph = sparse.coo_array((np.ones(same.sum()), (ends[0][same], ends[1][same])), (len(rows), len(rows)))
    labels = connected_components(graph, directed=False)[1].astype(np.int64)
    labels = _kept(labels, np.bincount(labels, traffic.people[rows] * left[: len(rows)]) >= FEWEST_PEOPLE)

    sets = [rows[points] for points in members(labels)]
    centres = Centres.of_rows(traffic.vectors, sets)
    own, others = (
        centres.directions(shared),
        Centres.of(traffic.vectors, found.labels, len(settled)).directions(shared)[settled],
    )
    nearest = closest(own, others, 1, pool)[1][:, 0]
    people = np.array([traffic.people_of(some) for some in sets])
    # In much traffic, three different texts meet by chance.
    enough = (people > FEWEST_PEOPLE) | (centres.counts == 1) | (len(rows) < LITTLE_TRAFFIC)
    apart = (enough & (nearest < _APART)) | ((people >= _MANY_PEOPLE * centres.counts) & (nearest < SAME_TOPIC))
    tight = np.vecdot(centres.means, centres.means) > RELATED  # A long chain of paraphrases can end anywhere.
    barring = Centres.of_each(placed.wordings.vectors[placed.wordings.faqs == NO_FAQ_ID]).directions(shared)
    kept = apart & tight & (closest(own, barring, 1, pool)[1][:, 0] < SAME_TOPIC)
    topics = joined(centres.take(kept), shared, SAME_TOPIC, pool)
    return np.append(topics, -1)[_kept(labels, kept)]


def _kept(labels: Ints, kept: Mask) -> Ints:
    """Number the labels that are `kept` from 0, and make the others -1."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[labels]


def _one_for_each_faq(found: Topics) -> Topics:
    """Make one group of those that surely belong to the same FAQ."""
    sure, targets = np.flatnonzero((found.covered >= _SURELY_COVERED) & (found.whole > 0)), np.arange(len(found.faqs))
    _, firsts, same = np.unique(found.faqs[sure], return_index=True, return_inverse=True)
    targets[sure] = sure[firsts][same]
    return replace(found, labels=np.append(targets, -1)[found.labels])
