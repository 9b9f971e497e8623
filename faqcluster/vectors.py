"""The arrays that pass between layers, and the arithmetic on them that several layers share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""One row for each text. An encoder's rows have length 1, or are all zero where it cannot read the text."""

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def slices(count: int, size: int) -> Iterator[slice]:
    size = max(1, size)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


_BLOCK = 256
"""Rows that stay in a core's cache as floats."""


def unit(vectors: Vectors) -> Vectors:
    """Rows of length 1. A zero row stays zero."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[:, None]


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
        """Of each vector with each of these rows."""
        blocks = (self.values.take(rows[part], axis=0) for part in slices(len(rows), _BLOCK))
        return np.hstack([vectors @ block.astype(np.float32).T for block in blocks]) * self.scales.take(rows)
