"""What the matcher makes of messages, before and after the budget is applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from faqcluster.matching.wordings import PADDING
from faqcluster.vectors import Floats, Ints, Mask, Vectors

CANDIDATES = 3


class Finding(IntEnum):
    """What was noticed about a message, besides its similarity to the FAQs."""

    NOTHING = 0
    REREAD = 1
    """A passage of the message, or its mended spelling, matched better than the message."""
    EXACT = 2
    SHARED_WORDING = 3
    OPPOSITE = 4
    OTHER_CODE = 5
    OTHER_SUBJECT = 6
    """It has most of a wording's words, but not its meaning."""
    COUNTER_EXAMPLE = 7
    NO_FAQS = 8
    UNREADABLE = 9
    BLANK = 10


@dataclass(frozen=True, slots=True)
class Scores:
    """One row for each message."""

    faqs: Ints
    """Three candidates, best first, padded with `PADDING`."""
    evidence: Floats
    """The scores of the first candidate, of its best rival, which may be a counter-example, and of the other two."""
    findings: Ints

    def __len__(self) -> int:
        return len(self.faqs)

    @classmethod
    def unmatched(cls, count: int) -> "Scores":
        return cls(np.full((count, CANDIDATES), PADDING), np.zeros((count, 4)), np.full(count, Finding.NO_FAQS))

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        columns = zip(*((each.faqs, each.evidence, each.findings) for each in [cls.unmatched(0), *parts]), strict=True)
        return cls(*map(np.concatenate, columns))

    def take(self, rows: Ints | Mask | Sequence[int] | slice) -> "Scores":
        chosen = rows if isinstance(rows, np.ndarray | slice) else list(rows)
        return Scores(self.faqs[chosen], self.evidence[chosen], self.findings[chosen])

    def put(self, rows: list[int], others: "Scores") -> None:
        self.faqs[rows], self.evidence[rows], self.findings[rows] = others.faqs, others.evidence, others.findings


@dataclass(frozen=True, slots=True)
class Scored:
    """Messages with their scores."""

    texts: Sequence[str]
    vectors: Vectors
    scores: Scores

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, more: "Scored") -> "Scored":
        vectors = np.r_[self.vectors, more.vectors]
        return Scored([*self.texts, *more.texts], vectors, Scores.joined([self.scores, more.scores]))

    def take(self, rows: Ints | Mask | Sequence[int] | slice) -> "Scored":
        chosen = np.arange(len(self))[rows]
        return Scored([self.texts[row] for row in chosen.tolist()], self.vectors[chosen], self.scores.take(chosen))


@dataclass(frozen=True, slots=True)
class Routes:
    """One row for each message."""

    outcomes: list[str]
    """ "answer", "clarify" or "handoff"."""
    faqs: Ints
    """Three candidates, best first, padded with `PADDING`."""
    confidences: Floats
    """The chance that each candidate is the right FAQ."""
    reasons: list[str]

    def __len__(self) -> int:
        return len(self.outcomes)
