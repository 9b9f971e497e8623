"""Placing a bot's traffic and its FAQs' wordings in one space, and building Ward's tree over both."""

from dataclasses import dataclass

import numpy as np

from faqcluster.clustering.judging import Coverage, Traffic, coverage
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.similarity import Centres
from faqcluster.clustering.space import Space, common, project, smooth
from faqcluster.clustering.ward import ward_linkage
from faqcluster.concurrency import Pool
from faqcluster.matching.examples import Wordings
from faqcluster.records import NO_FAQ_ID, Progress
from faqcluster.vectors import Floats, Ints, Vectors, members, spaced, whitening

MOST_TEXTS = 150_000
"""Past this many distinct texts, Ward runs on this many micro-clusters."""
WHITENING = 0.35

_MOST_WORDINGS = 30_000
_FOLLOWING_COSINE = 0.68
"""A text joins the micro-cluster of a leader that is this close."""


@dataclass(frozen=True)
class Placed:
    """The traffic and the wordings in one space. Its points are the `leaders`, and then the wordings."""

    traffic: Traffic
    wordings: Wordings
    space: Space
    linkage: Floats
    leaders: Ints
    """The rows of the texts that have a point of their own."""
    points: Ints
    """The point that stands for each text, or -1."""
    common: Vectors
    """What all the vectors share, which `Centres.directions` takes out."""
    pool: Pool

    def of_texts(self, labels: Ints) -> Ints:
        """Each text's label, given each point's."""
        return np.append(labels, -1)[self.points]

    def coverage(self, labels: Ints, count: int) -> Coverage:
        """Judge the `count` groups that these labels make of the points. A point labelled -1 is in none."""
        own = np.flatnonzero(self.wordings.faqs != NO_FAQ_ID)
        wordings, wording_labels = self.wordings.take(own), labels[len(self.leaders) + own]
        return coverage(self.traffic, count, self.of_texts(labels), wordings, wording_labels, self.common, self.pool)


def place(traffic: Traffic, rows: Ints, wordings: Wordings, pool: Pool, progress: Progress) -> Placed:
    """Wordings are clustered with these rows of the traffic: where they land shows which topics are covered."""
    progress("Placing messages among the FAQs", 0, None)
    wordings = _known_texts(wordings, traffic.vectors.shape[1])
    vectors = np.vstack([traffic.vectors[rows], wordings.vectors])
    texts = [*(traffic.texts[row] for row in rows.tolist()), *wordings.texts]
    faqs = np.append(np.where(traffic.answered, traffic.faqs, NO_FAQ_ID)[rows], wordings.faqs)
    projected, shared = project(texts, vectors, _style(vectors, faqs)), common(vectors)
    del vectors

    leaders, following = _micro_clusters(projected[: len(rows)], traffic.people[rows], pool)
    people = np.bincount(following + 1, traffic.people[rows])[1:]
    weights = np.append(np.sqrt(people.clip(1, 100)), np.ones(len(wordings)))
    space = smooth(np.vstack([projected[leaders], projected[len(rows) :]]), weights, pool)
    del projected
    points = np.full(len(traffic.texts), -1)
    points[rows] = following

    progress("Building Ward's tree", 0, None)
    linkage = ward_linkage(space.smoothed, weights, pool=pool)
    return Placed(traffic, wordings, space, linkage, rows[leaders], points, shared, pool)


def _known_texts(wordings: Wordings, dimensions: int) -> Wordings:
    """Each FAQ's key and up to a few dozen wordings, as more would outweigh the traffic, and the counter-examples."""
    rows = np.flatnonzero(wordings.vectors.any(axis=1))
    faqs, labels = np.unique(wordings.faqs[rows], return_inverse=True)
    most = np.where(faqs == NO_FAQ_ID, _MOST_WORDINGS // 3, np.clip(_MOST_WORDINGS // max(1, len(faqs)), 2, 30))
    kept = [rows[some[spaced(len(some), limit)]] for some, limit in zip(members(labels), most, strict=True)]
    parts = [wordings.take(np.concatenate([rows[:0], *kept])), *filter(None, [wordings.keys])]
    vectors = np.vstack([part.vectors.reshape(-1, dimensions) for part in parts])
    texts = [text for part in parts for text in part.texts]
    return Wordings(texts, vectors, np.concatenate([part.faqs for part in parts]))


def _style(vectors: Vectors, faqs: Ints) -> Vectors | None:
    """The whitening that shrinks the directions in which one FAQ's texts differ, as they are style and not topic."""
    rows = np.flatnonzero(faqs > NO_FAQ_ID)
    rows = rows[spaced(len(rows), _MOST_WORDINGS)]
    ids, labels = np.unique(faqs[rows], return_inverse=True)
    if not (freedom := len(rows) - len(ids)):
        return None
    residuals = vectors[rows] - Centres.of(vectors[rows], labels).means[labels]
    return whitening(residuals, WHITENING * freedom / (freedom + 100))


def _micro_clusters(points: Vectors, people: Floats, pool: Pool) -> tuple[Ints, Ints]:
    """The rows that lead one, and the one that each row is in: -1 if no leader is close to it."""
    order = np.lexsort((np.random.default_rng(0).permutation(len(people)), -people))
    leaders, rest = np.sort(order[:MOST_TEXTS]), order[MOST_TEXTS:]
    following = np.empty(len(points), np.int64)
    following[leaders] = np.arange(len(leaders))
    nearest, cosines = closest(points[rest], points[leaders], 1, pool)
    following[rest] = np.where(cosines[:, 0] > _FOLLOWING_COSINE, nearest[:, 0], -1)
    return leaders, following
