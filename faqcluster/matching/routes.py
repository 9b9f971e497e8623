"""What the matcher makes of messages, before and after the budget is applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from faqcluster.vectors import Floats, Ints, Mask

CANDIDATES = 3


class Finding(IntEnum):
    """What was noticed about a message, besides its similarity to the FAQs."""

    NOTHING = 0
    REREAD = 1
    """A passage of the message, or its mended spelling, matched better than the message."""
    OPPOSITE = 2
    OTHER_CODE = 3
    NEAR_MISS = 4
    IN_ANSWER = 5
    """It has a rare word of an FAQ's answer."""
    MARKED_WRONG = 6
    EXACT = 7
    """From here on, the logits play no part in the outcome."""
    SHARED_WORDING = 8
    COUNTER_EXAMPLE = 9
    NO_FAQS = 10
    UNREADABLE = 11
    BLANK = 12


@dataclass(frozen=True, slots=True)
class Scores:
    """One row for each message."""

    faqs: Ints
    """The ids of its shortlist, best first, filled up with `PADDING`."""
    logits: Floats
    """The log-odds of each of them against "none of them", before calibration."""
    findings: Ints

    def __len__(self) -> int:
        return len(self.faqs)

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls(*map(np.concatenate, zip(*((each.faqs, each.logits, each.findings) for each in parts), strict=True)))

    def take(self, rows: Ints | Mask) -> "Scores":
        return Scores(self.faqs[rows], self.logits[rows], self.findings[rows])


@dataclass(frozen=True, slots=True)
class Routes:
    """One row for each message."""

    outcomes: list[str]
    """Each is answer, clarify or handoff."""
    faqs: Ints
    """Three candidates, best first, filled up with `PADDING`. A clarification has only those that it offers."""
    confidences: Floats
    """The chance that each candidate is the right FAQ."""
    reasons: list[str]

    def __len__(self) -> int:
        return len(self.outcomes)
