"""Splitting any texts into groups: the engine of `cluster`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.arrays import Floats, Ints, Vectors
from faqcluster.clustering.space import prepare
from faqcluster.clustering.tree import cut
from faqcluster.clustering.ward import ward_linkage
from faqcluster.errors import InvalidInput

METHODS = ("ward", "kmeans")


@dataclass(frozen=True, slots=True)
class Curves:
    """How good the groups are for each number of them that was tried."""

    ks: list[int]
    elbow: list[float]
    """The sum of squared distances to the groups' centres."""
    silhouette: list[float]
    compactness: list[float]
    """The mean distance of a text to its group's centre."""
    separation: list[float]
    """The mean distance of a centre to the nearest other."""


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
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    if method not in METHODS:
        raise InvalidInput(f"There is no method '{method}'. Use one of: {', '.join(METHODS)}.")
    space = vectors if plain else prepare(texts, vectors)
    linkage = ward_linkage(space)
    ks = sorted({int(x) for x in np.geomspace(2, max(2, len(space) // 5), 8)})
    curves = Curves(ks, [], [], [], [])
    for count in ks:
        labels = cut(linkage, count)
        centres = np.array([space[labels == i].mean(axis=0) for i in range(count)])
        gaps = np.linalg.norm(space - centres[labels], axis=1)
        curves.elbow.append(float((gaps**2).sum()))
        curves.compactness.append(float(gaps.mean()))
        curves.silhouette.append(float(silhouette_score(space, labels, sample_size=2000, random_state=0)))
        curves.separation.append(float(np.mean([np.sort(np.linalg.norm(centres - c, axis=1))[1] for c in centres])))
    k = k or ks[int(np.argmax(curves.silhouette))]
    if method == "kmeans":
        return Grouping(KMeans(k, random_state=0).fit_predict(space).astype(np.int64), k, space, None, curves)
    return Grouping(cut(linkage, k), k, space, linkage, curves)
