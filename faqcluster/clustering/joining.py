"""The chance that two groups are one topic, and joining the groups that surely are.

Ward prefers groups of equal size, so it cuts a busy topic into parts. The groups that have an FAQ show how broad and
how busy this bot's topics are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from faqcluster.clustering import weights
from faqcluster.clustering.judging import Coverage, Features, chances
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.placing import Placed
from faqcluster.clustering.similarity import RELATED, Centres
from faqcluster.vectors import Floats, Ints

_NEIGHBOURS = 10
"""A group is compared with this many others."""
_USUAL_COHESION, _USUAL_SIZE = 0.45, 30
"""What a topic is taken to be like until the traffic shows it: the mean cosine of its texts, and their number."""
_REWORDING_COHESIONS = 0.65, 0.75
"""Between these, a group turns from a topic into rewordings of one sentence, whose neighbours say the same."""
_REWORDING_ALLOWANCE = 0.3
"""Rewordings are no mixtures, so two such groups are joined at a chance that is this much lower."""


@dataclass(frozen=True, slots=True)
class Scale:
    """What this bot's topics are like."""

    cohesion: float
    size: float
    """The number of texts in the topic of a random text."""
    evidence: float
    """From 0 to 1: how far the size is measured, and not assumed."""
    uncovered: float
    """The share of texts whose topic has no FAQ."""

    @classmethod
    def of(cls, placed: Placed, judged: Coverage) -> "Scale":
        counts = judged.centres.counts
        faqs = np.unique(np.append(-1, np.where(judged.chances > 0.5, judged.faqs, -1)), return_inverse=True)[1][1:]
        topics = judged.centres.joined(faqs)
        sizes, cohesions = topics.counts[1:], topics.cohesion(placed.common)[1:]
        cohesion = np.average(np.append(cohesions, _USUAL_COHESION), weights=np.append(sizes.clip(max=20), 40))
        size = np.average(np.append(sizes, _USUAL_SIZE), weights=np.append(sizes, _USUAL_SIZE))
        uncovered = np.average(np.append(1 - judged.chances, 1), weights=np.append(counts, 5))
        return cls(float(cohesion), float(size), float(sizes.sum() / (sizes.sum() + 100)), float(uncovered))


@dataclass(frozen=True, slots=True)
class Partition:
    """Groups of points, and pairs of neighbouring groups, each pair once."""

    labels: Ints
    scale: Scale
    one: Ints
    other: Ints
    features: Features
    same: Floats
    """Each pair's chance of being one topic, provided that neither group is a mixture."""

    def twins(self, values: Floats, ranks: Ints | None = None) -> tuple[Ints, Floats]:
        """Each group's neighbour with the highest product of its value and their chance of being one topic.

        Also returns that product. With `ranks`, only neighbours of a higher rank count.
        """
        own, others = np.append(self.one, self.other), np.append(self.other, self.one)
        products = np.tile(self.same, 2) * values[others] * (1 if ranks is None else ranks[others] > ranks[own])
        order = np.argsort(-products, kind="stable")
        groups, firsts = np.unique(own[order], return_index=True)
        twins, highest = np.arange(len(values)), np.zeros(len(values))
        twins[groups], highest[groups] = others[order[firsts]], products[order[firsts]]
        return twins, highest


@dataclass(frozen=True, slots=True)
class _Profiles:
    """What is known of each group."""

    texts: Centres
    smoothed: Centres
    people: Floats
    covered: Floats
    rewordings: Floats
    """The share of its texts that Ward had put with small rewordings of the same sentence."""

    def joined(self, unions: Ints) -> "_Profiles":
        smoothed, people = self.smoothed.joined(unions), np.bincount(unions, self.people).astype(float)
        shares = self.smoothed.counts / smoothed.counts[unions]
        covered, rewordings = (
            np.bincount(unions, each * shares).astype(float) for each in (self.covered, self.rewordings)
        )
        return _Profiles(self.texts.joined(unions), smoothed, people, covered, rewordings)


def joinings(placed: Placed, labels: Ints, least: float, granularity: int = 0) -> Iterator[Partition]:
    """The groups at the start, and after each round that joins mutual best pairs with a chance above `least`.

    Each step of `granularity` up takes 1 from the log-odds of every pair.
    """
    judged = placed.coverage(labels, labels.max() + 1)
    rewordings = np.interp(judged.centres.cohesion(placed.common), _REWORDING_COHESIONS, (0, 1))
    smoothed = Centres.of(placed.space.smoothed, labels)
    profiles = _Profiles(judged.centres, smoothed, judged.people, judged.chances, rewordings)
    scale = Scale.of(placed, judged)
    while True:
        yield (groups := _paired(placed, labels, profiles, scale, granularity))
        twins = groups.twins(np.ones(labels.max() + 1))[0]
        sure = groups.same > least - _REWORDING_ALLOWANCE * groups.features["both rewordings"]
        mutual = sure & (twins[groups.one] == groups.other) & (twins[groups.other] == groups.one)
        if not mutual.any():
            return
        targets = np.arange(len(twins))
        targets[groups.other[mutual]] = groups.one[mutual]
        unions = np.unique(targets, return_inverse=True)[1]
        labels, profiles = unions[labels], profiles.joined(unions)


def _paired(placed: Placed, labels: Ints, profiles: _Profiles, scale: Scale, granularity: int) -> Partition:
    texts, smoothed, covered = profiles.texts, profiles.smoothed.means, profiles.covered
    count, directions = len(covered), texts.directions(placed.common)
    near = closest(smoothed, smoothed, min(_NEIGHBOURS + 1, count), placed.pool)[0]
    rows, columns = np.nonzero(near != np.arange(count)[:, None])
    similarities = np.column_stack([np.vecdot(directions, directions[column]) for column in near.T])[rows, columns]
    crowding = np.bincount(rows, similarities.clip(0), count) / _NEIGHBOURS
    ends, once = np.unique(np.sort([rows, near[rows, columns]], axis=0), axis=1, return_index=True)

    cohesion, repeats = texts.cohesion(placed.common), np.log((profiles.people + 2) / (texts.counts + 2)).clip(0, 1)
    rewordings = profiles.rewordings[ends].min(axis=0)
    features = {
        "similarity": similarities[once],
        "smoothed cosine": np.vecdot(smoothed[ends[0]], smoothed[ends[1]]),
        "crowding": crowding[ends].mean(axis=0) * (1 - rewordings),
        "tighter": cohesion[ends].max(axis=0),
        "both rewordings": rewordings,
        "both repeated": repeats[ends].min(axis=0),
        "one covered": np.ptp(covered[ends], axis=0),
        # The fewer topics lack an FAQ, the less likely it is that two of them are neighbours.
        "both rare gaps": -np.log(scale.uncovered) * (1 - covered[ends]).prod(axis=0),
        "topics' cohesion": np.full(len(once), scale.cohesion),
        "larger than topics": np.log(texts.counts[ends].sum(axis=0).clip(scale.size) / scale.size) * scale.evidence,
    }
    same = chances(weights.SAME, features, placed.traffic, -granularity)
    # Tightness speaks for one topic only between related groups. Any two sets of rewordings are tight.
    same *= 1 - rewordings * (features["similarity"] < RELATED)
    return Partition(labels, scale, ends[0], ends[1], features, same)
