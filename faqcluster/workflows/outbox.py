"""Storing routed messages, and holding them while the database is down, locked or full."""

import atexit
import logging
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from faqcluster import limits
from faqcluster.errors import Unavailable
from faqcluster.forks import on_fork
from faqcluster.store import messages, vectors
from faqcluster.store.database import Database
from faqcluster.store.messages import MessageRow

log = logging.getLogger("faqcluster")

_RETRY_EVERY = 0.5
_BATCH = 500


@dataclass(slots=True)
class Parcel:
    row: MessageRow
    encoder_id: int
    vector: bytes


def deliver(db: Database, parcels: Sequence[Parcel], *, surely_new: bool = False) -> int:
    """Commit messages with their vectors. Returns how many were new."""
    by_encoder: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
    for parcel in parcels:
        by_encoder[parcel.encoder_id][parcel.row["text_id"]] = parcel.vector
    with db.writing(catalog=False, messages=True) as connection:
        for encoder_id, by_text_id in by_encoder.items():
            vectors.save(connection, encoder_id, by_text_id)
        return messages.add(connection, [parcel.row for parcel in parcels], surely_new=surely_new)


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._start_afresh()
        on_fork(after_in_child=self._start_afresh)  # what is held stays the parent's

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._held: dict[str, Parcel] = {}
        self._closing = threading.Event()
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._held)

    def send(self, parcels: Sequence[Parcel], *, surely_new: bool) -> bool:
        """Whether they are committed. While any are held, new ones join them, so that only the first reply waits."""
        if not self._held:
            try:
                deliver(self._db, parcels, surely_new=surely_new)
                return True
            except Unavailable as error:
                log.warning("Holding messages in memory until the database is back. %s", error)
        with self._lock:
            if not self._held:
                atexit.register(self.close)
                threading.Thread(target=self._retry, name="faqcluster outbox", daemon=True).start()
            for parcel in parcels:
                self._hold(parcel)
        return False

    def find(self, id: str) -> MessageRow | None:
        parcel = self._held.get(id)
        return parcel.row if parcel else None

    def amend(self, id: str, feedback: str, chosen_id: int | None) -> bool:
        """Put feedback on a held message, if this is one."""
        with self._lock:
            if parcel := self._held.get(id):
                parcel.row.update({"feedback": feedback, "chosen_id": chosen_id})
            return bool(parcel)

    def close(self) -> None:
        self._closing.set()
        if not self._flush():
            with self._lock:
                log.error("Dropped %d messages: the bot is closing, and the database is not back.", len(self._held))
                self.dropped += len(self._held)
                self._held.clear()
        atexit.unregister(self.close)

    def _hold(self, parcel: Parcel) -> None:
        if len(self._held) < limits.BUFFERED_MESSAGES:
            self._held.setdefault(parcel.row["id"], parcel)
        else:
            self.dropped += 1
            log.error("Dropped message %s: the database is not back, and the buffer is full.", parcel.row["id"])

    def _retry(self) -> None:
        while not self._closing.wait(_RETRY_EVERY):
            if self._flush():
                log.warning("The database is back, and the messages that were held are stored.")
                return

    def _flush(self) -> bool:
        while True:
            with self._lock:
                batch = list(islice(self._held.values(), _BATCH))
            if not batch:
                return True
            try:
                deliver(self._db, batch)
            except Unavailable:
                return False
            with self._lock:
                for parcel in batch:
                    self._held.pop(parcel.row["id"], None)
