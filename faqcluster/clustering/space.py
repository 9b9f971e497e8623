"""The space in which texts are clustered."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from faqcluster.arrays import Floats, Ints, Vectors
from faqcluster.clustering.neighbours import neighbours
from faqcluster.clustering.pool import LocalPool, Pool


def unit(vectors: Vectors) -> Vectors:
    """Scale rows to length 1, in place. Rows of zeros stay so."""
    vectors /= np.sqrt(np.vecdot(vectors, vectors)).clip(1e-12)[:, None]
    return vectors


def sums(vectors: Vectors, labels: Ints, weights: Floats | None = None) -> Vectors:
    """The weighted sum of each label's vectors."""
    values = np.ones(len(labels), np.float32) if weights is None else weights.astype(np.float32)
    return sparse.csr_array((values, (labels, np.arange(len(labels))))) @ vectors


def prepare(texts: Sequence[str], vectors: Vectors, pool: Pool | None = None) -> Vectors:
    near = neighbours(vectors, 10, pool or LocalPool())[0]
    for _ in range(3):
        vectors = unit(vectors + vectors[near].sum(axis=1))
    return vectors
