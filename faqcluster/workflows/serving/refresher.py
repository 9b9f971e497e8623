"""Keeping a process's snapshot up with the database.

Whoever changes the wordings or the examples fits a new matcher and stores it. Until it is there,
each process patches the one it has.
"""

import logging
from contextlib import nullcontext, suppress
from dataclasses import replace
from time import monotonic
from typing import Any

from sqlalchemy import Connection

from faqcluster.concurrency import Lock, Outage, Worker, serial_blas
from faqcluster.errors import FaqClusterError, Unavailable
from faqcluster.matching.confidence import Calibration
from faqcluster.matching.index import Index
from faqcluster.settings import Settings
from faqcluster.store import embeddings, examples, faqs, state
from faqcluster.store.database import Database
from faqcluster.text.normalising import normalise
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.fitting import Material, Versions, encoded_wordings, matcher_examples, matcher_wordings
from faqcluster.workflows.serving.phrasebook import Phrasebook
from faqcluster.workflows.serving.snapshot import Snapshot

log = logging.getLogger("faqcluster")

_REFRESH_EVERY = 0.5
"""Seconds. A change has to reach every process within two."""
_SMALL = 2_000
"""Up to this many wordings and examples, a matcher is fitted, loaded or patched while the caller waits."""
_FEW_LABELS, _MANY_LABELS = 3, 300
"""A few new labels are patched in while a reply waits, and many in the background. More wait for the refit."""
_RETRY_AFTER = 30
"""Seconds, when a new encoder or matcher could not be loaded."""


class Refresher:
    """Builds snapshots, and hands out the latest.

    A reply waits for small changes. Large ones are taken in by one background worker, while replies go on.
    """

    def __init__(self, db: Database, quick_db: Database, settings: Settings) -> None:
        self._db, self._quick_db, self._settings = db, quick_db, settings
        self._lock = Lock()
        self._snapshot: Snapshot | None = None
        self._due = 0.0
        self._worker = Worker(self._work, retry_after=_RETRY_AFTER)
        self._refit_wanted = False
        self.outage = Outage(self._reconnect)

    def current(self) -> Snapshot:
        """Return a snapshot that is at most half a second old. Once there is one, this works without the database."""
        with self._lock:
            if self._snapshot is None:
                self._snapshot = self._caught_up(None, patient=True)
            elif monotonic() >= self._due and not self.outage.active:
                try:
                    self._publish(self._snapshot)
                except FaqClusterError as error:
                    log.warning("Answering from memory. %s", error)
                    self.outage.begin()
            return self._snapshot

    def fresh(self) -> Snapshot:
        """Return a snapshot with every change that is committed, however long that takes. Replies are not held up."""
        snapshot = self._caught_up(self._snapshot, patient=True)
        _ = snapshot.matcher  # It is built on first use, which no reply should wait for.
        with self._lock:
            return self._publish(snapshot)

    def expire(self) -> None:
        """Make the next reply look for changes."""
        with self._lock:
            self._due = 0.0

    def embedder(self) -> Embedder:
        """Return the database's present encoder. After a `reencode`, that outranks the setting."""
        if (snapshot := self._snapshot) is None:
            return Embedder.of_database(self._db, self._settings.encoder)
        with self._db.reading() as connection:
            same = _has_encoder(state.read(connection), snapshot)
        return snapshot.embedder if same else Embedder.of_database(self._db, None)

    def refit(self) -> None:
        """Make sure that the stored matcher has learnt all that there is, and that this process uses it."""
        embedder = self.embedder()
        with self._db.reading() as connection:
            facts = state.read(connection)
            stored = embeddings.matcher_versions(connection, embedder.id, self._settings.matcher)
        if stored != (facts["wordings"], facts["examples"]):
            self._fit(self._db, embedder)
        if self._snapshot:
            self.fresh()

    def refit_soon(self, *, patch_first: bool = False) -> None:
        """Refit a small matcher now, and a large one in the background, if need be after waiting for a patch.

        With `patch_first`, more new labels than a patch takes are fitted now too, or they would not be in force.
        """
        self.expire()
        with self._db.reading() as connection:
            facts = state.read(connection)
            now = _is_small(connection) or (patch_first and self._too_many_labels(connection, facts))
        if now:
            with serial_blas:
                self.refit()
        else:
            # A few labels go into the present matcher. A newer one would need all the labels since its fit.
            if patch_first and self._snapshot and self.current().versions.examples < facts["examples"]:
                self.fresh()
            with self._lock:
                self._refit_wanted = True
            self._worker.start(again=True)

    def _too_many_labels(self, connection: Connection, facts: dict[str, Any]) -> bool:
        """Whether more texts were labelled since the stored matcher was fitted than can be patched into it."""
        stored = embeddings.matcher_versions(connection, embeddings.encoder_in_use(facts), self._settings.matcher)
        return stored is not None and len(examples.rejudged(connection, stored[1], _MANY_LABELS + 1)) > _MANY_LABELS

    def close(self) -> None:
        """Wait for a refit, which other processes count on."""
        self.outage.close()
        self._worker.wait()

    def _work(self) -> None:
        with self._lock:
            refit, self._refit_wanted = self._refit_wanted, False
        with serial_blas:  # This leaves the other cores to replies, and on a busy machine it is quicker too.
            if self._snapshot:
                self.fresh()
            if refit:
                self.refit()

    def _reconnect(self) -> None:
        with self._quick_db.reading() as connection:
            state.read(connection)
        self.expire()

    def _publish(self, snapshot: Snapshot) -> Snapshot:
        """Bring a snapshot up to date as far as that is quick, and make it the current one. The lock is held."""
        self._due = monotonic() + _REFRESH_EVERY
        self._snapshot = self._caught_up(snapshot, patient=False)
        if self._snapshot.behind:
            self._worker.start()
        return self._snapshot

    def _caught_up(self, old: Snapshot | None, *, patient: bool) -> Snapshot:
        """Return the snapshot that follows `old`. Unless it is `patient`, it leaves out what takes long."""
        db = self._db if patient and old else self._quick_db
        if old:
            with db.reading() as connection:
                facts = state.read(connection)
                if old.seen == _marks(facts) and not (patient and old.behind):
                    return old
                quick = _has_encoder(facts, old) and _is_small(connection)
        if not old or (_is_superseded(old, facts) and (patient or quick)):
            old = self._load(db)

        with db.reading() as connection:
            facts, served = state.read(connection), faqs.load_served(connection)
            merged = faqs.load_merged(connection)
            changed = faqs.changed_since(connection, old.versions.wordings)
            rows = faqs.served_wordings(connection, old.versions.wordings) if changed else []
            texts = examples.rejudged(connection, old.versions.examples, _MANY_LABELS + 1)
            labels = examples.of_texts(connection, texts := texts if len(texts) <= _MANY_LABELS else set())
        new = replace(
            old,
            faqs={faq.id: faq for faq in served},
            merged={faq.id: faq for faq in merged},
            calibration=_calibration(facts, self._settings.matcher) if _has_encoder(facts, old) else old.calibration,
            doubted=frozenset(facts.get("doubted", ())),
            phrases=Phrasebook.from_state(facts),
            seen=_marks(facts),
            behind=_is_superseded(old, facts),
        )
        if (len(rows) > _SMALL or len(texts) > _FEW_LABELS) and not patient:
            # The quick part of a large change: what was removed or given another scope is out at once.
            rescoped = [id for id, faq in old.faqs.items() if id in new.faqs and new.faqs[id].tags != faq.tags]
            gone = [*rescoped, *(id for id in changed if id and id not in new.faqs)]
            none = encoded_wordings(old.embedder, [], [])
            return replace(new, index=old.index.patched(gone, none) if gone else old.index, behind=True)
        if not (changed or texts):
            return new
        wordings, learnt = matcher_wordings(old.embedder, rows, served), matcher_examples(old.embedder, labels, served)
        with serial_blas:
            index = old.index.patched(changed, wordings, set(map(normalise, texts)), learnt)
        return replace(new, index=index, versions=Versions(facts["wordings"], facts["examples"], old.versions.fits))

    def _load(self, db: Database) -> Snapshot:
        """Load the stored matcher. One that is missing, damaged or from another release is fitted again."""
        embedder = self.embedder()
        with db.reading() as connection:
            fits = state.read(connection)["fits"]
            stored = embeddings.load_matcher(connection, embedder.id, self._settings.matcher)
        if stored:
            with suppress(ValueError):
                return Snapshot(
                    embedder, Index.loads(stored[2]), {}, self._settings.max_wrong, Versions(*stored[:2], fits)
                )
        return self._fit(db, embedder, must_store=False)

    def _fit(self, db: Database, embedder: Embedder, *, must_store: bool = True) -> Snapshot:
        """Fit a matcher, and store it through `db`. A reply that is waiting does not need it stored."""
        material = Material.read(self._db, embedder, self._settings.matcher)
        with serial_blas:  # On a busy machine, BLAS's threads wait for each other many times as long as they work.
            index, versions = material.fit(), material.versions
        data = index.dumps()
        with nullcontext() if must_store else suppress(Unavailable), db.writing() as connection:
            versions = material.share(connection, data)
        return Snapshot(embedder, index, {}, self._settings.max_wrong, versions)


def _is_small(connection: Connection) -> bool:
    return faqs.counts(connection)[1] + examples.count(connection) <= _SMALL


def _marks(facts: dict[str, Any]) -> object:
    """The facts that change whenever a snapshot has to."""
    return [facts.get(name) for name in ("catalog", "examples", "fits", "encoder", "calibration", "doubted")]


def _has_encoder(facts: dict[str, Any], snapshot: Snapshot) -> bool:
    return embeddings.encoder_in_use(facts) == snapshot.embedder.id


def _is_superseded(snapshot: Snapshot, facts: dict[str, Any]) -> bool:
    return facts["fits"] != snapshot.versions.fits or not _has_encoder(facts, snapshot)


def _calibration(facts: dict[str, Any], kind: str) -> Calibration:
    """Read the stored calibration. If it is missing or unreadable, the default serves until the next run."""
    with suppress(KeyError, TypeError):
        stored = facts["calibration"][kind]
        return Calibration(**stored | {name: tuple(stored[name]) for name in ("risks", "levels")})
    return Calibration()
