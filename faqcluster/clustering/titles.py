"""A title, keywords and varied examples, which tell a person what a group of texts is about."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.text.keywords import is_filler, keywords, public_words
from faqcluster.text.redaction import PLACEHOLDER
from faqcluster.vectors import Floats, Ints, Vectors, spaced, unit

_SAMPLE = 500
_PERSONAL = re.compile(r"\d(?:\W?\d){3}|@|://|\bmy name(?: is|'s)|\b(?:mr|mrs|ms|dr)\b", re.IGNORECASE)
_QUESTION = re.compile(r"[?？؟]\s*$|^(?:how|what|when|where|which|who|why|can|could|do|does|is|are)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Description:
    title: int
    """The row of the member that stands for the group."""
    keywords: list[str]


def describe(
    texts: Sequence[str], vectors: Vectors, groups: Sequence[Ints], weights: Floats | None = None
) -> list[Description]:
    """A title and keywords for each group of rows. No group may be empty."""
    weights = np.ones(len(texts)) if weights is None else weights
    found = keywords([[texts[row] for row in rows[spaced(len(rows), _SAMPLE)]] for rows in groups])
    return [
        Description(_title(texts, vectors, rows, weights), words) for rows, words in zip(groups, found, strict=True)
    ]


def _title(texts: Sequence[str], vectors: Vectors, rows: Ints, weights: Floats) -> int:
    """A typical member that is short, reads as a question, and says nothing about whoever sent it."""
    own = vectors[rows]
    typical = own @ unit(weights[None, rows].astype(np.float32) @ own)[0]
    best = np.argsort(-typical, kind="stable")[:_SAMPLE]
    rows, typical = rows[best], typical[best]
    tokens = [public_words(texts[row]) for row in rows]
    uses = Counter(word for words in tokens for word in set(words))

    def flaws(row: int, words: list[str]) -> float:
        text = texts[row]
        # A word that nobody else in the group used may be a name or a place.
        rare = sum(uses[word] == 1 and not is_filler(word) for word in words) if weights[row] < 3 else 0
        length = 0.012 * min(40, max(0, len(words) - 9)) + 0.05 * max(0, 4 - len(words))
        statement = not _QUESTION.search(text)
        return bool(PLACEHOLDER.search(text) or _PERSONAL.search(text)) + 0.1 * min(rare, 4) + length + 0.04 * statement

    scores = typical + 0.03 * np.log(weights[rows].clip(1, 30)) - [*map(flaws, rows.tolist(), tokens)]
    return int(rows[scores.argmax()])


def varied(vectors: Vectors, count: int) -> Ints:
    """Up to `count` rows: the most typical first, then each time the one that best covers what is left."""
    if not len(vectors):
        return np.empty(0, np.int64)
    rows = spaced(len(vectors), max(_SAMPLE, count))
    similarities = vectors[rows] @ vectors[rows].T
    covered = np.full(len(rows), -1, np.float32)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        gains = np.maximum(similarities, covered).sum(axis=1)
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, similarities[chosen[-1]])
    return rows[chosen]
