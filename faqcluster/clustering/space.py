"""The space in which texts are clustered: meaning and wording in a few dimensions, smoothed over neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from faqcluster.clustering.neighbours import closest, neighbours
from faqcluster.concurrency import Pool
from faqcluster.text.keywords import public_words
from faqcluster.vectors import Floats, Ints, Vectors, slices, spaced, unit

_DIMENSIONS = 96
_LSI_DIMENSIONS = 100
_LSI_WEIGHT = 0.45
_NEIGHBOURS = 15
_SMOOTHINGS = 4
_FITTED_ROWS = 20_000


@dataclass(frozen=True, slots=True)
class Space:
    """Texts as unit points, with the graph of their nearest neighbours."""

    points: Vectors
    smoothed: Vectors
    """Each point drawn toward its neighbours, which opens gaps between topics. Ward runs on these."""
    links: sparse.coo_array
    """The symmetric (n, n) neighbour graph, whose values say how close two neighbours are."""
    weights: Floats

    def refined(self, labels: Ints, pool: Pool) -> Ints:
        """Move each point to the group with the nearest centre, which Ward cannot. No group is emptied."""
        blend = unit(self.points + self.smoothed)
        for _ in range(3):
            moved = closest(blend, unit(sums(blend, labels, self.weights)), 1, pool)[0][:, 0]
            while not (filled := np.bincount(moved, minlength=labels.max() + 1) > 0).all():
                moved = np.where(filled[labels], moved, labels)
            labels = moved
        return labels


def sums(vectors: Vectors, labels: Ints, weights: Floats | None = None) -> Vectors:
    """The weighted sum of the vectors of each label, from 0 to the largest."""
    values = np.ones(len(labels), np.float32) if weights is None else weights.astype(np.float32)
    shape = labels.max(initial=-1) + 1, len(labels)
    return sparse.csc_array((values, labels, np.arange(len(labels) + 1)), shape) @ vectors


def common(vectors: Vectors) -> Vectors:
    """What nine in ten of the vectors share, and so tells no topic from another.

    Unlike the mean, it leaves a topic alone that fills most of a day's traffic. It fades out for a handful of texts.
    """
    direction = unit(vectors.mean(axis=0, keepdims=True))[0]
    return direction * max(0.0, float(np.quantile(vectors @ direction, 0.1))) * len(vectors) / (len(vectors) + 50)


def project(texts: Sequence[str], vectors: Vectors, whitening: Vectors | None = None) -> Vectors:
    """Unit points that join the encoder's vectors, whitened by a (d, d) matrix if given, with the texts' words."""
    centre, lexical = common(vectors), _LSI_WEIGHT * _lexical(texts)

    def joined(rows: Ints | slice) -> Vectors:
        meaning = vectors[rows] - centre
        return np.hstack([unit(meaning if whitening is None else meaning @ whitening), lexical[rows]])

    axes = _main_axes(joined(spaced(len(vectors), _FITTED_ROWS)), _DIMENSIONS)
    return np.vstack([unit(joined(part) @ axes) for part in slices(len(vectors), 4096)])


def neighbour_count(points: int) -> int:
    """How many neighbours each point is linked to. Few points have fewer, as their topics are small."""
    return min(_NEIGHBOURS, 2 + points // 40)


def smooth(points: Vectors, weights: Floats, pool: Pool) -> Space:
    """Link each of the unit `points` (n, d) to its nearest neighbours, and draw it toward them."""
    near, squares = neighbours(points, neighbour_count(len(points)), pool)
    count = near.shape[1]
    strengths = (1 - squares / 2).clip(0.01) / (1 + np.arange(count, dtype=np.float32) / 3)
    links = sparse.csr_array((strengths.ravel(), near.ravel(), np.arange(len(near) + 1) * count), (len(near),) * 2)
    links = (links + links.T) / 2
    smoothed, inertia = points, (0.7 * weights[:, None]).astype(np.float32)
    for _ in range(_SMOOTHINGS):
        smoothed = unit(links @ smoothed + inertia * smoothed)
    return Space(points, smoothed, links.tocoo(), weights)


def _lexical(texts: Sequence[str]) -> Vectors:
    """LSI of TF-IDF: product names and jargon, which a general model blurs."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    tfidf = TfidfVectorizer(analyzer=public_words, min_df=2, sublinear_tf=True, dtype=np.float32)
    try:
        weighted = tfidf.fit_transform(texts)
    except ValueError:  # no two texts share a word
        return np.zeros((len(texts), 0), np.float32)
    reduced = unit(weighted @ _main_axes(weighted[spaced(len(texts), _FITTED_ROWS)], _LSI_DIMENSIONS))
    return unit(reduced - common(reduced) * reduced.any(axis=1, keepdims=True))


def _main_axes(rows: Vectors | sparse.csr_matrix, count: int) -> Vectors:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(rows, min(count, *rows.shape), n_oversamples=30, n_iter=3, random_state=0)[2].T
