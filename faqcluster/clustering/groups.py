"""From Ward's tree to topics: cut it finely, join the parts of one topic, and pare each group down to its core."""

from dataclasses import dataclass

import numpy as np

from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.similarity import RELATED, Centres
from faqcluster.clustering.space import Space, sums
from faqcluster.concurrency import Pool
from faqcluster.vectors import Floats, Ints, Mask, Vectors, unit

LEAST_FIT = 0.43
"""A core member has at least this cosine to the rest of its group."""
LEAST_LEAD = 0.09
"""Its cosine to its own group is also this much above that to any other."""
_USUAL_PURITY, _PURITY_WEIGHT = 0.8, 0.16


@dataclass(frozen=True, slots=True)
class Groups:
    labels: Ints
    """Each point's group."""
    core: Mask
    """Whether each point clearly belongs to its group."""
    features: dict[str, Floats]
    """How compact and how isolated each group is."""


def joined(centres: Centres, common: Vectors | None, same_topic: float, pool: Pool) -> Ints:
    """A label for each set, after joining those that are one topic, the most similar first.

    Ward prefers groups of equal size, so it cuts a busy topic into parts. This rule ignores size. Without `common`
    the similarity is the plain mean cosine between two sets, which makes this average linkage.
    """
    labels = np.arange(len(centres.counts))
    active = labels.copy()
    while len(active) > 1:
        unions = centres.joined(labels)
        directions = unions.means if common is None else unions.directions(common)
        others, similarities = _nearest_other(directions[active], pool)
        places, close = np.arange(len(active)), similarities > same_topic
        mutual = close & (others[others] == places)
        if not mutual.any():
            break
        targets = np.arange(labels.max() + 1)
        targets[active[mutual]] = active[np.minimum(places, others)[mutual]]
        renumbered = np.unique(targets, return_inverse=True)[1]
        labels, active = renumbered[labels], np.unique(renumbered[active[close]])
    return labels


def pared(space: Space, labels: Ints, pool: Pool) -> Groups:
    """Find the core of each group of points, and measure the group."""
    totals, sizes = sums(space.points, labels, space.weights), np.bincount(labels)
    centres = unit(totals)
    fit = np.vecdot(space.points, unit(totals[labels] - space.points))
    nearest, cosines = closest(space.points, centres, 2, pool)
    lead = fit - np.where(nearest[:, 0] == labels, cosines[:, 1], cosines[:, 0]).clip(0)

    purity = inner_links(space, labels)
    core = (fit > LEAST_FIT) & (lead + _PURITY_WEIGHT * (purity - _USUAL_PURITY) > LEAST_LEAD)

    smoothed = sums(space.smoothed, labels, 1 / sizes[labels])
    features = {
        "inner links": np.bincount(labels, purity) / sizes,
        "fit": np.bincount(labels, fit) / sizes,
        "smoothed cohesion": np.vecdot(smoothed, smoothed),
    }
    return Groups(labels, core, features)


def inner_links(space: Space, labels: Ints) -> Floats:
    """The share of each point's links that stay in its group. A text that many people sent is linked to itself."""
    links, repeats = space.links, space.weights - 1
    inside = links.data * (labels[links.row] == labels[links.col])
    kept, degrees = (np.bincount(links.row, each, len(labels)) + repeats for each in (inside, links.data))
    return kept / degrees.clip(1e-9)


def beside_larger_gap(space: Space, labels: Ints, covered: Floats, sizes: Floats, pool: Pool) -> Floats:
    """How close each group is to a larger one that has no FAQ, of which it may be only a part."""
    smoothed = Centres.of(space.smoothed, labels).means
    nearest, cosines = closest(smoothed, smoothed, 6, pool)
    return ((cosines - RELATED).clip(0) * (1 - covered[nearest]) * (sizes[nearest] > sizes[:, None])).max(axis=1)


def _nearest_other(vectors: Vectors, pool: Pool) -> tuple[Ints, Floats]:
    """For each row, the other row with the largest dot product, and that product."""
    rows = np.arange(len(vectors))
    nearest, products = closest(vectors, vectors, 2, pool)
    column = (nearest[:, 0] == rows).astype(int)
    return nearest[rows, column], products[rows, column]
