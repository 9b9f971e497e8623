"""The arrays that pass between layers, and the arithmetic on them that several layers share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""One row for each text. An encoder's rows have length 1, or are all zero where it cannot read the text."""

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_Float = TypeVar("_Float", np.float32, np.float64)
_BLOCK = 256
"""This many rows stay in a core's cache as floats."""


def slices(count: int, size: int) -> Iterator[slice]:
    """Consecutive slices of at most `size` rows that together cover `count` rows."""
    size = max(1, size)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def spaced(count: int, most: int) -> Ints:
    """Up to `most` evenly spaced rows out of `count`: a sample that is the same each time."""
    return np.arange(min(count, most)) * count // max(1, min(count, most))


def members(labels: Ints) -> list[Ints]:
    """The rows of each label from 0 to the largest. Rows labelled -1 are in none."""
    order = labels.argsort(kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 1)))[1:]


def unit(vectors: NDArray[_Float]) -> NDArray[_Float]:
    """A copy in which each vector along the last axis has length 1. A zero vector stays zero."""
    return vectors / np.sqrt(np.maximum(np.vecdot(vectors, vectors), 1e-12))[..., None]


def whitening(residuals: Vectors, strength: float) -> Vectors:
    """The (d, d) matrix that shrinks the directions in which `residuals` (n, d) vary.

    Their covariance is shrunk toward the identity: a `strength` of 0 changes nothing, and one near 1 whitens fully.
    """
    dimensions = residuals.shape[1]
    covariance = (residuals.T @ residuals).astype(np.float64)
    covariance = strength * covariance * dimensions / max(covariance.trace(), 1e-3)
    covariance += (1 - strength) * np.eye(dimensions)
    return np.ascontiguousarray(np.linalg.inv(np.linalg.cholesky(covariance)).T, np.float32)


def hashed_features(rows: Ints, hashes: Ints, weights: NDArray[Any], shape: tuple[int, int]) -> Floats:
    """The hashing trick: a matrix in which each feature adds its weight to its row, in the column of its hash."""
    count, dimensions = shape
    sums = np.bincount(rows * dimensions + hashes % dimensions, weights, count * dimensions)
    return np.asarray(sums, np.float64).reshape(shape)


def means(vectors: Vectors, starts: Ints) -> Vectors:
    """The mean of each run of rows. `starts` ends with the number of rows."""
    return np.divide(np.add.reduceat(vectors, starts[:-1]), np.diff(starts)[:, None], dtype=np.float32)


@dataclass(frozen=True)
class Compact:
    """A matrix in a quarter of the memory, with a scale for each row."""

    values: NDArray[np.int8]
    scales: Vectors

    @classmethod
    def of(cls, matrix: Vectors) -> "Compact":
        scales = np.maximum(np.maximum(matrix.max(1), -matrix.min(1)), 1e-12) / 127
        return cls(np.rint(matrix / scales[:, None]).astype(np.int8, order="C"), scales)

    def __add__(self, more: "Compact") -> "Compact":
        return Compact(np.r_[self.values, more.values], np.r_[self.scales, more.scales])

    def rows(self, rows: Ints) -> Vectors:
        return self.values.take(rows, axis=0) * self.scales.take(rows)[:, None]

    def products(self, rows: Ints, vectors: Vectors) -> Vectors:
        """The dot product of each vector with each of these rows, of shape (vectors, rows)."""
        found = np.empty((len(vectors), len(rows)), np.float32)
        for part in slices(len(rows), _BLOCK):
            np.matmul(vectors, self.values.take(rows[part], axis=0).astype(np.float32).T, out=found[:, part])
        return found * self.scales.take(rows)
