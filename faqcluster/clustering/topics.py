"""Finding the topics in a bot's traffic that its FAQs miss. docs/proposals.md walks through the steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from faqcluster.arrays import Floats, Ints, Mask, Vectors
from faqcluster.clustering.cores import Cores, find_cores
from faqcluster.clustering.neighbours import closest, slices
from faqcluster.clustering.pool import LocalPool, Pool
from faqcluster.clustering.space import Space, common, project, smooth, spaced, sums, unit
from faqcluster.clustering.tree import cut, members
from faqcluster.clustering.ward import ward_linkage
from faqcluster.matching import COUNTER_EXAMPLE, Wordings
from faqcluster.records import Progress, no_progress

MOST_TEXTS = 150_000
"""Past this many distinct texts, Ward runs on this many micro-clusters."""
FEWEST_PEOPLE = 3

_MOST_WORDINGS = 30_000
_CLEAR = 0.55
_PARAPHRASE = 0.68
_APART = 0.4
_SAME_AGAIN = 0.85
_OWNED, _ANSWERED, _NEAR = 3.0, 1.2, 2.5
_RIGHTLY = 0.1
_R0, _RK = 0.3, 7


@dataclass(frozen=True, slots=True)
class Traffic:
    """Distinct texts, and what the bot does with each now."""

    texts: Sequence[str]
    vectors: Vectors
    people: Floats
    """Its distinct senders."""
    answered: Mask
    """It gets a direct answer."""
    faqs: Ints
    """Its first candidate, or -1."""
    confidences: Floats
    complaints: Floats
    """People who gave bad feedback on it."""


@dataclass(frozen=True, slots=True)
class Topic:
    members: Ints
    """Rows of the traffic."""
    kind: Literal["new", "extend"]
    faq: int | None
    """The FAQ to extend, or the nearest one."""
    dismissed: int | None
    """Which of the dismissed topics this is again."""
    strength: float
    """From 0 to 1: how sure it is that this is one topic, and a gap."""


@dataclass(frozen=True, slots=True)
class Topics:
    topics: list[Topic]
    notes: list[str]


def find_topics(
    traffic: Traffic,
    wordings: Wordings,
    dismissed: Sequence[Vectors] = (),
    granularity: int = 0,
    pool: Pool | None = None,
    progress: Progress = no_progress,
) -> Topics:
    """Disjoint topics. `dismissed` holds examples of each dismissed one; each step of `granularity` up cuts finer."""
    pool = pool or LocalPool()
    rows = np.flatnonzero(traffic.vectors.any(axis=1))
    notes = []
    if unread := len(traffic.texts) - len(rows):
        notes.append(
            f"The encoder cannot read {unread:,} of {len(traffic.texts):,} distinct texts, so they were left out."
        )
    if traffic.people[rows].sum() < FEWEST_PEOPLE:
        return Topics([], [*notes, f"There are too few messages: a topic needs {FEWEST_PEOPLE} that ask the same."])

    # Wordings are clustered with the messages: where they land shows which topics the FAQs already cover.
    progress("Placing messages among the FAQs", 0, None)
    known = wordings.take(_enough_wordings(wordings))
    vectors = np.vstack([traffic.vectors[rows], known.vectors.reshape(-1, traffic.vectors.shape[1])])
    trusted = np.where(traffic.answered & (traffic.complaints == 0), traffic.faqs, -1)[rows]
    points = project([*(traffic.texts[row] for row in rows), *known.texts], vectors, np.append(trusted, known.faqs))
    centre = common(vectors)
    del vectors

    leaders, following = _micro_clusters(points[: len(rows)], traffic.people[rows], pool)
    if len(leaders) < len(rows):
        notes.append(
            f"With {len(rows):,} distinct texts, Ward ran on {len(leaders):,} weighted micro-clusters: "
            "the most asked texts, each with its close rewordings."
        )
    followers = [rows[some] for some in members(following)]
    people = np.bincount(following + 1, traffic.people[rows])[1:]
    weights = np.append(np.sqrt(people.clip(1, 100)), np.ones(len(known)))
    progress("Finding neighbours", 0, None)
    space = smooth(np.vstack([points[leaders], points[len(rows) :]]), weights, pool)
    progress("Building Ward's tree", 0, None)
    linkage = ward_linkage(space.smoothed, weights, pool=pool)
    progress("Choosing topics", 0, None)
    cores = find_cores(space, linkage, np.append(np.full(len(leaders), -1), known.faqs), granularity, pool)

    topics = []
    for topic in _Gaps(traffic, rows[leaders], people, known.faqs, space, cores).topics(centre, pool):
        asked = np.sort(np.concatenate([followers[leader] for leader in topic.members]))
        asked = asked[~traffic.answered[asked]] if topic.kind == "extend" else asked
        topics.append(replace(topic, members=asked))
    if not topics:
        notes.append(
            "The FAQs answer every message."
            if traffic.answered[rows].all()
            else f"No unanswered question came from {FEWEST_PEOPLE} or more people: the rest are one-off messages."
        )
    return Topics(_recognised(topics, traffic.vectors, dismissed, centre, pool), notes)


def halves(vectors: Vectors) -> Mask:
    """One side of the top split of the vectors' Ward tree."""
    return cut(ward_linkage(vectors), 2)[: len(vectors)] == 1


class _Gaps:
    """Tells gaps from what the FAQs cover. The space's points are the traffic's `rows`, and then wordings of `faqs`."""

    def __init__(self, traffic: Traffic, rows: Ints, people: Floats, faqs: Ints, space: Space, cores: Cores) -> None:
        self.traffic, self.rows, self.people, self.faqs, self.space, self.cores = (
            traffic,
            rows,
            people,
            faqs,
            space,
            cores,
        )
        self.answered, self.first = traffic.answered[rows], traffic.faqs[rows]
        self.confidences, self.complaints = traffic.confidences[rows], traffic.complaints[rows]
        self.ids, of_wording, sizes = np.unique(faqs, return_inverse=True, return_counts=True)
        self.shares = 1 / sizes[of_wording]
        """How much of its FAQ each wording is."""
        self.centroids = unit(sums(space.points[len(rows) :], of_wording))
        self.centroids[self.ids == COUNTER_EXAMPLE] = 0  # they have nothing in common

    def topics(self, centre: Vectors, pool: Pool) -> list[Topic]:
        count, cores = len(self.rows), self.cores
        nearness = closest(cores.centres, self.centroids, 1, pool)[1][:, 0]
        topics, settled = [], np.zeros(len(cores.centres), bool)
        for label, group in enumerate(members(cores.labels)):
            core = group[(group < count) & cores.inside[group]]
            held = group[(group >= count) & cores.fitting[group]] - count
            barred = self.faqs[held] == COUNTER_EXAMPLE
            if not len(core):
                continue
            if self._covered(core, held[~barred], nearness[label]):
                settled[label], topic = True, self._extension(core)
            elif cores.clarity[label] > _CLEAR and not cores.inside[held[barred] + count].any():
                settled[label], topic = True, self._new(core, cores.clarity[label])
            else:
                continue
            if self.people[topic.members].sum() >= FEWEST_PEOPLE:
                topics.append(topic)
        left = np.append(~self.answered | (self.complaints > 0), self.faqs == COUNTER_EXAMPLE)
        for topic in topics:
            left[topic.members] = False
        return topics + list(self._small_topics(np.flatnonzero(left), cores.centres[settled], centre, pool))

    def _covered(self, core: Ints, held: Ints, nearness: float) -> bool:
        """Answers alone do not show it: a topic that is far from every FAQ, or complained of, hides under wrong ones."""
        answered = self.answered[core].mean() - 2 * self.complaints[core].sum() / self.people[core].sum()
        return bool(_OWNED * self.shares[held].sum() + _ANSWERED * max(0, answered) + _NEAR * (nearness - 0.7) > 1)

    def _new(self, core: Ints, clarity: float) -> Topic:
        """Answered members stay only if they are more like this topic than like the FAQ that answered them."""
        answered = core[self.answered[core] & (self.complaints[core] == 0) & np.isin(self.first[core], self.ids)]
        to_faq = np.vecdot(self.space.points[answered], self.centroids[np.searchsorted(self.ids, self.first[answered])])
        core = np.setdiff1d(core, answered[to_faq > self.cores.fit[answered] - _RIGHTLY])
        return Topic(core, "new", self._favourite(core), None, _strength(clarity))

    def _extension(self, core: Ints) -> Topic:
        faq = self._favourite(core)
        missed = core[~self.answered[core] & (self.first[core] == faq) & (self.confidences[core] > 0.2)]
        return Topic(missed, "extend", faq, None, _strength(_CLEAR))

    def _favourite(self, core: Ints) -> int | None:
        """The FAQ that the matcher leans to for these messages."""
        core = core[self.first[core] > COUNTER_EXAMPLE]
        faqs, votes = np.unique(self.first[core], return_inverse=True)
        return int(faqs[np.bincount(votes, self.confidences[core] + 1e-3).argmax()]) if len(core) else None

    def _small_topics(self, left: Ints, settled: Vectors, centre: Vectors, pool: Pool) -> Iterator[Topic]:
        """Too small for the cut: a question that people repeat word for word, or a few paraphrases far from the rest."""
        count, points, links = len(self.rows), self.space.points, self.space.links
        linked = np.isin(links.row, left) & np.isin(links.col, left) & (links.row < links.col) & (links.row < count)
        a, b = links.row[linked], links.col[linked]
        close = np.zeros(len(a), bool)
        for part in slices(len(a), 4096):
            # The projection drops what makes a rare text rare, so the encoder's own vectors have to agree.
            x, y = (unit(self.traffic.vectors[self.rows[end[part].clip(max=count - 1)]] - centre) for end in (a, b))
            alike = (np.vecdot(x, y) > _PARAPHRASE) | (b[part] >= count)
            close[part] = alike & (np.vecdot(points[a[part]], points[b[part]]) > _PARAPHRASE)
        graph = sparse.coo_array((np.ones(close.sum()), (a[close], b[close])), links.shape)
        labels = connected_components(graph, directed=False)[1][left]
        people = np.bincount(labels, np.append(self.people, np.zeros(len(self.faqs)))[left])
        busy = people >= FEWEST_PEOPLE
        for some in members(np.where(busy[labels], np.cumsum(busy)[labels] - 1, -1)):
            group = left[some]
            if group.max() >= count:  # it holds a counter-example
                continue
            total, mean = self.people[group].sum(), points[group].mean(axis=0)
            repeated = total - len(group) >= FEWEST_PEOPLE - 1
            apart = (settled @ mean).max(initial=0) < _APART and (len(group) > FEWEST_PEOPLE or count < 200)
            if (repeated or apart) and mean @ mean > 0.6:  # a long chain of paraphrases can end anywhere
                faq = self._favourite(group)
                sure = np.average(self.confidences[group] * (self.first[group] == faq), weights=self.people[group])
                extends = sure > 0.6 and not self.answered[group].any()
                yield Topic(group, "extend" if extends else "new", faq, None, _strength(_CLEAR if extends else 0.85))


def _strength(clarity: float) -> float:
    return 0.15 + 0.85 * float(expit(_RK * (clarity - _CLEAR - _R0)))


def _enough_wordings(wordings: Wordings) -> Ints:
    """A few dozen show where an FAQ is. More would outweigh the traffic. Each counter-example counts by itself."""
    rows = np.flatnonzero(wordings.vectors.any(axis=1))
    faqs, labels = np.unique(wordings.faqs[rows], return_inverse=True)
    most = np.where(faqs == COUNTER_EXAMPLE, _MOST_WORDINGS // 3, np.clip(_MOST_WORDINGS // max(1, len(faqs)), 2, 30))
    kept = [some[spaced(len(some), limit)] for some, limit in zip(members(labels), most, strict=True)]
    return rows[np.concatenate(kept)] if kept else rows


def _micro_clusters(points: Vectors, people: Floats, pool: Pool) -> tuple[Ints, Ints]:
    """The rows that lead one, and the one that each row is in: -1 if no leader is close to it."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(people)), -people))
    leaders, rest = np.sort(order[:MOST_TEXTS]), order[MOST_TEXTS:]
    following = np.empty(len(points), np.int64)
    following[leaders] = np.arange(len(leaders))
    nearest, cosines = closest(points[rest], points[leaders], 1, pool)
    following[rest] = np.where(cosines[:, 0] > _PARAPHRASE, nearest[:, 0], -1)
    return leaders, following


def _recognised(
    topics: list[Topic], vectors: Vectors, dismissed: Sequence[Vectors], centre: Vectors, pool: Pool
) -> list[Topic]:
    """Mark the topics that are a dismissed one again, in whatever words."""
    if not topics or not dismissed:
        return topics

    def direction(examples: Vectors) -> Vectors:
        """Scaled so that two samples of one topic have a product near 1, however small or loose they are."""
        examples = unit(examples[examples.any(axis=1)] - centre)
        count, total = len(examples), examples.sum(axis=0)
        within = (total @ total - count) / (count * (count - 1)) if count > 1 else 0.8
        return total / max(1, count) / max(0.3, float(within)) ** 0.5

    old = np.array([direction(examples) for examples in dismissed])
    nearest, products = closest(np.array([direction(vectors[topic.members]) for topic in topics]), old, 1, pool)
    return [
        replace(topic, dismissed=int(which)) if product > _SAME_AGAIN else topic
        for topic, which, product in zip(topics, nearest[:, 0], products[:, 0], strict=True)
    ]
