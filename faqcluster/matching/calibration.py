"""How a bot's own messages differ from its wordings, learnt from traffic and from labels."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from faqcluster.matching.budget import NO_COUNTS, Counts, counted
from faqcluster.matching.confidence import Confidence, logistic, logit, sigmoid
from faqcluster.matching.crowds import Crowds
from faqcluster.matching.index import Index
from faqcluster.matching.scores import Finding, Scored
from faqcluster.vectors import Floats, Mask, slices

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
_BLOCK = 2000
"""Messages that are placed among the crowds at a time, so that a whole backlog needs little memory."""


@dataclass(frozen=True)
class Calibration:
    """It refers to no FAQ and no budget, so it stays valid when they change."""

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
    crowds: Crowds | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Without the crowds, which are too large for JSON."""
        return {name: list(v) if isinstance(v, tuple) else v for name, v in vars(self).items() if name != "crowds"}

    @classmethod
    def from_dict(cls, stored: dict[str, Any], crowds: Crowds | None) -> "Calibration":
        values: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in stored.items()
        }
        return cls(**values, crowds=crowds)


def chances(model: Confidence, index: Index, calibration: Calibration, messages: Scored) -> tuple[Floats, Floats]:
    """That the first candidate is right, and that another FAQ is, for messages with no special finding."""
    log_odds = _log_odds(model, index, messages, calibration.likeness, calibration.crowds)
    answerable, first = sigmoid(np.add(log_odds, (calibration.odds, 0))).T
    answerable = answerable * model.on_subject(messages.scores.evidence, calibration.likeness)
    right = answerable * first
    other = answerable * (1 - first)
    if not calibration.labels:
        return right, other
    offset, slope = calibration.correction
    corrected = sigmoid(offset + slope * logit(right))
    return corrected, other * (1 - corrected) / (1 - right + 1e-9)


def _log_odds(model: Confidence, index: Index, messages: Scored, likeness: float, crowds: Crowds | None) -> Floats:
    scores = messages.scores
    log_odds = model.log_odds(scores.evidence, likeness)
    if not (crowds and index.metric and index.texts):
        return log_odds
    for part in slices(len(messages), _BLOCK):
        crowding, directions = crowds.around(messages.vectors[part])
        # Where a passage or a respelling matched, the message's own vector tells nothing of its topic.
        crowding *= scores.findings[part] != Finding.REREAD
        kinship = np.vecdot(directions, index.centroids_of(scores.faqs[part, 0]))
        top = scores.evidence[part, 0]
        log_odds[part, 0] = model.among_crowds(log_odds[part, 0], top, crowding, kinship, crowds.texts, likeness)
    return log_odds


def calibrate(
    model: Confidence, index: Index, traffic: Scored, labelled: Scored, right: Mask, previous: Calibration
) -> Calibration:
    from_labels = len(labelled) > len(traffic)
    if from_labels:
        traffic += labelled
    # Equal scores mean one text, which counts once however many senders it has.
    _, firsts = np.unique(traffic.scores.evidence.round(4), axis=0, return_index=True)
    traffic = traffic.take(np.union1d(firsts, np.flatnonzero(traffic.scores.findings > Finding.REREAD)))
    findings = traffic.scores.findings
    ordinary = traffic.take(findings <= Finding.REREAD)
    calibration = replace(previous, correction=(0.0, 1.0), labelled=NO_COUNTS, wrong=NO_COUNTS, labels=0)
    trust = 0.0
    if len(ordinary):
        # A labelled file names no senders, so it makes no crowds.
        calibration, trust = _adapted(model, index, calibration, ordinary, new_crowds=not from_labels)
    if len(labelled):
        calibration = _corrected(model, index, calibration, labelled, right)
    if not trust:
        return calibration
    # Messages that are never answered count at the lowest level.
    refused = np.zeros((findings > Finding.EXACT).sum())
    spread = np.array(counted(np.r_[chances(model, index, calibration, ordinary)[0], refused]))
    spread = trust * spread + (1 - trust) * np.array(previous.spread)
    exact = trust * float((findings == Finding.EXACT).mean()) + (1 - trust) * previous.exact
    return replace(calibration, spread=tuple(spread.round(2).tolist()), exact=exact)


def _adapted(
    model: Confidence, index: Index, previous: Calibration, traffic: Scored, *, new_crowds: bool
) -> tuple[Calibration, float]:
    """The calibration that the traffic suggests, as far as it can be trusted; and how far that is."""
    evidence = traffic.scores.evidence
    odds, likeness = _estimated(model, evidence)
    answerable = sigmoid(model.log_odds(evidence, likeness)[:, 0] + odds) * model.on_subject(evidence, likeness)
    trust = float(np.interp(answerable.mean(), _ODD_TRAFFIC, (0, 1)))
    trust *= min(1.0, len(traffic) / min(max(previous.messages, 2 * _PRIOR_MESSAGES), _SETTLED_MESSAGES))
    settled = previous.messages >= _SETTLED_MESSAGES

    crowds = previous.crowds
    if new_crowds and index.metric and trust > 0.5:
        crowds = Crowds.fit(traffic.texts, traffic.vectors, answerable, index.metric, index.spelling) or crowds
    if crowds:
        near = traffic.take(evidence[:, 0] >= model.off_topic_below(likeness))
        odds = _odds(model, _log_odds(model, index, near, likeness, crowds)[:, 0])

    def moved(old: float, new: float, step: float) -> float:
        return old + trust * float(np.clip(new - old, -step, step) if settled else new - old)

    return replace(
        previous,
        odds=moved(previous.odds, odds, _ODDS_STEP),
        likeness=moved(previous.likeness, likeness, _LIKENESS_STEP),
        messages=round(previous.messages + trust * (len(traffic) - previous.messages)),
        crowds=crowds,
    ), trust


def _estimated(model: Confidence, evidence: Floats) -> tuple[float, float]:
    """The odds and the likeness that explain the scores.

    Off-topic messages are left out: however many there are, they are never taken for answerable ones.
    """
    likeness = 1.0
    for _ in range(12):
        near = evidence[evidence[:, 0] >= model.off_topic_below(likeness)]
        log_odds = model.log_odds(near, likeness)[:, 0]
        odds = _odds(model, log_odds)
        answerable = sigmoid(log_odds + odds)
        level = (answerable @ near[:, 0] / model.typical + _PRIOR_MESSAGES) / (answerable.sum() + _PRIOR_MESSAGES)
        likeness = float(np.clip(1 - _SHORTFALL_GAIN * (1 - level - _SHORTFALL_IGNORED), _LEAST_LIKENESS, 1))
    return odds, likeness


def _odds(model: Confidence, log_odds: Floats) -> float:
    """The log-odds that a message on the FAQs' subject is answerable, by expectation-maximisation."""
    share, on_topic = _PRIOR_ANSWERABLE, np.log(model.on_topic)
    for _ in range(36):
        answerable = sigmoid(log_odds + on_topic + logit(share)).sum()
        share = (answerable + _PRIOR_MESSAGES * _PRIOR_ANSWERABLE) / (len(log_odds) + _PRIOR_MESSAGES)
    return float(np.clip(logit(share), _LEAST_ODDS, _MOST_ODDS) + on_topic)


def _corrected(model: Confidence, index: Index, calibration: Calibration, labelled: Scored, right: Mask) -> Calibration:
    """Labels are compared at equal confidence, so it does no harm if only the more confident messages have any."""
    log_odds = logit(chances(model, index, calibration, labelled)[0])
    ordinary = labelled.scores.findings <= Finding.REREAD
    fitted = ordinary & (log_odds > _HOPELESS)
    features = np.c_[np.ones(fitted.sum()), log_odds[fitted]]
    offset, slope = logistic(features, right[fitted], np.array([0.0, 1.0]), _LABEL_FIRMNESS).tolist()
    calibration = replace(calibration, correction=(offset, max(slope, 0.25)), labels=len(labelled))
    levels = np.where(
        ordinary, chances(model, index, calibration, labelled)[0], labelled.scores.findings == Finding.EXACT
    )
    return replace(calibration, labelled=counted(levels), wrong=counted(levels[~right]))
