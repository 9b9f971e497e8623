"""The second step: kernel ridge regression over the wordings near the nearest centroid.

The exact regression is cubic in the number of wordings. So neighbouring FAQs form the core of a neighbourhood, which
also holds the nearest wordings of their rivals, and each neighbourhood is solved alone. A small list is one
neighbourhood.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.matching.spelling import Spelling
from faqcluster.vectors import Compact, Ints, Mask, Vectors, unit

_SHARPNESS = 2.25
_SPELLING_WEIGHT = 0.55
_RIDGE = 0.2


def _kernel(cosines: Vectors) -> Vectors:
    """Zero for unrelated texts, so that a message far from every wording scores nothing."""
    return np.expm1(_SHARPNESS * cosines) * np.float32(np.exp(-_SHARPNESS))


@dataclass(frozen=True)
class Neighbourhood:
    rows: Ints
    """Its wordings, in order of their groups."""
    groups: Ints
    starts: Ints
    """Where each group starts in `rows`."""
    weights: Vectors
    """What the kernel of each wording adds to the score of each group."""
    spelling: Compact
    """What each dimension of the spelling adds to it."""

    @classmethod
    def fit(
        cls, rows: Ints, groups: Ints, vectors: Compact, texts: Sequence[str], spelling: Spelling
    ) -> "Neighbourhood":
        """`groups` and `texts` have one item for each of `rows`."""
        members, starts = np.unique(groups, return_index=True)
        meanings, spellings = unit(vectors.rows(rows)), spelling.encode(texts)
        kernel = _kernel(meanings @ meanings.T) + _SPELLING_WEIGHT * (spellings @ spellings.T)
        kernel[np.diag_indices(len(rows))] += _RIDGE
        targets = (groups[:, None] == members).astype(np.float32)
        weights = np.linalg.solve(kernel, targets)
        return cls(rows, members, starts, weights, Compact.of(_SPELLING_WEIGHT * spellings.T @ weights))

    def score(self, centred: Vectors, spellings: Vectors, vectors: Compact) -> Vectors:
        used = np.flatnonzero(spellings.any(0))  # a few in a hundred, for one message
        by_spelling = spellings.take(used, axis=1) @ self.spelling.rows(used)
        return _kernel(vectors.products(self.rows, centred)) @ self.weights + by_spelling

    def inheritance(self, hidden: Mask) -> Vectors:
        """How the scores of hidden groups pass to the others, as if their wordings had not been fitted.

        Without it, a wording that two scopes share would score a half in each. It is the regression's solution when a
        hidden group's target is left free.
        """
        coupling = np.add.reduceat(self.weights, self.starts)[hidden]
        return np.linalg.solve(coupling[:, hidden], -coupling).astype(np.float32)
