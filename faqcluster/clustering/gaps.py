"""Telling the groups that are gaps in the FAQs from those that are covered, and from mixtures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logit

from faqcluster.clustering.core_members import Cores
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.space import Space, sums
from faqcluster.concurrency import Pool
from faqcluster.records import NO_FAQ_ID
from faqcluster.vectors import Floats, Ints, Mask, Vectors, members, slices, unit

FEWEST_PEOPLE = 3
PARAPHRASE = 0.68
"""The cosine at which two texts ask the same."""

_LEAST_CHANCE = 0.4
_APART = 0.4
_LEAST_CONFIDENCE = 0.5
_EXTENSION_STRENGTH = 0.2
"""A message that gets a clarification today gains less than one that has no FAQ at all."""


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


@dataclass
class Gaps:
    """The points of `space` are the traffic's `rows`, and then wordings. Its topics' members are such points."""

    traffic: Traffic
    rows: Ints
    people: Floats
    faqs: Ints
    """The FAQ of each wording."""
    space: Space
    cores: Cores

    def __post_init__(self) -> None:
        self._count = len(self.rows)
        self._answered, self._first = self.traffic.answered[self.rows], self.traffic.faqs[self.rows]
        self._confidences, self._complaints = self.traffic.confidences[self.rows], self.traffic.complaints[self.rows]
        self._ids, labels, sizes = np.unique(self.faqs, return_inverse=True, return_counts=True)
        self._parts = (self.faqs != NO_FAQ_ID) / sizes[labels]
        """How much of its FAQ each wording is."""
        self._centroids = unit(sums(self.space.points[self._count :], labels, self._parts))

    def topics(self, centre: Vectors, pool: Pool) -> list[Topic]:
        """`centre` is what the encoder's vectors have in common."""
        cores, count = self.cores, self._count
        covered, chances = self._chances(pool)
        barred = cores.labels[count:][cores.inside[count:] & (self.faqs == NO_FAQ_ID)]
        chances[barred] = 0
        topics = []
        for label, core in enumerate(members(np.where(cores.inside, cores.labels, -1)[:count])):
            if chances[label] > _LEAST_CHANCE:
                topics.append(self._new(core, float(chances[label])))
            elif covered[label] > 0.5 and (faq := self._favourite(core)):
                missed = (
                    ~self._answered[core] & (self._first[core] == faq) & (self._confidences[core] > _LEAST_CONFIDENCE)
                )
                topics.append(Topic(core[missed], "extend", faq, None, _EXTENSION_STRENGTH))
        topics = [topic for topic in topics if self.people[topic.members].sum() >= FEWEST_PEOPLE]

        left = np.append(~self._answered | (self._complaints > 0), self.faqs == NO_FAQ_ID)
        left &= ~(cores.fitting & np.isin(cores.labels, barred))
        for topic in topics:
            left[topic.members] = False
        settled = cores.centres[(chances > _LEAST_CHANCE) | (covered > 0.5)]
        return topics + list(self._small_topics(left, settled, centre))

    def _chances(self, pool: Pool) -> tuple[Floats, Floats]:
        """For each group, the chance that an FAQ covers it, and the chance that it is one whole topic that has none.

        The weights are logistic regressions over groups from several public data sets, each with FAQs left out.
        """
        cores, count = self.cores, self._count
        labels, groups = cores.labels, len(cores.centres)
        core = np.flatnonzero(cores.inside[:count])

        def mean(values: Floats) -> Floats:
            return np.bincount(labels[core], values[core], groups) / np.bincount(labels[core], None, groups).clip(1)

        sizes = np.bincount(labels, self.space.weights)
        size = np.log(sizes / np.median(sizes[labels])).clip(-2, 0.3)
        kept = np.bincount(labels, cores.inside) / np.bincount(labels)
        wordings = np.bincount(labels[count:], self._parts * cores.fitting[count:], groups).clip(max=0.5)
        beside_faqs = cores.shared @ (wordings > 0.3) - cores.shared.diagonal() * (wordings > 0.3)
        # A topic can hide under wrong answers: confidence counts only near an FAQ, and only if people do not complain.
        nearness = closest(cores.centres, self._centroids, 1, pool)[1][:, 0]
        belief = (nearness / 0.25 - 1).clip(0, 1) * (1 - 3 * mean(self._complaints / self.people)).clip(0)
        confidence = mean(logit((self._confidences * belief[labels[:count]]).clip(0.02, 0.98)))
        # FAQs with few wordings cover more than the matcher is sure of.
        thinness = (len(self._ids) / max(1, len(self.faqs))) ** 0.5

        covered = expit(confidence + 3.9 * thinness + 6.2 * beside_faqs + 3.5 * wordings - 2.6)
        whole = expit(10.9 * mean(cores.loyalty) + 9.8 * beside_faqs - 7.1 * wordings + size + 2.4 * kept - 10.7)
        return covered, (1 - covered) * whole

    def _new(self, core: Ints, chance: float) -> Topic:
        """Answered members stay only if they are more like this topic than like the FAQ that answered them."""
        answered = core[self._answered[core] & (self._complaints[core] == 0) & np.isin(self._first[core], self._ids)]
        centroids = self._centroids[np.searchsorted(self._ids, self._first[answered])]
        rightly = np.vecdot(self.space.points[answered], centroids) > self.cores.fit[answered] - 0.1
        core = np.setdiff1d(core, answered[rightly])
        return Topic(core, "new", self._favourite(core), None, chance**2)

    def _favourite(self, group: Ints) -> int | None:
        """The FAQ that the matcher leans to for these messages."""
        group = group[self._first[group] > NO_FAQ_ID]
        faqs, votes = np.unique(self._first[group], return_inverse=True)
        return int(faqs[np.bincount(votes, self._confidences[group] + 1e-3).argmax()]) if len(group) else None

    def _small_topics(self, left: Mask, settled: Vectors, centre: Vectors) -> Iterator[Topic]:
        """Too small for the cut: a question that people repeat word for word, or a few paraphrases far from all."""
        for group in self._paraphrases(left, centre):
            mean = self.space.points[group].mean(axis=0)
            repeated = self.people[group].sum() - len(group) >= FEWEST_PEOPLE - 1
            enough = len(group) > FEWEST_PEOPLE or self._count < 200  # in much traffic, three meet by chance
            apart = enough and (settled @ mean).max(initial=0) < _APART
            if (repeated or apart) and mean @ mean > 0.6:  # a long chain of paraphrases can end anywhere
                faq = self._favourite(group)
                sure = np.average(self._confidences[group] * (self._first[group] == faq), weights=self.people[group])
                if sure > 0.6 and not self._answered[group].any():
                    yield Topic(group, "extend", faq, None, _EXTENSION_STRENGTH)
                else:
                    yield Topic(group, "new", faq, None, 0.6)

    def _paraphrases(self, left: Mask, centre: Vectors) -> list[Ints]:
        """Sets of `left` points that close neighbours connect, with enough people and no counter-example."""
        count, points, links = self._count, self.space.points, self.space.links
        linked = left[links.row] & left[links.col] & (links.row < links.col) & (links.row < count)
        a, b = links.row[linked], links.col[linked]
        close = np.zeros(len(a), bool)
        for part in slices(len(a), 4096):
            # The projection drops what makes a rare text rare, so the encoder's own vectors have to agree.
            x, y = (unit(self.traffic.vectors[self.rows[end[part].clip(max=count - 1)]] - centre) for end in (a, b))
            alike = (np.vecdot(x, y) > PARAPHRASE) | (b[part] >= count)
            close[part] = alike & (np.vecdot(points[a[part]], points[b[part]]) > PARAPHRASE)
        graph = sparse.coo_array((np.ones(close.sum()), (a[close], b[close])), links.shape)
        labels = connected_components(graph, directed=False)[1]
        busy = np.bincount(labels[:count], self.people * left[:count], len(labels)) >= FEWEST_PEOPLE
        busy[labels[count:]] = False
        return members(np.where(busy, np.cumsum(busy) - 1, -1)[labels])
