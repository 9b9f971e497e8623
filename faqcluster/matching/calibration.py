"""How the bot's own messages differ from its wordings, and the confidence that a budget of wrong answers asks for."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from faqcluster.arrays import Floats, Mask
from faqcluster.matching.confidence import logit, sigmoid
from faqcluster.matching.ranking import Finding
from faqcluster.matching.scores import Scores

_BINS = 100
UNANSWERABLE = 0.15


@dataclass(frozen=True)
class WrongRate:
    """Wrong answers as a share of direct answers, with its 95% interval."""

    rate: float
    low: float
    high: float
    measured: bool
    """From labelled real messages. Otherwise it is an estimate."""
    labels: int
    answered: float
    """The share of messages that get a direct answer."""


@dataclass(frozen=True)
class Calibration:
    unanswerable: float = UNANSWERABLE
    """The share of messages that no FAQ answers."""
    spread: tuple[float, ...] = (0.0,) * _BINS
    """How many messages had each level of confidence."""

    def to_dict(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Calibration":
        return cls(**{name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()})

    def confidences(self, scores: Scores) -> Floats:
        chances = sigmoid(scores.log_odds + (-logit(self.unanswerable), 0))
        first = chances[:, :1] * chances[:, 1:]
        return np.concatenate([first, np.minimum((chances[:, :1] - first) * scores.runners_up, first)], axis=1)


@lru_cache(64)
def threshold(calibration: Calibration, max_wrong: float) -> float:
    levels = (np.arange(_BINS)[::-1] + 0.5) / _BINS
    mass = np.array(calibration.spread)[::-1] + 50 * levels**3 / (levels**3).sum()
    within = np.cumsum(mass * (1 - levels)) <= 0.9 * max_wrong * np.cumsum(mass)
    return max(0.5, 1 - within.sum() / _BINS)


def spread(confidences: Floats) -> tuple[float, ...]:
    return tuple(np.histogram(confidences, _BINS, (0, 1))[0].astype(float).tolist())


def calibrate(traffic: Scores, labelled: Scores, right: Mask, previous: Calibration) -> Calibration:
    both = Scores.joined([traffic, labelled])
    both = both.take(both.findings <= Finding.EXACT)
    share = previous.unanswerable
    for _ in range(100):
        share = (sigmoid(logit(share) - both.log_odds[:, 0]).sum() + 30 * previous.unanswerable) / (len(both) + 30)
    share = float(np.clip(share, 0.02, 0.9))
    return Calibration(share, spread(Calibration(share).confidences(both)[:, 0]))


def wrong_rate(calibration: Calibration, max_wrong: float) -> WrongRate:
    return WrongRate(max_wrong, 0.0, min(1.0, 2 * max_wrong), False, 0, 0.0)
