"""Everything that routing needs, held in memory and kept up with the database.

Whoever changes the wordings fits a new matcher and stores it. Until it is there, each process patches the one it has.
"""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

import numpy as np

from faqcluster import limits
from faqcluster.concurrency import Worker, on_fork, pause_before_retry, serial_blas
from faqcluster.errors import FaqClusterError, Unavailable
from faqcluster.matching import Calibration, Crowds, Matcher, Routes, Scored, Scores, Wordings
from faqcluster.records import Tags
from faqcluster.results import Candidate, Reply
from faqcluster.settings import Settings
from faqcluster.store import embeddings, faqs, state
from faqcluster.store.database import Database
from faqcluster.store.faqs import FaqRow, Wording
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors, slices
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.serving.intake import Query, comparable

log = logging.getLogger("faqcluster")

_LOOK_EVERY = 0.5
"""Seconds. A change has to reach every process within two."""
_SMALL = 2_000
"""Up to this many wordings, a matcher is fitted, loaded or patched while the caller waits."""
_BATCH = 2_000
_LOAD_AGAIN_AFTER = 30
"""Seconds, when a new encoder or matcher could not be loaded."""


@dataclass(frozen=True)
class Snapshot:
    """One consistent moment of the FAQs, the matcher and the calibration."""

    embedder: Embedder
    matcher: Matcher
    faqs: dict[int, FaqRow]
    calibration: Calibration | None
    max_wrong: float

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


@dataclass(frozen=True, eq=False)
class Fit:
    embedder: Embedder
    matcher: Matcher
    version: int
    """Of the wordings that it has learnt."""
    stamp: int
    """The count of stored matchers when it was made or loaded."""


def matcher_wordings(embedder: Embedder, rows: Sequence[Wording], served: Sequence[FaqRow]) -> Wordings:
    forms = [normalise(row.text) for row in rows]
    tags = {faq.id: comparable(faq.tags) for faq in served if faq.tags}
    return Wordings(forms, embedder.vectors(forms), np.array([row.faq_id for row in rows], np.int64), tags)


def served_wordings(db: Database, embedder: Embedder) -> Wordings:
    with db.reading() as connection:
        rows, served = faqs.served_wordings(connection), faqs.load_served(connection)
    return matcher_wordings(embedder, rows, served)


def fit_matcher(db: Database, embedder: Embedder, kind: str) -> Fit:
    with db.reading() as connection:
        facts, rows, served = state.read(connection), faqs.served_wordings(connection), faqs.load_served(connection)
    matcher = Matcher.fit(matcher_wordings(embedder, rows, served), plain=kind == "centroid")
    return Fit(embedder, matcher, facts["wordings"], facts["fits"])


def _shared(db: Database, fit: Fit, kind: str) -> Fit:
    """Store it for the other processes, unless it is outdated: it may hold words that were erased meanwhile."""
    data = fit.matcher.dumps()
    with db.writing() as connection:
        facts = state.read(connection)
        if (facts["wordings"], facts["encoder"]["identity"]) != (fit.version, fit.embedder.encoder.identity):
            return fit
        embeddings.save_matcher(connection, fit.embedder.id, kind, fit.version, data)
        return replace(fit, stamp=state.read(connection)["fits"])


class Router:
    def __init__(self, db: Database, quick_db: Database, settings: Settings) -> None:
        self._db, self._quick_db, self._settings = db, quick_db, settings
        self._fit: Fit | None = None
        self._routing: Snapshot | None = None
        self._seen: Any = None
        self._small = True
        self._load_after = 0.0
        self._reset()
        on_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._refitting, self._loading = Worker(self._refit_on_one_core), Worker(self._load_or_back_off)
        self._patching, self._reconnecting = Worker(self._patch), Worker(self._reconnect)
        self.cut_off = False
        """The database did not answer when it was last asked for changes."""
        self._due = 0.0

    def current(self) -> Snapshot:
        """Once this has succeeded, it goes on working without the database."""
        with self._lock:
            if self._routing is None:
                self._routing = self._look()
            elif (now := monotonic()) >= self._due and not self.cut_off:
                self._due = now + _LOOK_EVERY
                self._keep_up()
            return self._routing

    def expire(self) -> None:
        self._due = 0.0

    def adopt(self, fit: Fit) -> None:
        self._fit = fit
        self.expire()

    def embedder(self) -> Embedder:
        """The database's present encoder."""
        if self._fit is None:
            return Embedder.of_database(self._db, self._settings.encoder)
        with self._db.reading() as connection:
            same = state.read(connection)["encoder"]["identity"] == self._fit.embedder.encoder.identity
        return self._fit.embedder if same else Embedder.of_database(self._db, None)  # `reencode` outranks the setting

    def refit(self) -> None:
        """Make sure that the stored matcher has learnt the present wordings, and use it."""
        embedder, kind = self.embedder(), self._settings.matcher
        with self._db.reading() as connection:
            facts, stored = state.read(connection), embeddings.matcher_version(connection, embedder.id, kind)
        if stored != facts["wordings"]:
            self._fit = _shared(self._db, fit_matcher(self._db, embedder, kind), kind)
        elif self._fit and (self._fit.stamp, self._fit.embedder) != (facts["fits"], embedder):
            self._load()
        self.expire()

    def refit_soon(self) -> None:
        self.expire()
        with self._db.reading() as connection:
            small = faqs.counts(connection)[1] <= _SMALL
        if small:
            self._refit_on_one_core()
        else:
            self._refitting.start(again=True)

    def _refit_on_one_core(self) -> None:
        """That leaves the others to replies. On a busy machine it is also two to three times quicker."""
        with serial_blas:
            self.refit()

    def close(self) -> None:
        """Wait for a refit, which other processes count on."""
        self._closing.set()
        for chore in (self._refitting, self._loading, self._patching, self._reconnecting):
            chore.wait()

    def _keep_up(self) -> None:
        try:
            self._routing = self._look()
        except FaqClusterError as error:
            self.cut_off = True
            log.warning("Answering from memory. %s", error)
            self._reconnecting.start(again=True)

    def _reconnect(self) -> None:
        """Without waiting for messages, or the first after a quiet spell would get an old answer."""
        while self.cut_off and pause_before_retry(self._closing):
            with suppress(FaqClusterError):
                with self._quick_db.reading() as connection:
                    state.read(connection)
                self.expire()
                self.cut_off = False

    def _look(self) -> Snapshot:
        fit = self._fit or self._load()
        with self._quick_db.reading() as connection:
            facts = state.read(connection)
        switched = facts["encoder"]["identity"] != fit.embedder.encoder.identity
        if switched or (facts["fits"] != fit.stamp and not self._small):
            if monotonic() >= self._load_after:
                self._loading.start()
        elif facts["fits"] != fit.stamp:
            fit = self._load()
        if self._routing and self._seen == (fit, facts["catalog"], facts.get("calibration")):
            return self._routing
        return self._assemble(fit)

    def _load(self) -> Fit:
        embedder, kind = self.embedder(), self._settings.matcher
        with self._db.reading() as connection:
            stamp, stored = state.read(connection)["fits"], embeddings.load_matcher(connection, embedder.id, kind)
        fit = None
        if stored:
            with suppress(ValueError):  # from another release: fitted again below
                fit = Fit(embedder, Matcher.loads(stored[1]), stored[0], stamp)
        if not fit:
            fit = fit_matcher(self._db, embedder, kind)
            with suppress(Unavailable):  # a reply may be waiting, and does not need it stored
                fit = _shared(self._quick_db, fit, kind)
        self.adopt(fit)
        return fit

    def _load_or_back_off(self) -> None:
        try:
            self._load()
        except Exception:
            self._load_after = monotonic() + _LOAD_AGAIN_AFTER
            raise

    def _assemble(self, fit: Fit) -> Snapshot:
        with self._quick_db.reading() as connection:
            facts, served = state.read(connection), faqs.load_served(connection)
            changed = faqs.changed_since(connection, fit.version)
            rows = faqs.served_wordings(connection, fit.version) if changed else []
            crowds = embeddings.load_crowds(connection, fit.embedder.id)
            self._small = faqs.counts(connection)[1] <= _SMALL
        known, by_id = facts.get("calibration"), {faq.id: faq for faq in served}
        if self._routing and len(rows) > _SMALL:
            self._seen = fit, facts["catalog"], known
            self._patching.start(again=True)
            return _without_new_wordings(self._routing, by_id)
        if facts["encoder"]["identity"] == fit.embedder.encoder.identity:
            calibration = known and Calibration.from_dict(known["value"], Crowds.loads(crowds) if crowds else None)
        else:  # the stored one is for the new encoder, which is still being loaded
            calibration = self._routing and self._routing.calibration
        matcher = fit.matcher.patched(changed, matcher_wordings(fit.embedder, rows, served)) if changed else fit.matcher
        self._seen = fit, facts["catalog"], known
        return Snapshot(fit.embedder, matcher, by_id, calibration, self._settings.max_wrong)

    def _patch(self) -> None:
        """Take in more new wordings than a reply can wait for."""
        try:
            fit = self._fit or self._load()
            with self._db.reading() as connection:
                version, changed = state.read(connection)["wordings"], faqs.changed_since(connection, fit.version)
                rows, served = faqs.served_wordings(connection, fit.version), faqs.load_served(connection)
            if changed:
                matcher = fit.matcher.patched(changed, matcher_wordings(fit.embedder, rows, served))
                if self._fit is fit:
                    self.adopt(replace(fit, matcher=matcher, version=version))
        finally:
            self._seen = None


def _without_new_wordings(routing: Snapshot, served: dict[int, FaqRow]) -> Snapshot:
    """The quick part of a large change: answers are new, and what was removed or given another scope is out."""
    gone = [id for id, faq in routing.faqs.items() if id not in served or served[id].tags != faq.tags]
    none = Wordings([], routing.embedder.encode([]), np.zeros(0, np.int64), {})
    return replace(routing, matcher=routing.matcher.patched(gone, none) if gone else routing.matcher, faqs=served)
