"""From chances to an outcome and its reason."""

from math import exp

import numpy as np

from faqcluster.matching.scores import Finding, Routes, Scores
from faqcluster.matching.wordings import PADDING
from faqcluster.vectors import Floats

_WORTH_ASKING = 0.3
"""The least chance that one of the candidates is right, for them to be offered."""
_TEMPERATURE = 0.08

_ANSWERS = {Finding.NOTHING: "confident match", Finding.REREAD: "confident match with a part or a respelling"}
_DOUBTS = {
    Finding.OPPOSITE: "it may mean the opposite of the nearest FAQ",
    Finding.OTHER_CODE: "the nearest FAQ is about another code or number",
    Finding.OTHER_SUBJECT: "worded like the nearest FAQ, but it may be about something else",
}
_REFUSALS = {
    Finding.COUNTER_EXAMPLE: "like a message that must not be answered",
    Finding.NO_FAQS: "no FAQs to match",
    Finding.UNREADABLE: "the model cannot read this text",
    Finding.BLANK: "empty message",
}

Decision = tuple[str, str, list[float]]


def decide(scores: Scores, rights: Floats, others: Floats, least: float, off_topic_below: float) -> Routes:
    """`rights` and `others` are the chances that the first candidate is right, and that another FAQ is."""

    def decision(faqs: list[int], evidence: list[float], finding: int, right: float, other: float) -> Decision:
        if finding == Finding.EXACT:
            return "answer", "exactly one of the FAQ's wordings", [1.0, 0.0, 0.0]
        if finding == Finding.SHARED_WORDING:
            share = 1 / max(2, len(faqs) - faqs.count(PADDING))
            return "clarify", "this wording is filed in several places", [share * (faq != PADDING) for faq in faqs]
        if finding in _REFUSALS:
            return "handoff", _REFUSALS[Finding(finding)], [0.0, 0.0, 0.0]

        # The FAQs after the third are taken to be, together, as likely as the third.
        third = exp((evidence[3] - evidence[2]) / _TEMPERATURE) * (faqs[2] != PADDING)
        second = min(right, other / (1 + 2 * third)) * (faqs[1] != PADDING)
        chances = [right, second, second * third]
        if evidence[0] < off_topic_below or (right < least and sum(chances) < _WORTH_ASKING):
            return "handoff", "no FAQ is close enough", chances
        if finding in _DOUBTS:
            return "clarify", _DOUBTS[Finding(finding)], [chance / 2 for chance in chances]
        if right >= least:
            return "answer", _ANSWERS[Finding(finding)], chances
        return "clarify", "several FAQs are close" if second > right / 4 else "not sure enough to answer", chances

    columns = (each.tolist() for each in (scores.faqs, scores.evidence, scores.findings, rights, others))
    decisions = list(map(decision, *columns))
    confidences = np.array([chances for _, _, chances in decisions]).reshape(scores.faqs.shape)
    return Routes([each[0] for each in decisions], scores.faqs, confidences, [each[1] for each in decisions])
