"""Storing routed messages and their feedback, and holding them while the database is down, locked or full."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from faqcluster import limits
from faqcluster.concurrency import Lock, Outage, cause, on_fork
from faqcluster.errors import NotFound, Unavailable
from faqcluster.store import embeddings, messages
from faqcluster.store.database import Database
from faqcluster.store.messages import MessageRow

log = logging.getLogger("faqcluster")

_BATCH = 500
_HOLDING = "Holding messages in memory until the database is back. %s"

Verdict = tuple[str, int | None]
"""A kind of feedback, and the id of the FAQ that was chosen."""


@dataclass(slots=True)
class RoutedMessage:
    row: MessageRow
    encoder_id: int
    vector: bytes


def save_messages(db: Database, routed: Sequence[RoutedMessage], *, surely_new: bool = False) -> int:
    """Commit messages with their vectors. Returns how many were new."""
    by_encoder: defaultdict[int, dict[int, bytes]] = defaultdict(dict)
    for message in routed:
        by_encoder[message.encoder_id][message.row["text_id"]] = message.vector
    with db.writing(catalog=False, messages=True) as connection:
        for encoder_id, by_text_id in by_encoder.items():
            embeddings.save(connection, encoder_id, by_text_id)
        return messages.add(connection, [message.row for message in routed], surely_new=surely_new)


def _give_feedback(db: Database, verdicts: Mapping[str, Verdict]) -> int:
    """Returns how many of the messages are still there to take it."""
    with db.writing(catalog=False, messages=True) as connection:
        rows = [row for id in verdicts if (row := messages.find(connection, id))]
        for row in rows:
            feedback, chosen_id = verdicts[row["id"]]
            messages.set_feedback(connection, row, feedback, row["chosen_id"] if chosen_id is None else chosen_id)
    return len(rows)


class WriteBuffer:
    def __init__(self, db: Database) -> None:
        self._db, self._lock = db, Lock()
        self._outage = Outage(self._flush, self._give_up)
        self._reset()
        on_fork(after_in_child=self._reset)  # what is held stays the parent's

    def _reset(self) -> None:
        self._held: dict[str, RoutedMessage] = {}
        self._verdicts: dict[str, Verdict] = {}
        self.dropped = 0

    def __len__(self) -> int:
        return len(self._held) + len(self._verdicts)

    def send(self, routed: Sequence[RoutedMessage], *, surely_new: bool) -> bool:
        """Whether they are committed. If not, they are held."""
        if not self._outage.active:  # Only the first reply of an outage waits.
            try:
                save_messages(self._db, routed, surely_new=surely_new)
                return True
            except Unavailable as error:
                log.warning(_HOLDING, error)
        with self._lock:
            for message in routed:
                if self._has_room("message", message.row["id"], self._held):
                    self._held.setdefault(message.row["id"], message)
        self._outage.begin()
        return False

    def send_feedback(self, id: str, feedback: str, chosen_id: int | None) -> bool:
        """Whether it is committed. If not, it is held, and follows its message."""
        if not (self._outage.active or id in self._held or id in self._verdicts):
            try:
                if not _give_feedback(self._db, {id: (feedback, chosen_id)}):
                    raise NotFound("That message has been deleted.")
                return True
            except Unavailable as error:
                log.warning(_HOLDING, error)
        with self._lock:
            if self._has_room("the feedback on message", id, self._verdicts):
                earlier_choice = self._verdicts.get(id, (None, None))[1]
                self._verdicts[id] = feedback, earlier_choice if chosen_id is None else chosen_id
        self._outage.begin()
        return False

    def find(self, id: str) -> MessageRow | None:
        message = self._held.get(id)
        return message.row if message else None

    def close(self) -> None:
        """Try once more to store what is held."""
        self._outage.close()

    def _has_room(self, what: str, id: str, buffer: Mapping[str, object]) -> bool:
        if len(buffer) < limits.BUFFERED_MESSAGES or id in buffer:
            return True
        self.dropped += 1
        log.error("Dropped %s %s: the database is not back, and the buffer is full.", what, id)
        return False

    def _flush(self) -> None:
        while len(self):
            with self._lock:
                routed = list(islice(self._held.values(), _BATCH))
                verdicts = {} if routed else dict(islice(self._verdicts.items(), _BATCH))
            if routed:
                save_messages(self._db, routed)
            else:
                _give_feedback(self._db, verdicts)
            with self._lock:
                for message in routed:
                    del self._held[message.row["id"]]
                for id, verdict in verdicts.items():
                    if self._verdicts[id] == verdict:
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
