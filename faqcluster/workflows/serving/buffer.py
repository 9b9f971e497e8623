"""Storing routed messages and their feedback, and holding them while the database is down, locked or full."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection

from faqcluster import limits
from faqcluster.concurrency import Lock, Outage, cause, on_fork
from faqcluster.errors import NotFound, Unavailable
from faqcluster.store import embeddings, erasure, messages
from faqcluster.store.database import Database
from faqcluster.store.messages import MessageRow

log = logging.getLogger("faqcluster")

_BATCH = 500

Verdict = tuple[str, int | None]
"""A kind of feedback, and the id of the FAQ that was chosen."""


@dataclass(slots=True)
class RoutedMessage:
    row: MessageRow
    encoder_id: int
    vector: bytes


def save_messages(db: Database, routed: Sequence[RoutedMessage]) -> int:
    """Commit messages with their vectors, except those that were erased or purged. Returns how many were new."""
    with db.writing(catalog=False, messages=True) as connection:
        return _add(connection, _not_deleted(connection, routed), surely_new=False)


def _not_deleted(connection: Connection, routed: Sequence[RoutedMessage]) -> list[RoutedMessage]:
    deleted = erasure.deleted_ids(connection, (message.row["id"] for message in routed))
    return [message for message in routed if message.row["id"] not in deleted]


def _add(connection: Connection, routed: Sequence[RoutedMessage], *, surely_new: bool) -> int:
    by_encoder: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
    for message in routed:
        by_encoder[message.encoder_id][message.row["text_id"]] = message.vector
    for encoder_id, by_text_id in by_encoder.items():
        embeddings.save(connection, encoder_id, by_text_id)
    return messages.add(connection, [message.row for message in routed], surely_new=surely_new)


def _give_feedback(db: Database, id: str, verdict: Verdict) -> bool:
    """Return whether the message is still there to take it."""
    with db.writing(catalog=False, messages=True) as connection:
        if row := messages.find(connection, id):
            messages.set_feedback(connection, row, *verdict)
    return bool(row)


class WriteBuffer:
    """Commits what it is given at once or, during an outage, holds it and commits it afterwards."""

    def __init__(self, db: Database, read_outage: Outage) -> None:
        """`read_outage` is the refresher's. Reading and writing share their failures, so that only one reply waits."""
        self._db, self._read_outage, self._lock = db, read_outage, Lock()
        self._outage = Outage(self._flush, self._give_up)
        self._reset()
        on_fork(after_in_child=self._reset)  # what is held stays the parent's

    def _reset(self) -> None:
        self._held: dict[str, RoutedMessage] = {}
        self._verdicts: dict[str, list[Verdict]] = {}
        """The feedback on each message in its order, since what a thumb means depends on the choice before it."""
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._held) + len(self._verdicts)

    def send(self, routed: Sequence[RoutedMessage], *, surely_new: bool) -> set[str]:
        """Return the ids of those that are committed. During an outage there are none, and all are held."""
        if not self._is_down():
            try:
                return self._save(routed, surely_new=surely_new, shared=True)
            except Unavailable as error:
                self._went_down(error)
        with self._lock:
            for message in routed:
                if self._has_room("message", message.row["id"], self._held):
                    self._held.setdefault(message.row["id"], message)
        self._hold()
        return set()

    def send_feedback(self, id: str, feedback: str, chosen_id: int | None) -> bool:
        """Return whether the feedback is committed. If not, it is held, and stored after its message."""
        verdict = feedback, chosen_id
        if not (self._is_down() or id in self._held or id in self._verdicts):
            try:
                if not _give_feedback(self._db, id, verdict):
                    raise NotFound("That message has been deleted.")
                return True
            except Unavailable as error:
                self._went_down(error)
        with self._lock:
            if self._has_room("the feedback on message", id, self._verdicts):
                self._verdicts[id] = [*(each for each in self._verdicts.get(id, ()) if each != verdict), verdict]
        self._hold()
        return False

    def find(self, id: str) -> MessageRow | None:
        message = self._held.get(id)
        return message.row if message else None

    def close(self) -> None:
        """Try once more to store what is held."""
        self._outage.close()

    def _is_down(self) -> bool:
        return self._outage.active or self._read_outage.active

    def _went_down(self, error: Unavailable) -> None:
        log.warning("%s", error)
        self._read_outage.begin()

    def _hold(self) -> None:
        if not self._outage.active:
            log.warning("Holding messages in memory until the database is back.")
        self._outage.begin()

    def _save(
        self, routed: Sequence[RoutedMessage], *, surely_new: bool = False, shared: bool = False, held: bool = False
    ) -> set[str]:
        """Commit messages and return their ids. One that is refused is dropped, so that it cannot block the others."""
        try:
            with self._db.writing(catalog=False, messages=True, shared=shared) as connection:
                if held:
                    erasure.erase_held(connection, [message.row for message in routed])
                kept = routed if surely_new else _not_deleted(connection, routed)
                _add(connection, kept, surely_new=surely_new)
            return {message.row["id"] for message in kept}
        except Unavailable:
            raise
        except Exception as error:
            if shared:  # another process may have stored the same message just now
                return self._save(routed)
            if middle := len(routed) // 2:
                return self._save(routed[:middle], held=held) | self._save(routed[middle:], held=held)
            self._drop("message", routed[0].row["id"], cause(error))
            return set()

    def _save_feedback(self, verdicts: Mapping[str, list[Verdict]]) -> None:
        for id, in_order in verdicts.items():
            try:
                for verdict in in_order:
                    _give_feedback(self._db, id, verdict)
            except Unavailable:
                raise
            except Exception as error:
                self._drop("the feedback on message", id, cause(error))

    def _drop(self, what: str, id: str, reason: str) -> None:
        self.dropped += 1
        log.error("Dropped %s %s. %s", what, id, reason)

    def _has_room(self, what: str, id: str, buffer: Mapping[str, object]) -> bool:
        if len(buffer) < limits.BUFFERED_MESSAGES or id in buffer:
            return True
        self._drop(what, id, "The database is not back, and the buffer is full.")
        return False

    def _flush(self) -> None:
        while len(self):
            with self._lock:
                routed = list(islice(self._held.values(), _BATCH))
                verdicts = {} if routed else dict(islice(self._verdicts.items(), _BATCH))
            if routed:
                self._save(routed, held=True)
            else:
                self._save_feedback(verdicts)
            with self._lock:
                for message in routed:
                    del self._held[message.row["id"]]
                for id, in_order in verdicts.items():
                    if self._verdicts[id] == in_order:
                        del self._verdicts[id]
            if not len(self):
                log.warning("The database is back, and the messages that were held are stored.")

    def _give_up(self, error: Exception) -> None:
        with self._lock:
            counts = len(self._held), len(self._verdicts)
            log.error("Dropped %d messages and the feedback on %d: the bot is closing. %s", *counts, cause(error))
            self.dropped += len(self)
            self._held.clear()
            self._verdicts.clear()
