"""Splitting any texts into groups: the engine of `cluster`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.clustering.counts import Curves, curves
from faqcluster.clustering.space import project, smooth, unit
from faqcluster.clustering.tree import cut
from faqcluster.clustering.ward import first_equals, ward_linkage
from faqcluster.concurrency import LocalPool
from faqcluster.errors import InvalidInput
from faqcluster.vectors import Floats, Ints, Vectors

METHODS = ("ward", "kmeans")


@dataclass(frozen=True, slots=True)
class Grouping:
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
