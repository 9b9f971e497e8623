"""What the matcher makes of messages, before and after the budget is applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faqcluster.arrays import Floats, Ints, Mask
from faqcluster.matching.ranking import CANDIDATES


@dataclass(frozen=True, slots=True)
class Scores:
    """One row for each message."""

    faqs: Ints
    """Three candidates, best first, padded with `NO_FAQ`."""
    log_odds: Floats
    """That an FAQ answers it, were half of all messages unanswerable; and that the first candidate is that FAQ."""
    runners_up: Floats
    """The chances of the second and third candidates, given that another FAQ than the first answers it."""
    findings: Ints

    def __len__(self) -> int:
        return len(self.faqs)

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        none = cls(np.zeros((0, CANDIDATES), np.int64), np.zeros((0, 2)), np.zeros((0, 2)), np.zeros(0, np.int64))
        return cls(*(np.concatenate([getattr(part, name) for part in [none, *parts]]) for name in cls.__slots__))

    def take(self, rows: Ints | Mask | Sequence[int] | slice) -> "Scores":
        chosen = rows if isinstance(rows, np.ndarray | slice) else list(rows)
        return Scores(self.faqs[chosen], self.log_odds[chosen], self.runners_up[chosen], self.findings[chosen])


@dataclass(frozen=True, slots=True)
class Routes:
    """One row for each message."""

    outcomes: list[str]
    """ "answer", "clarify" or "handoff"."""
    faqs: Ints
    """Three candidates, best first, padded with `NO_FAQ`."""
    confidences: Floats
    """The chance that each candidate is the right FAQ."""
    reasons: list[str]

    def __len__(self) -> int:
        return len(self.outcomes)
