"""A snapshot is all that a reply needs, held in memory. It never changes: the refresher builds the next one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from faqcluster import limits
from faqcluster.concurrency import serial_blas
from faqcluster.matching import Calibration, Matcher, Routes, Scored, Scores, Wordings
from faqcluster.records import Tags
from faqcluster.results import Candidate, Reply
from faqcluster.settings import Settings
from faqcluster.store import faqs, state
from faqcluster.store.database import Database
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.dialogue_acts import Act, whole_act
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors, slices
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.serving.intake import Query, comparable
from faqcluster.workflows.serving.phrasebook import Phrasebook

_BATCH = 2_000


class Versions(NamedTuple):
    """The database's counters at the moment that a matcher stands for."""

    wordings: int
    fits: int


@dataclass(frozen=True)
class Snapshot:
    """One consistent moment of the FAQs, the matcher and the calibration."""

    embedder: Embedder
    matcher: Matcher
    faqs: dict[int, FaqRow]
    max_wrong: float
    versions: Versions
    calibration: Calibration | None = None
    seen: object = None
    """The database's state when this was built, by which a change is noticed."""
    behind: bool = False
    """A newer matcher, or many new wordings, are still to be taken in."""
    phrases: Phrasebook = field(default_factory=Phrasebook)

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each FAQ, by its key."""
        return {faq.key: id for id, faq in self.faqs.items()}

    @cached_property
    def acts(self) -> dict[int, Act]:
        """The FAQs whose question is small talk or a request for a person, by id."""
        return {id: act for id, faq in self.faqs.items() if (act := whole_act(normalise(faq.question)))}

    def score(self, forms: Sequence[str], vectors: Vectors, tags: Sequence[Tags]) -> Scored:
        if len(forms) <= _BATCH:
            with serial_blas:
                return self.matcher.score(forms, vectors, tags, self.embedder.encode)
        parts = slices(len(forms), _BATCH)
        scores = [self.score(forms[part], vectors[part], tags[part]).scores for part in parts]
        return Scored(forms, vectors, Scores.joined(scores))

    def decide(self, messages: Scored) -> Routes:
        return self.matcher.decide(messages, self.calibration, self.max_wrong)

    def route(self, queries: Sequence[Query], vectors: Vectors) -> Routes:
        return self.decide(self.score([query.form for query in queries], vectors, [query.tags for query in queries]))

    def replies(self, queries: Sequence[Query], routes: Routes) -> list[Reply]:
        replies = []
        columns = routes.outcomes, routes.faqs.tolist(), routes.confidences.round(4).tolist(), routes.reasons
        for query, outcome, ids, confidences, reason in zip(queries, *columns, strict=True):
            candidates = [
                Candidate(self.faqs[id].key, self.faqs[id].question, confidence)
                for id, confidence in zip(ids, confidences, strict=True)
                if id > 0
            ]
            key, answer = (candidates[0].faq, self.faqs[ids[0]].answer) if outcome == "answer" else (None, None)
            if query.oversized:
                reason = f"message too long: over {limits.MESSAGE_CHARS:,} characters"
            replies.append(Reply(outcome, key, answer, confidences[0] if candidates else 0.0, candidates, reason))
        return replies


def matcher_wordings(embedder: Embedder, rows: Sequence[Wording], served: Sequence[FaqRow]) -> Wordings:
    forms = [normalise(row.text) for row in rows]
    tags = {faq.id: comparable(faq.tags) for faq in served if faq.tags}
    return Wordings(forms, embedder.vectors(forms), np.array([row.faq_id for row in rows], np.int64), tags)


def served_wordings(db: Database, embedder: Embedder) -> Wordings:
    with db.reading() as connection:
        rows, served = faqs.served_wordings(connection), faqs.load_served(connection)
    return matcher_wordings(embedder, rows, served)


def fit_snapshot(db: Database, embedder: Embedder, settings: Settings) -> Snapshot:
    """Fit a matcher to the present wordings. Nothing is stored."""
    with db.reading() as connection:
        facts, rows, served = state.read(connection), faqs.served_wordings(connection), faqs.load_served(connection)
    matcher = Matcher.fit(matcher_wordings(embedder, rows, served), plain=settings.matcher == "centroid")
    versions = Versions(facts["wordings"], facts["fits"])
    return Snapshot(embedder, matcher, {faq.id: faq for faq in served}, settings.max_wrong, versions)
