"""Splitting any texts into groups and choosing how many: the engine of `cluster`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.clustering.space import project, smooth, sums
from faqcluster.clustering.ward import cut, first_equals, ward_linkage
from faqcluster.concurrency import LocalPool
from faqcluster.errors import InvalidInput
from faqcluster.vectors import Floats, Ints, Vectors, spaced, unit

METHODS = ("ward", "kmeans")

_MOST_GROUPS = 3000
_SAMPLE = 3000
_NEARLY = 0.99


@dataclass(frozen=True, slots=True)
class Curves:
    """How good the groups are for each cut of Ward's tree that was tried. Past 3,000 texts they are from a sample."""

    ks: list[int]
    elbow: list[float]
    """The sum of squared distances to the groups' centres."""
    silhouette: list[float]
    """The mean silhouette, computed on squared distances."""
    compactness: list[float]
    """The mean distance of a text to its group's centre."""
    separation: list[float]
    """The mean distance of a centre to the nearest other."""

    def best(self) -> int:
        """The fewest groups whose silhouette is nearly the highest.

        The silhouette creeps up as topics split into phrasings, so each tenfold number of groups costs it a tenth.
        """
        scores = np.array(self.silhouette) * np.array(self.ks, float) ** -0.05
        return self.ks[(scores >= _NEARLY * scores.max()).argmax()] if scores.max(initial=0) > 0 else 1


@dataclass(frozen=True, slots=True)
class Grouping:
    """The groups of a list of texts, with what is needed to plot and explain them."""

    labels: Ints
    """Each text's group, the largest first; -1 where the encoder could not read the text."""
    k: int
    vectors: Vectors
    """The space in which the groups were made, a row for each text."""
    linkage: Floats | None
    """Ward's tree over the texts whose label is not -1, in their order. None for k-means."""
    curves: Curves


def group(
    texts: Sequence[str], vectors: Vectors, k: int | None = None, method: str = "ward", plain: bool = False
) -> Grouping:
    """Split texts into `k` groups, or as many as the silhouette suggests. Equal vectors are never parted.

    `plain` is the textbook method on the vectors as they are. Otherwise it runs in the prepared space, and then each
    text moves to the nearest centre.
    """
    if method not in METHODS:
        raise InvalidInput(f"There is no method '{method}'. Use one of: {', '.join(METHODS)}.")
    rows = np.flatnonzero(vectors.any(axis=1))
    if not len(rows):
        raise InvalidInput("The encoder can read none of these texts. Check the text column, or try another encoder.")
    if k is not None and not 1 <= k <= len(rows):
        raise InvalidInput(f"k must be from 1 to {len(rows)}, the number of texts that the encoder can read.")

    pool = LocalPool()
    points = clustered = vectors[rows].astype(np.float32, copy=False)
    firsts, copies = np.unique(first_equals(points), return_inverse=True)
    if not plain:
        projected = project([texts[row] for row in rows[firsts]], points[firsts])
        space = smooth(projected, np.sqrt(np.bincount(copies)), pool)
        points, clustered = space.points[copies], space.smoothed[copies]
    linkage = ward_linkage(clustered, pool=pool)
    tried = curves(points, linkage, [k] if k else [])
    k = min(k or tried.best(), len(firsts))

    found = cut(linkage, k) if method == "ward" else _k_means(clustered, k)
    if not plain:
        found = space.refined(np.unique(found[firsts], return_inverse=True)[1], pool)[copies]
        points = unit(points + clustered)
    labels, placed = np.full(len(vectors), -1), np.zeros((len(vectors), points.shape[1]), np.float32)
    labels[rows], placed[rows] = (-np.bincount(found)).argsort(kind="stable").argsort()[found], points
    return Grouping(labels, int(labels.max()) + 1, placed, linkage if method == "ward" else None, tried)


def _k_means(points: Vectors, k: int) -> Ints:
    from sklearn.cluster import KMeans

    starts = 10 if len(points) * k < 10**6 else 1
    return KMeans(k, n_init=starts, random_state=0).fit_predict(points).astype(np.int64)


def curves(points: Vectors, linkage: Floats, also: Sequence[int] = ()) -> Curves:
    """Measure cuts from 2 groups up to a third of the points, about a tenth apart, and `also`."""
    steps = np.round(2 * 1.12 ** np.arange(70)).astype(int)
    usual = steps[steps <= np.clip(len(points) // 3, 2, _MOST_GROUPS)].tolist()
    found = Curves(sorted(k for k in {*usual, *also} if 2 <= k < len(points) and k <= _MOST_GROUPS), [], [], [], [])
    rows, lengths = spaced(len(points), _SAMPLE), np.vecdot(points, points)
    sample, index = points[rows], np.arange(len(rows))
    for k in found.ks:
        labels = cut(linkage, k)
        sizes, own = np.bincount(labels), labels[rows]
        centres = sums(points, labels, 1 / sizes[labels])
        squares = np.vecdot(centres, centres)
        spreads = (np.bincount(labels, lengths) / sizes - squares).clip(0)
        gaps = (lengths[rows, None] + squares - 2 * sample @ centres.T).clip(0)
        found.elbow.append(float(sizes @ spreads))
        found.compactness.append(float(np.sqrt(gaps[index, own]).mean()))

        gaps += spreads.astype(np.float32)  # now the mean squared distance to each group's members
        inside = gaps[index, own] * sizes[own] / (sizes[own] - 1).clip(1)
        gaps[index, own] = np.inf
        outside = gaps.min(axis=1)
        scores = (outside - inside) / np.maximum(outside, inside).clip(1e-6) * (sizes[own] > 1)
        found.silhouette.append(float(scores.mean()))

        apart = squares[:, None] + squares - 2 * centres @ centres.T
        np.fill_diagonal(apart, np.inf)
        found.separation.append(float(np.sqrt(apart.min(axis=1).clip(0)).mean()))
    return found
