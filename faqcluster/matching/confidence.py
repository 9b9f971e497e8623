"""From evidence to the chance that each candidate is right, and to the least chance at which the bot answers.

A small network gives each candidate a logit, and a softmax weighs them against "none of them". Its weights are priors
from replays of many bots, which `python -m benchmarks.priors` fits. A `Calibration` corrects them for one bot.
"""

import json
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from faqcluster.matching.examples import Kind, is_learnt
from faqcluster.matching.index import Index
from faqcluster.matching.ranking import FOR_CANDIDATE, FOR_MESSAGE, Evidence, Ranker
from faqcluster.matching.rescoring import NO_FAQ_TARGET
from faqcluster.matching.traffic import FOR_FAQ, log_shares
from faqcluster.vectors import Floats, Vectors

_LEADS = 4
OF_FAQ = ("log examples", "log wordings", "share of learnt", *FOR_FAQ)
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

_MOST_EXAMPLES, _LARGEST_BOT = 50, (150, 1500, 3000)
"""The priors know FAQs and bots of these sizes, and say nothing about larger ones."""

_RISK_WITHOUT_TRAFFIC, _MOST_RISK, _MOST_RISK_OVER_BUDGET = 1.9, 6.0, 4.2
"""The odds that one answer is wrong, as multiples of the budget's odds.

They hold before there is traffic, at most, and at most where only `_FEW_ERRORS` allows the answer.
"""
_FEW_ERRORS = 0.23
"""Wrong answers to this share of the budget, counted among all messages, are allowed however few the answers are.

On hard traffic the bot would otherwise fall silent, and be wrong no less often in the few answers that remain.
"""
_LABELS_TO_HALVE_THE_ALLOWANCE = 200
"""A bot that an admin teaches is in less danger of falling silent."""
_MESSAGES_TO_TRUST_TRAFFIC = 50


def of_faqs(index: Index, ranker: Ranker) -> Vectors:
    """The values of `OF_FAQ` for each group, and a last row of zeros for `PADDING`."""
    own, count = np.flatnonzero((index.targets < NO_FAQ_TARGET) & (index.trust > 0)), len(index.faqs)
    wordings = np.bincount(index.targets[own], index.kinds[own] == Kind.WORDING, count)
    learnt = np.bincount(index.targets[own], is_learnt(index.kinds[own]) * index.trust[own], count)
    known = np.log(np.c_[ranker.sizes, wordings].clip(1, _MOST_EXAMPLES))
    return np.pad(np.c_[known, log_shares(learnt, 0.5), ranker.traffic.of_faqs(index.centroids)], ((0, 1), (0, 0)))


def of_bot(index: Index) -> Vectors:
    """The values of `OF_BOT`."""
    sizes = index.live.sum(), index.learnt_count, len(index.traffic.scales)
    return np.r_[np.log1p(np.minimum(sizes, _LARGEST_BOT)), 1].astype("f")


def features(evidence: Evidence, for_groups: Vectors, words: list[int], for_bot: Vectors) -> Vectors:
    """The `FEATURES` of each candidate, of shape (messages, shortlist, features).

    `for_groups` and `for_bot`, from `of_faqs` and `of_bot`, hold those that do not depend on the message.
    """
    found, leading = evidence.for_candidate, evidence.for_candidate[..., :_LEADS]
    ordered = np.sort(leading, axis=1)
    best, second = ordered[:, -1:], ordered[:, -2:-1]
    blocks = (
        found,
        leading - np.where(leading == best, second, best),
        np.log(np.maximum(found[..., :1], 0) + 0.03),
        for_groups[evidence.groups],
        evidence.for_message[:, None],
        np.log1p(np.minimum(words, 40))[:, None, None],
        for_bot,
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
    labels: int = 0
    """How many examples admins have given."""


@lru_cache(maxsize=8)
def threshold(calibration: Calibration, max_wrong: float) -> float:
    """The lowest confidence at which the answers to recent traffic, taken together, are expected to keep the budget."""
    levels = np.array(calibration.levels)
    within = np.cumsum(calibration.risks) <= max_wrong * np.arange(1, len(levels) + 1)
    allowance = _FEW_ERRORS * max_wrong / (1 + calibration.labels / _LABELS_TO_HALVE_THE_ALLOWANCE)
    few = np.cumsum(1 - levels) <= allowance * len(levels)

    def at_risk(multiple: float) -> float:
        return 1 / (1 + multiple * max_wrong / (1 - max_wrong))

    lowest = min(
        max(levels[within].min(initial=1 - max_wrong), at_risk(_MOST_RISK)),  # One that keeps it by itself is given.
        max(levels[few].min(initial=1), at_risk(_MOST_RISK_OVER_BUDGET)),
    )
    trust = calibration.messages / (calibration.messages + _MESSAGES_TO_TRUST_TRAFFIC)
    return float(trust * lowest + (1 - trust) * at_risk(_RISK_WITHOUT_TRAFFIC))
