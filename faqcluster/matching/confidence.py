"""From evidence to the chance that each candidate is right, and to the least chance at which the bot answers.

A small network gives each candidate a logit, and a softmax weighs them against "none of them". Its weights are priors
from replays of many bots, which `python -m benchmarks.priors` fits. A `Calibration` corrects them for one bot.
"""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from faqcluster.matching.ranking import FOR_CANDIDATE, FOR_MESSAGE, Evidence
from faqcluster.matching.traffic import FOR_FAQ
from faqcluster.vectors import Floats, Vectors

_LEADS = 4
OF_FAQ = ("log examples", "log wordings", *FOR_FAQ)
OF_BOT = ("log FAQs", "log learnt", "log traffic", "bias")
FEATURES = (
    *FOR_CANDIDATE,
    *(f"lead in {name}" for name in FOR_CANDIDATE[:_LEADS]),
    "log score",
    *OF_FAQ,
    *FOR_MESSAGE,
    "log words",
    *OF_BOT,
)
IMPOSSIBLE = -30.0
"""The logit of an empty place in a shortlist."""

_RISK_WITHOUT_TRAFFIC, _MOST_RISK = 1.9, 4.5
"""The odds that one answer is wrong, as multiples of the budget's odds: before there is traffic, and at most."""
_FEW_ERRORS = 0.18
"""Wrong answers to this share of the budget, counted among all messages, are allowed however few the answers are.

On hard traffic the bot would otherwise fall silent, and be wrong no less often in the few answers that remain.
"""
_MESSAGES_TO_TRUST_TRAFFIC = 50


def features(evidence: Evidence, of_groups: Vectors, words: list[int], of_bot: Vectors) -> Vectors:
    """The `FEATURES` of each candidate, of shape (messages, shortlist, features).

    `of_groups` (groups + 1, OF_FAQ) and `of_bot` (OF_BOT,) hold those that do not depend on the message.
    """
    found, leading = evidence.for_candidate, evidence.for_candidate[..., :_LEADS]
    ordered = np.sort(leading, axis=1)
    best, second = ordered[:, -1:], ordered[:, -2:-1]
    blocks = (
        found,
        leading - np.where(leading == best, second, best),
        np.log(np.maximum(found[..., :1], 0) + 0.03),
        of_groups[evidence.groups],
        evidence.for_message[:, None],
        np.log1p(np.minimum(words, 40))[:, None, None],
        of_bot,
    )
    table, start = np.empty((*evidence.groups.shape, len(FEATURES)), np.float32), 0
    for block in blocks:
        table[..., start : (start := start + block.shape[-1])] = block
    return table


@dataclass(frozen=True)
class Prior:
    """A linear model, plus one layer of tanh units for the features' interactions."""

    inputs: Vectors
    """Of shape (features, 1 + units). The first column is the linear model."""
    outputs: Vectors

    def logits(self, features: Vectors) -> Vectors:
        sums = (features.reshape(-1, len(self.inputs)) @ self.inputs).reshape(*features.shape[:-1], len(self.inputs.T))
        return sums[..., 0] + np.tanh(sums[..., 1:]) @ self.outputs


@cache
def priors() -> dict[str, Prior]:
    """The model for a bot with `faqs` alone, for one with `traffic`, and for the plain `centroid`."""
    found = {}
    for bot, weights in json.loads(files(__package__).joinpath("priors.json").read_text()).items():
        unused = [0] * (1 + len(weights["outputs"]))
        inputs = np.array([weights.get(name, unused) for name in FEATURES], np.float32)
        found[bot] = Prior(inputs, np.array(weights["outputs"], np.float32))
    return found


def chances(logits: Floats) -> Floats:
    """A softmax over the last axis, beside "none of them", whose logit is zero."""
    odds = np.exp(np.minimum(logits, -IMPOSSIBLE))
    return odds / (1 + odds.sum(-1, keepdims=True))


@dataclass(frozen=True)
class Calibration:
    """What a bot's own examples and traffic add to the priors. It stays valid when the FAQs or the budget change."""

    offset: float = 0.0
    """What is added to every logit."""
    messages: int = 0
    risks: tuple[float, ...] = ()
    """Evenly spaced quantiles of the chance that the first candidate is wrong, among those recent messages.

    They are for an offset at the cautious end of what the examples allow, but in the order of `levels`.
    """
    levels: tuple[float, ...] = ()
    """The confidence at each of these quantiles, falling."""


@lru_cache(maxsize=8)
def threshold(calibration: Calibration, max_wrong: float) -> float:
    """The lowest confidence at which the answers to recent traffic, taken together, are expected to keep the budget."""
    levels, odds = np.array(calibration.levels), max_wrong / (1 - max_wrong)
    counts = np.arange(1, len(levels) + 1)
    within = np.cumsum(calibration.risks) <= max_wrong * counts
    few = np.cumsum(1 - levels) <= _FEW_ERRORS * max_wrong * len(levels)
    lowest = levels[within | few].min(initial=1 - max_wrong)  # An answer that keeps the budget by itself is given.
    trust = calibration.messages / (calibration.messages + _MESSAGES_TO_TRUST_TRAFFIC)
    return float(trust * max(lowest, 1 / (1 + _MOST_RISK * odds)) + (1 - trust) / (1 + _RISK_WITHOUT_TRAFFIC * odds))
