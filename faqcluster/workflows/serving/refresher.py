"""Keeping a process's snapshot up with the database.

Whoever changes the wordings fits a new matcher and stores it. Until it is there, each process patches the one it has.
"""

import logging
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

from faqcluster.concurrency import Lock, Outage, Worker, serial_blas
from faqcluster.errors import FaqClusterError, Unavailable
from faqcluster.matching import Calibration, Crowds, Matcher, Wordings
from faqcluster.settings import Settings
from faqcluster.store import embeddings, faqs, state
from faqcluster.store.database import Database
from faqcluster.workflows.embedding import Embedder
from faqcluster.workflows.serving.phrasebook import Phrasebook
from faqcluster.workflows.serving.snapshot import Snapshot, Versions, fit_snapshot, matcher_wordings

log = logging.getLogger("faqcluster")

_REFRESH_EVERY = 0.5
"""Seconds. A change has to reach every process within two."""
_SMALL = 2_000
"""Up to this many wordings, a matcher is fitted, loaded or patched while the caller waits."""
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
            same = state.read(connection)["encoder"]["identity"] == snapshot.embedder.encoder.identity
        return snapshot.embedder if same else Embedder.of_database(self._db, None)

    def refit(self) -> None:
        """Make sure that the stored matcher has learnt the present wordings, and that this process uses it."""
        embedder = self.embedder()
        with self._db.reading() as connection:
            stored = embeddings.matcher_version(connection, embedder.id, self._settings.matcher)
            outdated = stored != state.read(connection)["wordings"]
        if outdated:
            self._share(self._db, fit_snapshot(self._db, embedder, self._settings))
        if self._snapshot:
            self.fresh()

    def refit_soon(self) -> None:
        """Refit a small matcher now, and a large one in the background."""
        self.expire()
        with self._db.reading() as connection:
            small = faqs.counts(connection)[1] <= _SMALL
        if small:
            with serial_blas:
                self.refit()
        else:
            with self._lock:
                self._refit_wanted = True
            self._worker.start(again=True)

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
                quick = _has_encoder(facts, old) and faqs.counts(connection)[1] <= _SMALL
        if not old or (_is_superseded(old, facts) and (patient or quick)):
            old = self._load(db)

        with db.reading() as connection:
            facts, served = state.read(connection), faqs.load_served(connection)
            changed = faqs.changed_since(connection, old.versions.wordings)
            rows = faqs.served_wordings(connection, old.versions.wordings) if changed else []
            crowds = embeddings.load_crowds(connection, old.embedder.id)
        new = replace(old, faqs={faq.id: faq for faq in served}, seen=_marks(facts), behind=_is_superseded(old, facts))
        new = replace(new, phrases=Phrasebook.from_state(facts))
        if _has_encoder(facts, old):
            new = replace(new, calibration=_calibration(facts.get("calibration"), crowds))
        if len(rows) > _SMALL and not patient:
            # The quick part of a large change: what was removed or given another scope is out at once.
            gone = [id for id, faq in old.faqs.items() if id not in new.faqs or new.faqs[id].tags != faq.tags]
            none = Wordings([], old.embedder.encode([]), np.zeros(0, np.int64))
            return replace(new, matcher=old.matcher.patched(gone, none) if gone else old.matcher, behind=True)
        if changed:
            matcher = old.matcher.patched(changed, matcher_wordings(old.embedder, rows, served))
            return replace(new, matcher=matcher, versions=old.versions._replace(wordings=facts["wordings"]))
        return new

    def _load(self, db: Database) -> Snapshot:
        """Load the stored matcher. One that is missing, damaged or from another release is fitted again."""
        embedder = self.embedder()
        with db.reading() as connection:
            fits = state.read(connection)["fits"]
            stored = embeddings.load_matcher(connection, embedder.id, self._settings.matcher)
            served = {faq.id: faq for faq in faqs.load_served(connection)}
        if stored:
            with suppress(ValueError):
                matcher = Matcher.loads(stored[1])
                return Snapshot(embedder, matcher, served, self._settings.max_wrong, Versions(stored[0], fits))
        snapshot = fit_snapshot(self._db, embedder, self._settings)
        with suppress(Unavailable):  # A reply may be waiting, and does not need it stored.
            snapshot = self._share(db, snapshot)
        return snapshot

    def _share(self, db: Database, snapshot: Snapshot) -> Snapshot:
        """Store a matcher for all processes, unless it is outdated: it may hold words that were erased meanwhile."""
        data, version = snapshot.matcher.dumps(), snapshot.versions.wordings
        with db.writing() as connection:
            facts = state.read(connection)
            if facts["wordings"] != version or not _has_encoder(facts, snapshot):
                return snapshot
            embeddings.save_matcher(connection, snapshot.embedder.id, self._settings.matcher, version, data)
            return replace(snapshot, versions=Versions(version, state.read(connection)["fits"]))


def _marks(facts: dict[str, Any]) -> object:
    """The facts that change whenever a snapshot has to."""
    return [facts.get(name) for name in ("catalog", "fits", "encoder", "calibration")]


def _has_encoder(facts: dict[str, Any], snapshot: Snapshot) -> bool:
    return facts["encoder"]["identity"] == snapshot.embedder.encoder.identity


def _is_superseded(snapshot: Snapshot, facts: dict[str, Any]) -> bool:
    return facts["fits"] != snapshot.versions.fits or not _has_encoder(facts, snapshot)


def _calibration(stored: dict[str, Any] | None, crowds: bytes | None) -> Calibration | None:
    """One that cannot be read is left out, and the next run derives it again."""
    with suppress(ValueError, TypeError):
        return Calibration.from_dict(stored["value"], Crowds.loads(crowds) if crowds else None) if stored else None
    return None
