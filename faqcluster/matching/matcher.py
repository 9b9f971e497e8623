"""The matcher scores messages against an index, and decides their outcomes."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from faqcluster.matching import confidence, negations
from faqcluster.matching.confidence import FEATURES, IMPOSSIBLE, Calibration, chances, features, priors, threshold
from faqcluster.matching.examples import PADDING, Kind
from faqcluster.matching.index import Index
from faqcluster.matching.near_misses import Phrasing, RareWords, Reading
from faqcluster.matching.ranking import SHORTLIST, Evidence, Ranker, View
from faqcluster.matching.routes import CANDIDATES, Finding, Routes, Scores
from faqcluster.matching.typos import respelt
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.text.normalising import bare
from faqcluster.text.splitting import passages
from faqcluster.vectors import Floats, Ints, Vectors, slices

Encode = Callable[[Sequence[str]], Vectors]

_WORTH_ASKING = np.log([1, 8]), (0.13, 0.37)
"""By the examples that an FAQ typically has, the least chance that one of the offered FAQs is right.

A bot that knows little asks back generously, since it learns from the clicks.
"""
_WORTH_ASKING_OF_TRAFFIC = (0, 20), (0.25, 0.37)
"""The same, by the number of learnt examples. Hard traffic lowers every chance, and only clicks can raise it again."""
_PLAUSIBLE = 0.02
_DOUBTED = 0.1
"""An FAQ on which errors gather is answered with only this share of the usual risk.

If admins' marks are among them, it takes no risk, as the confidence hardly reflects those.
"""
_IN_THE_RUNNING = 0.4
"""Candidates with this share of the best score are compared with the message word by word."""
_IN_ANSWER_LOGITS = -1.0, 0.0
"""An FAQ that is found by its answer comes just before the best of the others, within these limits."""
_POOR, _POOR_IF_LONG, _LONG_CHARS = -0.5, 2.0, 300
"""Below these logits, a text is read again. That costs calls of the encoder, so it is kept for those who need it."""
_REREAD_PENALTY = 0.35
_REREAD_AT_ONCE = 256
_OFF_TOPIC, _OFF_TOPIC_IF_PLAIN = (FEATURES.index("nearest"), 0.15), (FEATURES.index("score"), 0.25)
"""Below this cosine to every FAQ, no more than the form of a question is shared. A plain one is not centred."""
_OFF_TOPIC_PENALTY = 4.0

_REASONS = {
    Finding.NOTHING: "confident match",
    Finding.REREAD: "confident match with a part or a respelling",
    Finding.OPPOSITE: "it may mean the opposite of the nearest FAQ",
    Finding.OTHER_CODE: "the nearest FAQ is about another code or number",
    Finding.NEAR_MISS: "worded like the nearest FAQ, but it may ask something else",
    Finding.IN_ANSWER: "it has words of an FAQ's answer",
    Finding.MARKED_WRONG: "an admin marked the nearest FAQ wrong for this message",
    Finding.EXACT: "exactly one of the FAQ's wordings or labelled messages",
    Finding.SHARED_WORDING: "this wording is filed in several places",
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


class Matcher:
    """Safe to share between threads. Texts come normalised, and `answers` has the answer of each FAQ by its id."""

    def __init__(self, index: Index, answers: Mapping[int, str] | None = None) -> None:
        self.index, self._answers, self._ranker = index, answers or {}, Ranker(index)
        self.prior = "centroid" if not index.metric else "traffic" if self._ranker.traffic else "faqs"
        self._faqs = np.r_[index.faqs, PADDING]
        self._groups = {faq: group for group, faq in enumerate(index.faqs.tolist())}
        self._phrasings: dict[int, Phrasing] = {}
        self._of_groups, self._of_bot = confidence.of_faqs(index, self._ranker), confidence.of_bot(index)
        examples = self._of_groups[:-1, confidence.OF_FAQ.index("log examples")][index.live]
        self._worth_asking = np.interp(examples.sum() / max(1, len(examples)), *_WORTH_ASKING)
        if self._ranker.traffic:
            self._worth_asking = min(self._worth_asking, np.interp(index.learnt_count, *_WORTH_ASKING_OF_TRAFFIC))

    def score(self, texts: Sequence[str], vectors: Vectors, tags: Sequence[Tags], encode: Encode | None) -> Scores:
        """With `encode`, a text that matches poorly is tried again in passages, or with its typing errors mended."""
        views = [self._ranker.view(each) for each in tags]
        scores = self._score(texts, vectors, views)
        rows = [row for row, finding in enumerate(scores.findings.tolist()) if finding < Finding.EXACT]
        logits = scores.logits[:, 0].tolist()
        poor = [row for row in rows if logits[row] < (_POOR_IF_LONG if len(texts[row]) > _LONG_CHARS else _POOR)]
        if encode and poor:
            for part in slices(len(poor), _REREAD_AT_ONCE):
                readings = {row: found for row in poor[part] if (found := self._readings(texts[row], scores.faqs[row]))}
                for row, _, best in self._best_readings(readings, views, encode):
                    if best.logits[0, 0] > logits[row]:
                        scores.faqs[row], scores.logits[row] = best.faqs[0], best.logits[0]
                        scores.findings[row] = best.findings[0]
        for row in rows if self._answers else ():
            if scores.logits[row, 0] < _POOR_IF_LONG:
                self._offer_by_answer(texts[row], views[row], scores, row)
        for row in rows if self._marked_wrong else ():
            if refused := self._marked_wrong.get(bare(texts[row])):
                _strike(scores, row, refused)
        return scores

    def decide(
        self, scores: Scores, calibration: Calibration, max_wrong: float, doubted: Collection[int] = ()
    ) -> Routes:
        """Answer within the budget `max_wrong`, ask back where an FAQ is plausible, and hand over the rest."""
        least, found = threshold(calibration, max_wrong), chances(scores.logits + calibration.offset)[:, :CANDIDATES]
        risk_shares = {faq: 0 if faq in self._marked_faqs else _DOUBTED for faq in doubted}
        # A bot that was often wrong answers less, but it must go on asking, or it would never learn.
        hopes = chances(scores.logits)[:, :CANDIDATES] if calibration.offset < 0 else found
        outcomes, reasons, faqs, confidences = (
            [],
            [],
            scores.faqs[:, :CANDIDATES].tolist(),
            np.minimum(found, 0.999).tolist(),
        )
        for ids, odds, hope, finding in zip(faqs, confidences, hopes.tolist(), scores.findings.tolist(), strict=True):
            outcome, reason = "clarify", _REASONS[finding]
            needed = 1 - (1 - least) * risk_shares.get(ids[0], 1)
            if finding == Finding.EXACT:
                outcome, odds[:] = "answer", [1.0, 0.0, 0.0]
            elif finding == Finding.SHARED_WORDING:
                odds[:] = [(id != PADDING) / max(2, CANDIDATES - ids.count(PADDING)) for id in ids]
            elif finding > Finding.EXACT:
                outcome, odds[:] = "handoff", [0.0, 0.0, 0.0]
            elif finding <= Finding.REREAD and odds[0] >= needed:
                outcome = "answer"
            elif sum(hope) < self._worth_asking or odds[0] < _PLAUSIBLE:
                outcome, reason = "handoff", "no FAQ is close enough"
            elif finding <= Finding.REREAD:
                reason = "several FAQs are close" if odds[1] > odds[0] / 4 else "not sure enough to answer"
            else:
                odds[0] = max(odds[1], min(odds[0], 0.5))
            if outcome == "clarify":
                ids[:] = [id if chance >= _PLAUSIBLE else PADDING for id, chance in zip(ids, odds, strict=True)]
            outcomes.append(outcome)
            reasons.append(reason)
        shape = len(scores), CANDIDATES
        return Routes(outcomes, np.array(faqs, np.int64).reshape(shape), np.array(confidences).reshape(shape), reasons)

    def explain(self, text: str, vector: Vectors, tags: Tags, encode: Encode) -> list[Neighbour]:
        """The candidates, each with its example that is nearest to the text, or to the reading that matched."""
        index, vectors, view = self.index, vector.reshape(1, -1), self._ranker.view(tags)
        scores = self.score([text], vectors, [tags], encode)
        if scores.findings[0] == Finding.REREAD:
            pieces = self._readings(text, self._score([text], vectors, [view]).faqs[0])
            [(_, vectors, _)] = self._best_readings({0: pieces}, [view], encode)
        neighbours = []
        for faq in scores.faqs[scores.faqs != PADDING][:CANDIDATES].tolist():
            rows = index.questions(self._groups[faq])
            cosines = index.vectors.products(rows, index.centred(vectors))[0]
            neighbours.append(Neighbour(faq, index.texts[rows[cosines.argmax()]], min(1.0, float(cosines.max()))))
        return neighbours

    def features(self, texts: Sequence[str], vectors: Vectors, tags: Sequence[Tags]) -> tuple[Ints, Vectors]:
        """Each message's shortlist of FAQ ids, in no order, and their features. The priors are fitted on these."""
        groups, table, _ = self._features(texts, list(map(bare, texts)), vectors, list(map(self._ranker.view, tags)))
        return self._faqs[groups], table

    def _features(
        self, texts: Sequence[str], bare_texts: Sequence[str], vectors: Vectors, views: Sequence[View]
    ) -> tuple[Ints, Vectors, Ints]:
        evidence = self._ranker.rank(bare_texts, vectors, views)
        objections = self._objections(texts, evidence)
        words = [text.count(" ") + 1 for text in bare_texts]
        return evidence.groups, features(evidence, self._of_groups, words, self._of_bot), objections

    def _score(self, texts: Sequence[str], vectors: Vectors, views: Sequence[View]) -> Scores:
        bare_texts = [bare(text) for text in texts]
        groups, table, objections = self._features(texts, bare_texts, vectors, views)
        logits = np.where(groups == PADDING, IMPOSSIBLE, priors()[self.prior].logits(table)).astype(np.float64)
        column, least = _OFF_TOPIC if self.index.metric else _OFF_TOPIC_IF_PLAIN
        logits -= _OFF_TOPIC_PENALTY * (table[..., column].max(1, keepdims=True) < least)
        order = np.arange(len(texts))[:, None], (-logits).argsort(axis=1, kind="stable")
        scores = Scores(self._faqs[groups[order]], logits[order], objections[order][:, 0])
        for row in (scores.faqs[:, 0] == PADDING).nonzero()[0].tolist():
            missing = Finding.UNREADABLE if texts[row] else Finding.BLANK
            scores.findings[row] = Finding.NO_FAQS if views[row].empty else missing
        for row, owners in self._ranker.owners(bare_texts, views).items():
            if owners == [NO_FAQ_ID]:
                scores.findings[row] = Finding.COUNTER_EXAMPLE
                continue
            scores.findings[row] = Finding.EXACT if len(owners) == 1 else Finding.SHARED_WORDING
            others = [faq for faq in scores.faqs[row].tolist() if faq not in owners] if len(owners) == 1 else []
            scores.faqs[row] = [*filter(None, owners), *others, *[PADDING] * SHORTLIST][:SHORTLIST]
            scores.logits[row] = [-IMPOSSIBLE, *[IMPOSSIBLE] * (SHORTLIST - 1)]
        return scores

    def _objections(self, texts: Sequence[str], evidence: Evidence) -> Ints:
        """The `Finding` of each candidate. One that objects loses its evidence to a rival that settles the point."""
        findings = np.zeros(evidence.groups.shape, np.int64)
        rows = zip(texts, evidence.groups.tolist(), evidence.for_candidate[..., 0].tolist(), strict=True)
        for row, (text, groups, scores) in enumerate(rows):
            least, message, stance = max(0.0, _IN_THE_RUNNING * max(scores)), Reading(text), negations.tokens(text)
            running = {place: self._phrasing(groups[place]) for place, score in enumerate(scores) if score > least}
            found = {place: phrasing.objection(message, stance) for place, phrasing in running.items()}
            for place, (finding, sign) in found.items():
                if finding:
                    findings[row, place] = finding
                    heirs = [other for other in found if not found[other][0] and running[other].settles(stance, sign)]
                    if self.index.metric and heirs:
                        evidence.overrule(row, place, heirs)
        return findings

    def _phrasing(self, group: int) -> Phrasing:
        if group not in self._phrasings:
            index, rows = self.index, self.index.questions(group)
            is_wording = index.kinds[rows] == Kind.WORDING
            wordings = [index.texts[row] for row in rows[is_wording].tolist()]
            learnt = [(index.texts[row], float(index.trust[row])) for row in rows[~is_wording].tolist()]
            self._phrasings[group] = Phrasing(wordings, learnt, self._answers.get(int(index.faqs[group]), ""))
        return self._phrasings[group]

    @cached_property
    def _marked_wrong(self) -> dict[str, list[int]]:
        """By bare text, the FAQs that an admin found wrong for it."""
        index, found = self.index, dict[str, list[int]]()
        for row in np.flatnonzero((index.kinds == Kind.WRONG) & (index.trust > 0)).tolist():
            found.setdefault(bare(index.texts[row]), []).append(int(index.owners[row]))
        return found

    @cached_property
    def _marked_faqs(self) -> set[int]:
        return {faq for faqs in self._marked_wrong.values() for faq in faqs}

    @cached_property
    def _rare_words(self) -> RareWords:
        return RareWords(self._answers, compress(self.index.texts, self.index.kinds != Kind.ANSWER))

    def _offer_by_answer(self, text: str, view: View, scores: Scores, row: int) -> None:
        """Raise the FAQs whose answers have the message's rare words, so far that they are offered."""
        logits = dict(zip(scores.faqs[row].tolist(), scores.logits[row].tolist(), strict=True))
        level = float(np.clip(scores.logits[row, 0] + 0.1, *_IN_ANSWER_LOGITS))
        mentioned = (faq for faq in self._rare_words.mentioned(Reading(text)) if faq in self._groups)
        raised = [faq for faq in mentioned if view.competing[self._groups[faq]] and logits.get(faq, IMPOSSIBLE) < level]
        if raised:
            best = sorted((logits | dict.fromkeys(raised, level)).items(), key=lambda each: -each[1])
            best += [(PADDING, IMPOSSIBLE)] * SHORTLIST
            scores.faqs[row], scores.logits[row] = zip(*best[:SHORTLIST], strict=True)
            if best[0][0] in raised:
                scores.findings[row] = Finding.IN_ANSWER

    def _readings(self, text: str, faqs: Ints) -> list[str]:
        if pieces := passages(text):
            return pieces
        index, groups = self.index, [self._groups[faq] for faq in faqs[:CANDIDATES].tolist() if faq != PADDING]
        mended = (respelt(text, [index.texts[row] for row in index.questions(group)[:20].tolist()]) for group in groups)
        return list(dict.fromkeys(filter(None, mended))) if index.metric else []

    def _best_readings(
        self, readings: Mapping[int, list[str]], views: Sequence[View], encode: Encode
    ) -> Iterator[tuple[int, Vectors, Scores]]:
        """For each message's row, the vector and the scores of the best of its pieces.

        The best of many pieces scores well by chance, so each doubling of their number costs a penalty.
        """
        if not (pieces := [piece for some in readings.values() for piece in some]):
            return
        vectors = encode(pieces)
        parts = self._score(pieces, vectors, [views[row] for row, some in readings.items() for _ in some])
        counts = np.array([len(some) for some in readings.values()])
        # The rest of the text may change what a passage means, so even an exact wording is only a good match.
        logits: Floats = np.minimum(parts.logits, 4.0) - _REREAD_PENALTY * (1 + np.log2(counts.repeat(counts)))[:, None]
        logits[parts.findings > Finding.EXACT] = IMPOSSIBLE
        findings = np.where(np.isin(parts.findings, [Finding.NOTHING, Finding.EXACT]), Finding.REREAD, parts.findings)
        for row, own in zip(readings, np.split(np.arange(len(pieces)), counts.cumsum()[:-1]), strict=True):
            best = own[[logits[own, 0].argmax()]]
            yield row, vectors[best], Scores(parts.faqs, logits, findings).take(best)


def _strike(scores: Scores, row: int, refused: list[int]) -> None:
    """Rule these FAQs out for one message. If its best one goes, the next may be offered, but is not answered."""
    is_struck = np.isin(scores.faqs[row], refused)
    order = is_struck.argsort(kind="stable")
    scores.faqs[row] = np.where(is_struck, PADDING, scores.faqs[row])[order]
    scores.logits[row] = np.where(is_struck, IMPOSSIBLE, scores.logits[row])[order]
    if is_struck[0]:
        scores.findings[row] = Finding.MARKED_WRONG
