"""How well groups agree with labels, and how firmly each text sits in its group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from sklearn import metrics

from faqcluster.vectors import Floats, Ints, Vectors


@dataclass(frozen=True, slots=True)
class Agreement:
    """Scores of a clustering against known labels. Each is 1 when the groups are exactly the labels."""

    homogeneity: float
    """How far each group holds texts of only one label."""
    completeness: float
    """How far the texts of each label lie in only one group."""
    v_measure: float
    ari: float
    """The adjusted Rand index: 0 for groups made by chance."""
    nmi: float
    """Mutual information normalised by the arithmetic mean, which makes it equal to the V-measure."""
    accuracy: float
    """The share of texts in the right group, when groups and labels are paired one to one as well as can be."""


def agreement(labels: Sequence[str], groups: Ints) -> Agreement:
    """Score groups against labels. Texts without a group (-1) count as one more group, which is never right."""
    truth = np.unique(np.array(labels, dtype=object), return_inverse=True)[1]
    homogeneity, completeness, v_measure = metrics.homogeneity_completeness_v_measure(truth, groups)
    counts = metrics.cluster.contingency_matrix(truth, groups)[:, np.unique(groups) >= 0]
    return Agreement(
        homogeneity=float(homogeneity),
        completeness=float(completeness),
        v_measure=float(v_measure),
        ari=float(metrics.adjusted_rand_score(truth, groups)),
        nmi=float(v_measure),
        accuracy=float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(groups)),
    )


def memberships(vectors: Vectors, groups: Ints, most: int = 3) -> tuple[Ints, Floats]:
    """For each text the `most` groups with the nearest centres, and its share in each. Groups are numbered from 0.

    Shares fall off with the squared distance. They are scaled so that a text with the median lead over its second
    group has nine times the share in its first: they rank texts from clear to doubtful, and are no probabilities.
    """
    sizes = np.bincount(groups)
    means = sparse.csr_array((1 / sizes[groups], (groups, np.arange(len(groups)))), dtype=np.float32) @ vectors
    nearest, distances = [], []
    for block in np.array_split(vectors, 1 + len(vectors) // 2000):
        squares = metrics.euclidean_distances(block, means, squared=True)
        nearest.append(np.argsort(squares, axis=1, kind="stable")[:, :most].copy())
        distances.append(np.take_along_axis(squares, nearest[-1], axis=1))
    squared = np.vstack(distances).astype(np.float64)
    lead = np.median(np.ptp(squared[:, :2], axis=1))
    return np.vstack(nearest), softmax(-np.log(9) * squared / max(lead, 1e-9), axis=1)
