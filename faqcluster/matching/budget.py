"""The least confidence at which answers keep to a budget of wrong ones, and the rate that results."""

from dataclasses import dataclass

import numpy as np

from faqcluster.matching.confidence import sigmoid
from faqcluster.vectors import Floats

Counts = tuple[float, ...]
"""Messages at each level of confidence, from the highest down."""

_FLOORS = np.append(sigmoid(np.linspace(7, -3, 101)), 0)
_WRONG_CHANCES = 1 - np.convolve(np.r_[1, _FLOORS], [0.5, 0.5], "valid")
NO_COUNTS: Counts = (0.0,) * len(_FLOORS)

_USUAL_SPREAD = np.exp(-0.5 * ((np.arange(len(_FLOORS)) - 68) / 12) ** 2)
_PRIOR_MESSAGES = 30
STAND_INS = 200
"""As how many real messages the held-out wordings count, at most."""
_PRIOR_LABELS = 30
_CAUTION = 0.5
_LABELS_TO_MEASURE = 20
_ESTIMATE_DOUBT = 3.0
"""An estimate's interval, as a factor either way: unlabelled traffic can hide near twins of the FAQs."""


def counted(confidences: Floats, weights: Floats | None = None) -> Counts:
    counts = np.bincount(np.searchsorted(-_FLOORS, -confidences), weights, len(_FLOORS))
    return tuple(counts.astype(float).round(2).tolist())


@dataclass(frozen=True)
class WrongRate:
    """Wrong answers as a share of direct answers, with an interval, which is a 95% one where it is measured."""

    rate: float
    low: float
    high: float
    measured: bool
    """From labelled real messages. Otherwise it is an estimate."""
    labels: int
    """The labelled messages that get a direct answer."""
    answered: float
    """The share of messages that get a direct answer."""


def spend(max_wrong: float, spread: Floats, exact: float, labelled: Counts, wrong: Counts) -> tuple[float, WrongRate]:
    """The least confidence that is answered, and the rate of wrong answers there."""
    messages = spread + _PRIOR_MESSAGES * _USUAL_SPREAD / _USUAL_SPREAD.sum()
    expected = np.cumsum(messages * _WRONG_CHANCES) / np.cumsum(messages)
    labels, mistakes = np.cumsum(labelled), np.cumsum(wrong)
    rates = (mistakes + _CAUTION * (labels > 0) + _PRIOR_LABELS * expected) / (labels + _PRIOR_LABELS)
    # With few labels the lowest level that happens to pass is a lucky one, so the model must nearly agree.
    rates = np.maximum(rates, expected * (1 - labels / (labels + 20 * _PRIOR_LABELS)))
    # However much budget is left, an answer must be more likely right than wrong, unless the owner asks for less.
    allowed = np.flatnonzero((rates <= max_wrong) & (min(0.5, 1 - 2 * max_wrong) <= _FLOORS + 1e-9))
    level = allowed[-1] if len(allowed) else 0
    least = float(_FLOORS[level]) if len(allowed) else 1.0

    inexact = (1 - exact) * float(messages[: level + 1].sum() / messages.sum())
    count, answered = round(labels[level]), exact + inexact
    if count >= _LABELS_TO_MEASURE:
        rate = float(mistakes[level]) / count
        return least, WrongRate(rate, *_wilson(rate, count), True, count, answered)
    rate = float(rates[level]) * inexact / answered
    return least, WrongRate(rate, rate / _ESTIMATE_DOUBT, min(1.0, rate * _ESTIMATE_DOUBT), False, count, answered)


def _wilson(rate: float, count: int) -> tuple[float, float]:
    extra = 1.96**2 / count
    centre, reach = rate + extra / 2, (extra * rate * (1 - rate) + extra**2 / 4) ** 0.5
    return max(0.0, min(rate, (centre - reach) / (1 + extra))), min(1.0, max(rate, (centre + reach) / (1 + extra)))
