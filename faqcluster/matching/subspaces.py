"""The third step: how much of a message lies in the directions that an FAQ's own wordings span.

Unlike the regression, this does not depend on what other FAQs there are, so it also tells when none of them fits.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from faqcluster.vectors import Compact, Ints, Vectors, slices

_DIRECTIONS = 16
_DAMPING = 0.5
_SAMPLE = 256
_BLOCK = 8
"""Messages whose directions stay in a core's cache."""


@dataclass(frozen=True)
class Subspaces:
    directions: Compact
    """Row 0 is zero, and pads the groups that have few."""
    rows: Ints
    """The directions of each group."""

    @classmethod
    def fit(cls, whitened: Vectors, starts: Ints) -> "Subspaces":
        directions = [np.zeros((1, whitened.shape[1]), np.float32)]
        for start, end in pairwise(starts):
            wordings = whitened[start : end : 1 + (end - start) // _SAMPLE]
            strengths, mixes = np.linalg.eigh(wordings @ wordings.T)
            directions.append((mixes / np.sqrt(strengths + _DAMPING)).T[-_DIRECTIONS:] @ wordings)
        used = np.arange(_DIRECTIONS) < np.array([len(each) for each in directions[1:]])[:, None]
        return cls(Compact.of(np.concatenate(directions)), used.cumsum().reshape(used.shape) * used)

    def __add__(self, more: "Subspaces") -> "Subspaces":
        moved = (more.rows + len(self.directions.scales)) * (more.rows > 0)
        return Subspaces(self.directions + more.directions, np.r_[self.rows, moved])

    def shares(self, whitened: Vectors, groups: Ints) -> Vectors:
        """From 0 to 1, for each message and each of its groups."""
        if len(groups) > _BLOCK:
            return np.vstack([self.shares(whitened[block], groups[block]) for block in slices(len(groups), _BLOCK)])
        rows = self.rows.take(groups, axis=0).reshape(len(groups), -1)
        directions = self.directions.values.take(rows, axis=0).astype(np.float32)
        lengths = (directions @ whitened[:, :, None])[:, :, 0] * self.directions.scales.take(rows)
        lengths = lengths.reshape(*groups.shape, -1)
        return np.vecdot(lengths, lengths)
