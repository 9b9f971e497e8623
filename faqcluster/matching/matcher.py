"""The matcher: fitted to wordings, it scores messages and decides their outcomes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from faqcluster.arrays import Floats, Mask, Vectors
from faqcluster.matching import calibration as calibrating
from faqcluster.matching.calibration import Calibration, WrongRate
from faqcluster.matching.centroids import Metric
from faqcluster.matching.confidence import TEMPERATURE, Confidence
from faqcluster.matching.folds import folds
from faqcluster.matching.index import Index
from faqcluster.matching.packing import pack, unpack
from faqcluster.matching.ranking import Finding, Ranker, Ranking
from faqcluster.matching.rescoring import Neighbourhood
from faqcluster.matching.subspaces import Subspaces
from faqcluster.matching.vectors import Compact
from faqcluster.matching.scores import Routes, Scores
from faqcluster.matching.spelling import Spelling
from faqcluster.matching.wordings import COUNTER_EXAMPLE, NO_FAQ, Wordings
from faqcluster.records import Tags
from faqcluster.text.passages import passages

Encode = Callable[[Sequence[str]], Vectors]

_SIGNATURE = b"faqcluster matcher 2\n"

_REASONS = {
    Finding.SHARED_WORDING: "several FAQs have this wording",
    Finding.OPPOSITE: "it may mean the opposite of the nearest FAQ",
    Finding.OTHER_CODE: "the nearest FAQ is about another code or number",
    Finding.COUNTER_EXAMPLE: "like a message that must not be answered",
    Finding.NO_FAQS: "no FAQs to match",
    Finding.UNREADABLE: "the model cannot read this text",
    Finding.BLANK: "empty message",
}


@dataclass(frozen=True)
class Neighbour:
    faq: int
    wording: str
    similarity: float


@dataclass(frozen=True)
class Matcher:
    index: Index
    confidence: Confidence
    spread: list[float]
    _ranker: Ranker = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_ranker", Ranker(self.index))

    @classmethod
    def fit(cls, wordings: Wordings, *, plain: bool = False) -> "Matcher":
        if not len(wordings):
            wordings = replace(wordings, vectors=np.zeros((0, 1), np.float32))
        evidence, answerable, right = [np.zeros((0, 7))], [np.zeros(0, bool)], [np.zeros(0, bool)]
        for held, missing in islice(folds(wordings, 6, True), max(1, 5000 // max(1, len(wordings)))):
            trial = wordings.take(np.flatnonzero(held))
            ranker = Ranker(Index.fit(wordings.take(np.flatnonzero(~held)), plain))
            ranking = ranker.rank(trial.texts, trial.vectors, [trial.tags.get(faq, {}) for faq in trial.faqs.tolist()])
            usable = ranking.findings == Finding.NOTHING
            evidence.append(ranking.evidence[usable])
            answerable.append(~missing[held][usable])
            right.append((ranking.faqs[:, 0] == trial.faqs)[usable])
        confidence = Confidence.fit(np.concatenate(evidence), np.concatenate(answerable), np.concatenate(right), plain)
        return cls(Index.fit(wordings, plain), confidence, [0.0] * 100)

    def patched(self, changed: Collection[int], wordings: Wordings) -> "Matcher":
        if not self.index.texts:
            return self.fit(wordings, plain=not self.index.metric)
        return replace(self, index=self.index.patched(changed, wordings))

    def dumps(self) -> bytes:
        return pack(self, _SIGNATURE)

    @classmethod
    def loads(cls, data: bytes) -> "Matcher":
        return unpack(data, _SIGNATURE, [cls, Index, Metric, Spelling, Compact, Neighbourhood, Subspaces, Confidence])

    def score(self, texts: Sequence[str], vectors: Vectors, tags: Sequence[Tags], encode: Encode | None) -> Scores:
        scores = self._scores(self._ranker.rank(texts, vectors, tags))
        for row, text in enumerate(texts):
            if encode and scores.findings[row] in (Finding.NOTHING, Finding.OPPOSITE) and (pieces := passages(text)):
                parts = self._scores(self._ranker.rank(pieces, encode(pieces), [tags[row]] * len(pieces)))
                best = Calibration().confidences(parts)[:, 0].argmax()
                if parts.log_odds[best].min() > scores.log_odds[row].min() + 2:
                    for name in Scores.__slots__:
                        getattr(scores, name)[row] = getattr(parts, name)[best]
        return scores

    def _scores(self, ranking: Ranking) -> Scores:
        log_odds: Floats = self.confidence.log_odds(ranking.evidence)
        log_odds[ranking.findings == Finding.EXACT] = 8
        log_odds[ranking.findings == Finding.SHARED_WORDING] = 8, 0
        log_odds[ranking.findings >= Finding.COUNTER_EXAMPLE] = -8
        weights = np.exp((ranking.evidence[:, 1:3] - ranking.evidence[:, 1:2]) / TEMPERATURE)
        runners_up = weights / (weights.sum(1, keepdims=True) + weights[:, 1:]) * (ranking.faqs[:, 1:] != NO_FAQ)
        return Scores(ranking.faqs, log_odds, runners_up, ranking.findings)

    def decide(self, scores: Scores, calibration: Calibration | None, max_wrong: float) -> Routes:
        calibration = calibration or Calibration(spread=tuple(self.spread))
        confidences = calibration.confidences(scores)
        cut = calibrating.threshold(calibration, max_wrong)
        outcomes, reasons = [], []
        for chances, finding in zip(confidences.tolist(), scores.findings.tolist(), strict=True):
            if finding == Finding.EXACT or (chances[0] >= cut and finding < Finding.EXACT):
                outcome, reason = "answer", "confident match"
            elif sum(chances) >= 0.4:
                outcome, reason = "clarify", "not sure enough"
            else:
                outcome, reason = "handoff", "no FAQ is close enough"
            outcomes.append(outcome)
            reasons.append(_REASONS.get(finding, reason))
        return Routes(outcomes, scores.faqs, confidences, reasons)

    def explain(self, text: str, vector: Vectors, tags: Tags, encode: Encode) -> list[Neighbour]:
        index, vectors = self.index, vector.reshape(1, -1)
        neighbours = []
        for faq in self.score([text], vectors, [tags], encode).faqs[0].tolist():
            if faq > COUNTER_EXAMPLE:
                rows = index.rows_of(np.flatnonzero(index.faqs == faq))
                cosines = index.vectors.products(index.centred(vectors), rows)[0]
                neighbours.append(Neighbour(faq, index.texts[rows[cosines.argmax()]], min(1.0, float(cosines.max()))))
        return neighbours

    def calibrate(self, traffic: Scores, labelled: Scores, right: Mask, previous: Calibration | None) -> Calibration:
        return calibrating.calibrate(traffic, labelled, right, previous or Calibration())

    def wrong_rate(self, calibration: Calibration | None, max_wrong: float) -> WrongRate:
        return calibrating.wrong_rate(calibration or Calibration(), max_wrong)
