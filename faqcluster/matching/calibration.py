"""How a bot's own messages differ from its wordings, learnt from traffic and from labels."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from faqcluster.arrays import Floats, Mask
from faqcluster.matching.budget import NO_COUNTS, Counts, counted
from faqcluster.matching.confidence import Confidence, logistic, logit, sigmoid
from faqcluster.matching.scores import Finding, Scores

_LEAST_ODDS, _MOST_ODDS = -2.2, 3.9
_PRIOR_ANSWERABLE = 0.8
_PRIOR_MESSAGES = 20

# Low scores are first blamed on missing FAQs, which is the safe reading: only a clear shortfall means other wording.
_SHORTFALL_IGNORED = 0.06
_SHORTFALL_GAIN = 1.7
_LEAST_LIKENESS = 0.6

_ODD_TRAFFIC = (0.03, 0.08)
"""Traffic with less than the first share of answerable messages is ignored, and from the second on fully believed."""
_SETTLED_MESSAGES = 200
_ODDS_STEP, _LIKENESS_STEP = 1.0, 0.1

_LABEL_FIRMNESS = np.array([1.0, 4.0])
_HOPELESS = -2.0


@dataclass(frozen=True)
class Calibration:
    """It refers to no FAQ and no budget, so it stays valid when they change."""

    unanswerable: float = 0.15
    """The share of messages that no FAQ answers."""
    odds: float = 2.2
    """The log-odds that a message on the FAQs' subject is answerable, before its scores are seen."""
    likeness: float = 1.0
    """How answerable messages score, next to held-out wordings. Real users often write unlike the owner."""
    correction: tuple[float, float] = (0.0, 1.0)
    """The offset and slope that labels put on the log-odds of being right."""
    messages: int = 0
    exact: float = 0.0
    """The share of them that are themselves wordings, and so say nothing about the others."""
    spread: Counts = NO_COUNTS
    """The other messages, by level of confidence."""
    labelled: Counts = NO_COUNTS
    wrong: Counts = NO_COUNTS
    """The labelled messages whose first candidate is wrong."""
    labels: int = 0

    def to_dict(self) -> dict[str, Any]:
        return {name: list(value) if isinstance(value, tuple) else value for name, value in asdict(self).items()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Calibration":
        values: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in stored.items()
        }
        return cls(**values)


def chances(model: Confidence, calibration: Calibration, scores: Scores) -> tuple[Floats, Floats]:
    """That the first candidate is right, and that another FAQ is, for messages with no special finding."""
    answerable, first = sigmoid(np.add(model.log_odds(scores.evidence, calibration.likeness), (calibration.odds, 0))).T
    answerable = answerable * model.on_subject(scores.evidence, calibration.likeness)
    right = answerable * first
    other = answerable * (1 - first)
    if not calibration.labels:
        return right, other
    offset, slope = calibration.correction
    corrected = sigmoid(offset + slope * logit(right))
    return corrected, other * (1 - corrected) / (1 - right + 1e-9)


def calibrate(model: Confidence, traffic: Scores, labelled: Scores, right: Mask, previous: Calibration) -> Calibration:
    if len(labelled) > len(traffic):
        traffic = Scores.joined([traffic, labelled])
    # Equal scores mean one text, which counts once however many senders it has.
    _, firsts = np.unique(traffic.evidence.round(4), axis=0, return_index=True)
    traffic = traffic.take(np.union1d(firsts, np.flatnonzero(traffic.findings > Finding.REREAD)))
    calibration = replace(previous, correction=(0.0, 1.0), labelled=NO_COUNTS, wrong=NO_COUNTS, labels=0)
    ordinary = traffic.take(traffic.findings <= Finding.REREAD)
    calibration, trust = _adapted(model, calibration, traffic, ordinary)
    if len(labelled):
        calibration = _corrected(model, calibration, labelled, right)
    if not trust:
        return calibration
    # Messages that are never answered count at the lowest level.
    refused = np.zeros((traffic.findings > Finding.EXACT).sum())
    spread = np.array(counted(np.r_[chances(model, calibration, ordinary)[0], refused]))
    spread = trust * spread + (1 - trust) * np.array(previous.spread)
    return replace(calibration, spread=tuple(spread.round(2).tolist()))


def _adapted(model: Confidence, previous: Calibration, traffic: Scores, ordinary: Scores) -> tuple[Calibration, float]:
    """The calibration that the traffic suggests, as far as it can be trusted; and how far that is."""
    if not len(ordinary):
        return previous, 0.0
    odds, likeness = _estimated(model, ordinary.evidence)
    answerable = sigmoid(model.log_odds(ordinary.evidence, likeness)[:, 0] + odds)
    answerable *= model.on_subject(ordinary.evidence, likeness)
    trust = float(np.interp(answerable.mean(), _ODD_TRAFFIC, (0, 1)))
    trust *= min(1.0, len(ordinary) / min(max(previous.messages, 2 * _PRIOR_MESSAGES), _SETTLED_MESSAGES))
    settled = previous.messages >= _SETTLED_MESSAGES

    def moved(old: float, new: float, step: float) -> float:
        return old + trust * float(np.clip(new - old, -step, step) if settled else new - old)

    exact = float((traffic.findings == Finding.EXACT).mean())
    return replace(
        previous,
        unanswerable=float(1 - exact - answerable.sum() / len(traffic)),
        odds=moved(previous.odds, odds, _ODDS_STEP),
        likeness=moved(previous.likeness, likeness, _LIKENESS_STEP),
        messages=round(previous.messages + trust * (len(ordinary) - previous.messages)),
        exact=previous.exact + trust * (exact - previous.exact),
    ), trust


def _estimated(model: Confidence, evidence: Floats) -> tuple[float, float]:
    """The odds and the likeness that explain the scores, by expectation-maximisation.

    Off-topic messages are left out: however many there are, they are never taken for answerable ones.
    """
    share, likeness = _PRIOR_ANSWERABLE, 1.0
    for _ in range(12):
        near = evidence[evidence[:, 0] >= model.off_topic_below(likeness)]
        log_odds = model.log_odds(near, likeness)[:, 0] + np.log(model.on_topic)
        for _ in range(3):
            answerable = sigmoid(log_odds + logit(share))
            share = (answerable.sum() + _PRIOR_MESSAGES * _PRIOR_ANSWERABLE) / (len(near) + _PRIOR_MESSAGES)
        level = (answerable @ near[:, 0] / model.typical + _PRIOR_MESSAGES) / (answerable.sum() + _PRIOR_MESSAGES)
        likeness = float(np.clip(1 - _SHORTFALL_GAIN * (1 - level - _SHORTFALL_IGNORED), _LEAST_LIKENESS, 1))
    return float(np.clip(logit(share), _LEAST_ODDS, _MOST_ODDS) + np.log(model.on_topic)), likeness


def _corrected(model: Confidence, calibration: Calibration, labelled: Scores, right: Mask) -> Calibration:
    """Labels are compared at equal confidence, so it does no harm if only the more confident messages have any."""
    log_odds = logit(chances(model, calibration, labelled)[0])
    ordinary = labelled.findings <= Finding.REREAD
    fitted = ordinary & (log_odds > _HOPELESS)
    features = np.c_[np.ones(fitted.sum()), log_odds[fitted]]
    offset, slope = logistic(features, right[fitted], np.array([0.0, 1.0]), _LABEL_FIRMNESS).tolist()
    calibration = replace(calibration, correction=(offset, max(slope, 0.25)), labels=len(labelled))
    levels = np.where(ordinary, chances(model, calibration, labelled)[0], labelled.findings == Finding.EXACT)
    return replace(calibration, labelled=counted(levels), wrong=counted(levels[~right]))
