"""The second step: kernel ridge regression over the examples near the nearest centroid, and each FAQ's own subspace.

The exact regression is cubic in the number of examples. So neighbouring FAQs form the core of a neighbourhood, which
also holds the nearest examples of their rivals, and each neighbourhood is solved alone. A small bot is one
neighbourhood. Each example has a ridge of its own, which is larger the less it is trusted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.vectors import Compact, Ints, Mask, Vectors, slices

NO_FAQ_TARGET, NO_TARGET = 2**40, 2**41
"""In place of a group: for a text that no FAQ answers, and for one that only speaks against an FAQ."""

_SHARPNESS = 2.25
_SCALE = np.float32(np.exp(-_SHARPNESS))
_SPELLING_WEIGHT = 0.6
_RIDGE = 0.15
_DIRECTIONS = 16
_DAMPING = 0.5
_SUBSPACE_SAMPLE = 256
_BLOCK = 8
"""The directions for this many messages stay in a core's cache."""


def _kernel(cosines: Vectors) -> Vectors:
    """Zero for unrelated texts, so that a message far from every example scores nothing."""
    return (np.exp(_SHARPNESS * cosines) - 1) * _SCALE  # expm1 takes twice as long


@dataclass(frozen=True)
class Neighbourhood:
    """One regression. It has an output for each of its groups, and a last one for "no FAQ"."""

    rows: Ints
    """Its examples: those of each group in turn, and then those that belong to no FAQ."""
    groups: Ints
    starts: Ints
    """Where each group starts in `rows`."""
    discounts: Vectors
    """For each example of a group, the factor on its cosine when the nearest one is sought."""
    weights: Vectors
    """What the kernel of each example adds to each output, of shape (rows, groups + 1)."""
    spelling: Compact
    """What each dimension of the spelling adds to each output."""
    foreign_weights: Vectors | None
    """With a multilingual encoder, the `weights` of a regression on meaning alone, for messages in other languages."""

    @classmethod
    def fit(
        cls, rows: Ints, targets: Ints, trust: Vectors, meanings: Vectors, spellings: Vectors, multilingual: bool
    ) -> "Neighbourhood":
        """The arrays have one row for each example, in rising order of `targets`."""
        has_group = targets < NO_FAQ_TARGET
        groups, starts = np.unique(targets[has_group], return_index=True)
        outputs = (targets[:, None] == np.r_[groups, NO_FAQ_TARGET]).astype(np.float32)
        kernel = _kernel(meanings @ meanings.T)
        kernel[np.diag_indices(len(rows))] += _RIDGE / trust
        foreign_weights = np.linalg.solve(kernel, outputs) if multilingual else None
        weights = np.linalg.solve(kernel + _SPELLING_WEIGHT * (spellings @ spellings.T), outputs)
        by_spelling = Compact.of(_SPELLING_WEIGHT * (spellings.T @ weights))
        discounts = (np.minimum(trust[has_group], 1) ** 0.1).astype("f")
        return cls(rows, groups, starts, discounts, weights, by_spelling, foreign_weights)

    def by_meaning(self, cosines: Vectors, *, alone: bool = False) -> Vectors:
        """The part of the outputs that comes from `cosines` (messages, rows), or the outputs by meaning `alone`."""
        return _kernel(cosines) @ (self.foreign_weights if alone and self.foreign_weights is not None else self.weights)

    def by_spelling(self, spellings: Vectors) -> Vectors:
        used = np.nonzero(spellings.any(0))[0]  # For one message, these are a few in a hundred.
        return spellings.take(used, axis=1) @ self.spelling.rows(used)

    def nearest(self, cosines: Vectors) -> Vectors:
        """The cosine to the nearest example of each group, of shape (messages, groups)."""
        return np.maximum.reduceat(cosines[:, : len(self.discounts)] * self.discounts, self.starts, axis=1)

    def inheritance(self, hidden: Ints) -> Vectors:
        """How the outputs of the hidden groups pass to the others, as if their examples had not been fitted.

        Without it, a wording that two scopes share would score a half in each. It is the regression's solution when a
        hidden group's target is left free.
        """
        coupling = np.add.reduceat(self.weights[: len(self.discounts)], self.starts)[hidden]
        return np.linalg.solve(coupling[:, hidden], -coupling).astype(np.float32)


@dataclass(frozen=True)
class Subspaces:
    """The directions that each FAQ's own examples span.

    Unlike the regression, they do not depend on what other FAQs there are, so they also tell when none of them fits.
    """

    directions: Compact
    """Row 0 is zero, and pads the groups that have few."""
    rows: Ints
    """The directions of each group."""

    @classmethod
    def empty(cls, width: int) -> "Subspaces":
        return cls(Compact.of(np.zeros((1, width), np.float32)), np.zeros((0, _DIRECTIONS), np.int64))

    def updated(self, groups: Ints | Mask, examples: Sequence[Vectors], count: int) -> "Subspaces":
        """With `count` groups, of which these have new examples: whitened, and scaled by the root of their trust."""
        directions = []
        for vectors in (each[:: 1 + len(each) // _SUBSPACE_SAMPLE] for each in examples):
            strengths, mixes = np.linalg.eigh(vectors @ vectors.T)
            directions.append((mixes / np.sqrt(strengths + _DAMPING)).T[-_DIRECTIONS:] @ vectors)
        used = np.arange(_DIRECTIONS) < np.array([len(each) for each in directions])[:, None]
        rows = np.pad(self.rows, ((0, count - len(self.rows)), (0, 0)))
        rows[groups] = (len(self.directions.scales) - 1 + used.cumsum().reshape(used.shape)) * used
        return Subspaces(self.directions + Compact.of(np.concatenate(directions)), rows)

    def shares(self, whitened: Vectors, groups: Ints) -> Vectors:
        """How much of each message lies in the subspace of each of its `groups` (messages, candidates), from 0 to 1."""
        if len(groups) > _BLOCK:
            return np.vstack([self.shares(whitened[block], groups[block]) for block in slices(len(groups), _BLOCK)])
        rows = self.rows.take(groups, axis=0).reshape(len(groups), -1)
        directions = self.directions.values.take(rows, axis=0).astype(np.float32)
        lengths = (directions @ whitened[:, :, None])[:, :, 0] * self.directions.scales.take(rows)
        lengths = lengths.reshape(*groups.shape, -1)
        return np.vecdot(lengths, lengths)
