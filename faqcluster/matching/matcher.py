"""The matcher: fitted to wordings, it scores messages and decides their outcomes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from faqcluster.matching import budget, outcomes
from faqcluster.matching.budget import WrongRate
from faqcluster.matching.calibration import Calibration, calibrate, chances
from faqcluster.matching.centroids import Metric
from faqcluster.matching.confidence import Confidence
from faqcluster.matching.folds import folds
from faqcluster.matching.index import Index
from faqcluster.matching.packing import pack, unpack
from faqcluster.matching.ranking import Ranker
from faqcluster.matching.rescoring import Neighbourhood
from faqcluster.matching.scores import Finding, Routes, Scored, Scores
from faqcluster.matching.spelling import Spelling
from faqcluster.matching.subspaces import Subspaces
from faqcluster.matching.typos import respelt
from faqcluster.matching.wordings import PADDING, Wordings
from faqcluster.records import Tags
from faqcluster.text.passages import passages
from faqcluster.vectors import Compact, Mask, Vectors

Encode = Callable[[Sequence[str]], Vectors]

_SIGNATURE = b"faqcluster matcher 5\n"
_FOLDS = 6
_WORDINGS_IN_ALL_FOLDS = 5000
"""Larger lists get fewer folds, down to one: it holds out plenty."""
_TRIALS_A_FOLD = 4000
_POOR, _POOR_IF_LONG = 0.55, 1.0
"""Shares of the typical score. A second reading costs calls of the encoder, so it is kept for those who need it."""
_LONG_CHARS = 300
_PASSAGE_DISCOUNT = 0.04
"""For each doubling of the passages: the best of many scores well by chance."""
_UNCALIBRATED = Calibration()


@dataclass(frozen=True)
class Neighbour:
    faq: int
    wording: str
    similarity: float


@dataclass(frozen=True)
class Matcher:
    """Immutable, and safe to share between threads. Texts come normalised."""

    index: Index
    confidence: Confidence
    spread: Sequence[float]
    """Held-out wordings by level of confidence. They stand in for traffic until there is some."""

    @classmethod
    def fit(cls, wordings: Wordings, *, plain: bool = False) -> "Matcher":
        """`plain` ranks by the cosine to each FAQ's mean alone."""
        if not len(wordings):
            wordings = replace(wordings, vectors=np.zeros((0, 1), np.float32))
        held_out, answerable, right = _held_out(wordings, plain)
        _, sizes = np.unique(wordings.faqs[wordings.faqs > 0], return_counts=True)
        size = sizes.mean() if len(sizes) else 1
        confidence = Confidence.fit(held_out.scores.evidence, answerable, right, size, plain)
        weight = np.exp(-_UNCALIBRATED.odds) * answerable.sum() / max(1, (~answerable).sum())
        index = Index.fit(wordings, plain)
        rights, _ = chances(confidence, index, _UNCALIBRATED, held_out)
        return cls(index, confidence, budget.counted(rights, np.where(answerable, 1, weight)))

    def patched(self, changed: Collection[int], wordings: Wordings) -> "Matcher":
        """A quick stand-in for a refit: without the `changed` ids, and with `wordings`, all that those now have."""
        if not self.index.texts:
            return self.fit(wordings, plain=not self.index.metric)
        return replace(self, index=self.index.patched(changed, wordings))

    def dumps(self) -> bytes:
        return pack(self, _SIGNATURE)

    @classmethod
    def loads(cls, data: bytes) -> "Matcher":
        """Raises ValueError for another version's format."""
        return unpack(data, _SIGNATURE, [cls, Index, Metric, Spelling, Compact, Neighbourhood, Subspaces, Confidence])

    def score(self, texts: Sequence[str], vectors: Vectors, tags: Sequence[Tags], encode: Encode | None) -> Scored:
        """With `encode`, a text that matches poorly is tried again in passages, or with its typing errors mended."""
        scores = self._ranker.rank(texts, vectors, tags)
        for row, (text, top) in enumerate(zip(texts, scores.evidence[:, 0].tolist(), strict=True)):
            poor = top < (_POOR_IF_LONG if len(text) > _LONG_CHARS else _POOR) * self.confidence.typical
            poor = poor or scores.findings[row] == Finding.OTHER_SUBJECT  # a typing error looks like one
            if poor and encode and (readings := self._readings(text, scores, row)):
                _, best = self._best_reading(readings, tags[row], encode)
                if best.evidence[0, 0] > scores.evidence[row].max():
                    scores.put([row], best)
        return Scored(texts, vectors, scores)

    def decide(self, messages: Scored, calibration: Calibration | None, max_wrong: float) -> Routes:
        calibration = calibration or _UNCALIBRATED
        least, _ = _spend(calibration, self._spread, max_wrong)
        rights, others = chances(self.confidence, self.index, calibration, messages)
        off_topic_below = self.confidence.off_topic_below(calibration.likeness)
        return outcomes.decide(messages.scores, rights, others, least, off_topic_below)

    def explain(self, text: str, vector: Vectors, tags: Tags, encode: Encode) -> list[Neighbour]:
        """The candidates, each with its wording that is nearest to the text, or to the reading that matched."""
        index, vectors = self.index, vector.reshape(1, -1)
        scores = self.score([text], vectors, [tags], encode).scores
        if scores.findings[0] == Finding.REREAD:
            readings = self._readings(text, self._ranker.rank([text], vectors, [tags]), 0)
            vectors, _ = self._best_reading(readings, tags, encode)
        neighbours = []
        for faq in scores.faqs[scores.faqs != PADDING].tolist():
            rows = np.r_[self._rows[faq]]
            cosines = index.vectors.products(rows, index.centred(vectors))[0]
            neighbours.append(Neighbour(faq, index.texts[rows[cosines.argmax()]], min(1.0, float(cosines.max()))))
        return neighbours

    def calibrate(self, traffic: Scored, labelled: Scored, right: Mask, previous: Calibration | None) -> Calibration:
        """`traffic` has one row for each distinct text and sender; `labelled` has all the labels there are."""
        return calibrate(self.confidence, self.index, traffic, labelled, right, previous or _UNCALIBRATED)

    def wrong_rate(self, calibration: Calibration | None, max_wrong: float) -> WrongRate:
        return _spend(calibration or _UNCALIBRATED, self._spread, max_wrong)[1]

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker(self.index)

    @cached_property
    def _rows(self) -> dict[int, slice]:
        starts = self.index.starts.tolist()
        return dict(zip(self.index.faqs.tolist(), map(slice, starts, starts[1:]), strict=True))

    @cached_property
    def _spread(self) -> budget.Counts:
        return tuple(self.spread)

    def _readings(self, text: str, scores: Scores, row: int) -> list[str]:
        faq, finding = int(scores.faqs[row, 0]), int(scores.findings[row])
        if finding in (Finding.EXACT, Finding.SHARED_WORDING, Finding.NO_FAQS):
            return []
        if pieces := passages(text):
            return pieces
        if finding not in (Finding.NOTHING, Finding.OTHER_SUBJECT) or not self.index.metric:
            return []
        return [mended] if (mended := respelt(text, self.index.texts[self._rows[faq]])) else []

    def _best_reading(self, pieces: list[str], tags: Tags, encode: Encode) -> tuple[Vectors, Scores]:
        vectors = encode(pieces)
        parts = self._ranker.rank(pieces, vectors, [tags] * len(pieces))
        evidence = parts.evidence * (1 - _PASSAGE_DISCOUNT * (2 + np.log2(len(pieces))))
        best = evidence[:, 0].argmax(keepdims=True)
        # The rest of the text may change what a passage means, so even an exact wording is only a good match.
        findings = np.where(parts.findings <= Finding.EXACT, Finding.REREAD, parts.findings)
        return vectors[best], Scores(parts.faqs, evidence, findings).take(best)


@lru_cache(maxsize=4)
def _spend(calibration: Calibration, held_out: budget.Counts, max_wrong: float) -> tuple[float, WrongRate]:
    stand_ins = np.array(held_out) * min(1.0, budget.STAND_INS / max(1.0, sum(held_out)))
    spread = np.array(calibration.spread) + stand_ins
    return budget.spend(max_wrong, spread, calibration.exact, calibration.labelled, calibration.wrong)


def _held_out(wordings: Wordings, plain: bool) -> tuple[Scored, Mask, Mask]:
    """Scores of wordings under matchers that lack them; whether their FAQ was kept; and whether it came first.

    Whole FAQs are held out too, to stand for unanswerable messages.
    """
    tried = Scored([], wordings.vectors[:0], Scores.unmatched(0))
    answerable, right = [np.zeros(0, bool)], [np.zeros(0, bool)]
    count = max(1, _WORDINGS_IN_ALL_FOLDS // max(1, len(wordings)))
    for held, missing in islice(folds(wordings, _FOLDS, whole_faqs=True), count):
        rows = np.flatnonzero(held)[:: 1 + held.sum() // _TRIALS_A_FOLD]
        trial, ranker = wordings.take(rows), Ranker(Index.fit(wordings.take(np.flatnonzero(~held)), plain))
        scores = ranker.rank(trial.texts, trial.vectors, trial.tags_by_row())
        ordinary = scores.findings == Finding.NOTHING
        tried += Scored(trial.texts, trial.vectors, scores).take(ordinary)
        answerable.append(~missing[rows][ordinary])
        right.append((scores.faqs[:, 0] == trial.faqs)[ordinary])
    return tried, np.concatenate(answerable), np.concatenate(right)
