"""Keeping the turns of conversations. They are stored with the messages, so they cost a reply no write of its own."""

import json
import logging
from collections import OrderedDict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from time import time

from faqcluster.concurrency import Lock, Outage
from faqcluster.errors import Unavailable
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.store import messages
from faqcluster.store.database import Database
from faqcluster.store.messages import MessageRow
from faqcluster.text.normalising import storable
from faqcluster.workflows.serving.buffer import WriteBuffer
from faqcluster.workflows.serving.conversation import Turn

log = logging.getLogger("faqcluster")

LIFETIME = 30 * 60
"""Seconds for which a turn bears on the sender's later messages. Buttons keep working after that."""
_RECENT_MESSAGES = 20
_TURNS_A_MESSAGE = 20
_REMEMBERED = 2_000


@dataclass(slots=True)
class Exchange:
    """A message without its text, with the turns of its reply and of the clicks that followed."""

    id: str
    stored_at: float
    sender: int | None
    tags: Tags
    candidates: list[int]
    turns: list[Turn]

    @classmethod
    def of(cls, row: MessageRow, turn: Turn | None = None) -> "Exchange":
        """A message that was imported, or stored by an older release, has no turns but the one that its row implies."""
        id, candidates = row["id"], [int(faq_id) for faq_id in row["candidates"].split()]
        if turn:
            turns = [turn]
        elif row["turns"]:
            turns = _loads(row["turns"], id, row["stored_at"])
        else:
            choices = candidates if row["outcome"] == "clarify" else []
            turns = [Turn(id, row["stored_at"], id, row["faq_id"] or NO_FAQ_ID, choices)]
        return cls(id, row["stored_at"], row["sender"], json.loads(row["tags"]), candidates, turns)

    def add(self, turn: Turn, after: Turn) -> None:
        """Add the turn of a click. It gets an id of its own where the old one would be ambiguous."""
        if turn.choices or turn.about != after.about:
            turn.id = f"{self.id}-{1 + max(int(each.id.partition('-')[2] or 0) for each in self.turns)}"
        self.turns = [self.turns[0], *self.turns[1:][2 - _TURNS_A_MESSAGE :], turn]

    def dumps(self) -> str:
        """The turns as JSON, without the fields that are as usual. That leaves a few bytes for most messages."""
        usual = vars(Turn(self.id, self.stored_at, self.id))
        return json.dumps([{k: v for k, v in vars(turn).items() if v != usual[k]} for turn in self.turns])


def message_of(reply_id: str) -> str:
    """Return the id of the stored message behind a reply. The reply to a click may have a number after that id."""
    return storable(str(reply_id)).partition("-")[0]


def _loads(stored: str, id: str, stored_at: float) -> list[Turn]:
    return [Turn(**{"id": id, "at": stored_at, "about": id, **fields}) for fields in json.loads(stored)]


_loads_shared = lru_cache(_REMEMBERED)(_loads)
"""For turns that are only read. Each reply reads its sender's recent ones again."""


class History:
    """Reads and writes turns. While the database is down or behind, it makes do with those of this process."""

    def __init__(self, db: Database, outage: Outage, buffer: WriteBuffer) -> None:
        self._db, self._outage, self._buffer, self._lock = db, outage, buffer, Lock()
        self._remembered: OrderedDict[str, Exchange] = OrderedDict()

    def begin(self, row: MessageRow, turn: Turn) -> str:
        """Note the first turn of a new message, and return what its row has to store of it."""
        exchange = Exchange.of(row, turn)
        self._remember(self._remembered.get(exchange.id, exchange))
        return exchange.dumps()

    def recent(self, senders: Collection[int]) -> dict[int, list[Turn]]:
        """The turns of each sender's conversation, oldest first."""
        found: dict[int, list[Turn]] = {sender: [] for sender in senders}
        if not senders:
            return found
        if not self._is_down():
            with self._noting_an_outage():
                with self._db.connection() as connection:
                    rows = messages.latest_turns(connection, senders, _RECENT_MESSAGES)
                for sender, id, stored_at, turns in rows:
                    found[sender] += _loads_shared(turns, id, stored_at) if turns else []
                return _still_open(found)
        with self._lock:
            for exchange in self._remembered.values():
                if exchange.sender in found:
                    found[exchange.sender] += exchange.turns
        return _still_open(found)

    def find(self, id: str) -> Exchange | None:
        held = self._buffer.find(id)
        known = self._remembered.get(id) or (Exchange.of(held) if held else None)
        if known and self._is_down():
            return known
        with self._noting_an_outage() if known else nullcontext():
            with self._db.reading() as connection:
                row = messages.find(connection, id)
            return Exchange.of(row) if row else None
        return known

    def save(self, exchange: Exchange) -> bool:
        """Return whether it is committed. One that is not is kept in this process alone."""
        self._remember(exchange)
        if not self._is_down():
            with self._noting_an_outage():
                with self._db.writing(catalog=False, messages=True) as connection:
                    messages.set_turns(connection, exchange.id, exchange.dumps())
                return True
        return False

    def _remember(self, exchange: Exchange) -> None:
        with self._lock:
            self._remembered[exchange.id] = exchange
            if len(self._remembered) > _REMEMBERED:
                self._remembered.popitem(last=False)

    def _is_down(self) -> bool:
        return self._outage.active or len(self._buffer) > 0

    @contextmanager
    def _noting_an_outage(self) -> Iterator[None]:
        try:
            yield
        except Unavailable as error:
            log.warning("%s", error)
            self._outage.begin()


def _still_open(turns: dict[int, list[Turn]]) -> dict[int, list[Turn]]:
    since = time() - LIFETIME
    return {
        sender: sorted((turn for turn in some if turn.at >= since), key=lambda turn: turn.at)
        for sender, some in turns.items()
    }
