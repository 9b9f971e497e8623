"""A snapshot is all that a reply needs, held in memory. It never changes: the refresher builds the next one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import shorten

from faqcluster import limits
from faqcluster.concurrency import LocalPool, serial_blas
from faqcluster.matching.confidence import Calibration
from faqcluster.matching.examples import PADDING
from faqcluster.matching.index import Index
from faqcluster.matching.matcher import Matcher
from faqcluster.matching.routes import Routes, Scores
from faqcluster.records import Tags
from faqcluster.results import Candidate, Reply
from faqcluster.store.faqs import FaqRow
from faqcluster.text.dialogue_acts import Act, whole_act
from faqcluster.text.normalising import bare_form, normalise
from faqcluster.vectors import Vectors, slices
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.fitting import Versions, matcher_answers
from faqcluster.workflows.serving.intake import Query
from faqcluster.workflows.serving.phrasebook import Phrasebook

_BATCH = 2_000


@dataclass(frozen=True)
class Snapshot:
    """One consistent moment of the FAQs, the matcher and the calibration."""

    embedder: Embedder
    index: Index
    faqs: dict[int, FaqRow]
    max_wrong: float
    versions: Versions
    calibration: Calibration = field(default_factory=Calibration)
    doubted: frozenset[int] = frozenset()
    """The FAQs on which errors gather."""
    seen: object = None
    """The database's state when this was built, by which a change is noticed."""
    behind: bool = False
    """A newer matcher, or many new wordings, are still to be taken in."""
    phrases: Phrasebook = field(default_factory=Phrasebook)
    merged: dict[int, FaqRow] = field(default_factory=dict)
    """The FAQs that others have taken over. Earlier replies may still offer them."""

    def successor(self, id: int) -> int:
        """The id of the FAQ itself, or of the one that it was merged into."""
        return (self.merged[id].merged_into or id) if id in self.merged else id

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.index, matcher_answers(self.faqs.values()))

    @cached_property
    def _namesakes(self) -> dict[int, str]:
        """The FAQs whose question another has too, each with that question in its bare form."""
        questions = {id: bare_form(faq.question) for id, faq in self.faqs.items()}
        uses = Counter(questions.values())
        return {id: question for id, question in questions.items() if uses[question] > 1}

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each FAQ, by its key."""
        return {faq.key: id for id, faq in self.faqs.items()}

    @cached_property
    def acts(self) -> dict[int, Act]:
        """The FAQs whose question is small talk or a request for a person, by id."""
        return {id: act for id, faq in self.faqs.items() if (act := whole_act(normalise(faq.question)))}

    def score(self, forms: Sequence[str], vectors: Vectors, tags: Sequence[Tags]) -> Scores:
        if len(forms) <= _BATCH:
            with serial_blas:
                return self.matcher.score(forms, vectors, tags, self.embedder.encode)
        jobs = ((forms[part], vectors[part], tags[part]) for part in slices(len(forms), _BATCH))
        return Scores.joined(list(LocalPool().map(self.score, jobs)))

    def decide(self, scores: Scores) -> Routes:
        """Of FAQs that have the same question and the same answer, a clarification offers only one."""
        routes = self.matcher.decide(scores, self.calibration, self.max_wrong, self.doubted)
        for row, outcome in enumerate(routes.outcomes):
            if outcome == "clarify" and self._namesakes:
                ids = routes.faqs[row].tolist()
                same = [
                    (self._namesakes[id], self.faqs[id].answer or id) if id in self._namesakes else id for id in ids
                ]
                kept = [place for place, each in enumerate(same) if each not in same[:place]]
                routes.confidences[row, : len(kept)] = routes.confidences[row, kept]
                routes.faqs[row] = [ids[place] for place in kept] + [PADDING] * (len(ids) - len(kept))
        return routes

    def route(self, queries: Sequence[Query], vectors: Vectors) -> Routes:
        return self.decide(self.score([query.form for query in queries], vectors, [query.tags for query in queries]))

    def replies(self, queries: Sequence[Query], routes: Routes) -> list[Reply]:
        replies = []
        columns = routes.outcomes, routes.faqs.tolist(), routes.confidences.round(4).tolist(), routes.reasons
        for query, outcome, ids, confidences, reason in zip(queries, *columns, strict=True):
            candidates = [
                Candidate(
                    self.faqs[id].key,
                    self.button(id, ids) if outcome == "clarify" else self.faqs[id].question,
                    confidence,
                )
                for id, confidence in zip(ids, confidences, strict=True)
                if id > 0
            ]
            key, answer = (candidates[0].faq, self.faqs[ids[0]].answer) if outcome == "answer" else (None, None)
            if query.oversized:
                reason = f"message too long: over {limits.MESSAGE_CHARS:,} characters"
            replies.append(Reply(outcome, key, answer, confidences[0] if candidates else 0.0, candidates, reason))
        return replies

    def button(self, id: int, offered: list[int]) -> str:
        """An FAQ's question. Where two choices have the same one, the start of the answer tells them apart."""
        faq = self.merged.get(id) or self.faqs[id]
        if id in self._namesakes and sum(self._namesakes.get(other) == self._namesakes[id] for other in offered) > 1:
            return f"{faq.question} ({shorten(faq.answer or faq.key, 50, placeholder='…')})"
        return faq.question
