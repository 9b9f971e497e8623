"""Telling a person what a group of texts is about."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.arrays import Floats, Ints, Vectors
from faqcluster.text.keywords import keywords, public_words
from faqcluster.text.redaction import PLACEHOLDER


@dataclass(frozen=True, slots=True)
class Description:
    title: int
    """The row of the member that stands for the group."""
    keywords: list[str]


def describe(
    texts: Sequence[str], vectors: Vectors, groups: Sequence[Ints], weights: Floats | None = None
) -> list[Description]:
    """A title and keywords for each group of rows. No group may be empty."""
    found = keywords([[texts[row] for row in rows] for rows in groups])
    return [
        Description(int(rows[varied(vectors[rows], 1)[0]]), words) for rows, words in zip(groups, found, strict=True)
    ]


def varied(vectors: Vectors, count: int) -> Ints:
    """Up to `count` rows: the most typical first, then each time the one that best covers what is left."""
    if not len(vectors):
        return np.empty(0, np.int64)
    rows = np.arange(0, len(vectors), 1 + len(vectors) // max(1000, 2 * count))
    similarities = vectors[rows] @ vectors[rows].T
    covered = np.full(len(rows), -1, np.float32)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = np.maximum(similarities, covered).sum(axis=1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, similarities[chosen[-1]])
    return rows[chosen]
