"""Groups at the grain of the owner's FAQs, each pared down to the members that clearly belong to it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from faqcluster.clustering.grouping import count_like_faqs
from faqcluster.clustering.neighbours import closest
from faqcluster.clustering.space import Space, sums
from faqcluster.clustering.ward import cut
from faqcluster.concurrency import Pool
from faqcluster.vectors import Floats, Ints, Mask, Vectors, unit

# Cosines and weights in the prepared space, set on public data sets together; benchmarks/proposals.py measures them.
_FINER = 1.55
"""The cut errs on the fine side: a topic in two parts can be rejoined, and costs an admin less than a mixture."""
_STEP = 1.5
_SAME_TOPIC = 0.92
_LINK_WEIGHT = 0.9
_LEAST_FIT = 0.43
_LEAST_LEAD = 0.03
_LOYALTY_LEAD = 0.16


@dataclass(frozen=True, slots=True)
class Cores:
    labels: Ints
    """Each point's group."""
    fitting: Mask
    """The point is near its group's centre."""
    inside: Mask
    """It is also clearly nearer to that than to any other."""
    fit: Floats
    """Its cosine to the rest of its group."""
    loyalty: Floats
    """The share of its neighbours that are in its group."""
    centres: Vectors
    shared: sparse.csr_array
    """For each group, the share of its links that go to each group."""


def find_cores(space: Space, linkage: Floats, faqs: Ints, granularity: int, pool: Pool) -> Cores:
    count = count_like_faqs(space.points, linkage, faqs) * _FINER * _STEP ** max(-30, min(granularity, 30))
    labels = space.refined(cut(linkage, max(1, round(min(count, len(faqs) / 2)))), pool)
    labels = _rejoined(space, labels, _SAME_TOPIC + 0.07 * granularity, pool)

    totals = sums(space.points, labels, space.weights)
    centres = unit(totals)
    fit = np.vecdot(space.points, unit(totals[labels] - space.points)).astype(np.float64)
    nearest, cosines = closest(space.points, centres, 2, pool)
    lead = fit - np.where(nearest[:, 0] == labels, cosines[:, 1], cosines[:, 0]).clip(0)
    links, repeats = space.links, space.weights - 1  # a text that many asked is its own neighbour
    kept = np.bincount(links.row, links.data * (labels[links.row] == labels[links.col]), len(labels))
    loyalty = (kept + repeats) / (np.bincount(links.row, links.data, len(labels)) + repeats).clip(1e-9)

    fitting = fit > _LEAST_FIT
    inside = fitting & (lead + _LOYALTY_LEAD * (loyalty - 0.8) > _LEAST_LEAD)
    return Cores(labels, fitting, inside, fit, loyalty, centres, _shared(space.links, labels))


def _shared(links: sparse.coo_array, labels: Ints) -> sparse.csr_array:
    rows, count = labels[links.row], labels.max() + 1
    shares = links.data / np.bincount(rows, links.data)[rows]
    return sparse.csr_array((shares, (rows, labels[links.col])), (count, count))


def _rejoined(space: Space, labels: Ints, same_topic: float, pool: Pool) -> Ints:
    """Ward splits a busy topic for its size alone. Rejoin groups that point the same way and share neighbours."""
    while labels.max() > 0:
        groups = np.arange(labels.max() + 1)
        centres = unit(sums(space.points, labels, space.weights))
        nearest, cosines = closest(centres, centres, 2, pool)
        column = (nearest[:, 0] == groups).astype(int)
        others = nearest[groups, column]
        shares = _shared(space.links, labels)
        shared = np.maximum(shares[groups, others], shares[others, groups])
        # The centre of a few texts is noisy, which lowers its cosine to anything (Spearman's attenuation).
        sizes = np.bincount(labels)
        reliability = sizes / (sizes + 0.55)
        cosine = cosines[groups, column] / np.sqrt(reliability * reliability[others])
        alike = cosine + _LINK_WEIGHT * (shared.clip(max=0.2) - 0.1) > same_topic
        joining = alike & alike[others] & (others[others] == groups)
        if not joining.any():
            break
        labels = np.unique(np.where(joining, np.minimum(groups, others), groups), return_inverse=True)[1][labels]
    return labels
