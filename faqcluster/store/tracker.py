"""The messages in a Rasa SQL tracker store or SQL event broker, which is only ever read."""

import json
import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from faqcluster.errors import InvalidInput, NotFound, Unavailable
from faqcluster.records import Message
from faqcluster.store.database import database_url

_EVENTS = sa.table("events", sa.column("id"), sa.column("sender_id"), sa.column("data"))
_PAGE = 2_000
_TURN_SECONDS = 300
"""Rasa waits this long for an action. A turn that is still open after that will get no more events."""
_FALLBACKS = {"action_default_fallback", "action_two_stage_fallback", "action_faq"}
_PAYLOAD = re.compile(r"/[\w./-]+(@[\d.]+)?\s*(\{.*\}|\(.*\))?", re.DOTALL)


@dataclass(slots=True)
class _Turn:
    """A user's message, and what the bot did until it listened again."""

    event_id: int
    sender: str
    said: dict[str, Any]
    time: float
    actions: list[str] = field(default_factory=list)
    filled_form: bool = False
    left_form: bool = False
    ended: bool = False

    def follow(self, event: dict[str, Any]) -> None:
        kind, name = event.get("event"), event.get("name")
        if kind == "action" and name != "action_listen":
            self.actions.append(str(name))
        elif kind in ("action", "user", "session_started", "restart"):
            self.ended = True
        elif kind == "action_execution_rejected":
            self.left_form = True
        elif kind == "slot" and name == "requested_slot" and len(self.actions) == 1:
            self.filled_form = not self.left_form

    def is_over(self, now: float) -> bool:
        return self.ended or now - self.time > _TURN_SECONDS

    def message(self) -> Message:
        intent = ((self.said.get("parse_data") or {}).get("intent") or {}).get("name")
        understood = intent not in (None, "", "nlu_fallback") and _FALLBACKS.isdisjoint(self.actions)
        return Message(
            self.said["text"],
            sender=self.sender,
            id=str(self.said.get("message_id") or f"event-{self.event_id}"),
            source="rasa",
            sent_at=datetime.fromtimestamp(self.time, UTC) if self.time else None,
            handled=understood or self.filled_form,  # a name or an address that a form asked for is often nlu_fallback
        )


def read_tracker(url: str, after: int) -> Iterator[tuple[Message, int]]:
    """Stream the messages of events past `after`, each with the event id to resume after once it is stored.

    A message that the bot is still dealing with is left for the next time. Those after it then come twice, with the
    same ids.
    """
    waiting: deque[_Turn] = deque()
    latest: dict[str, _Turn] = {}
    for event_id, sender, event in _events(url, after):
        if (turn := latest.get(sender)) and not turn.ended:
            turn.follow(event)
        happened = float(event.get("timestamp") or 0)
        if _is_typed(event):
            latest[sender] = _Turn(event_id, sender, event, happened)
            waiting.append(latest[sender])
        while waiting and waiting[0].is_over(min(happened, time.time())):
            turn = waiting.popleft()
            if latest.get(turn.sender) is turn:
                del latest[turn.sender]
            yield turn.message(), turn.event_id

    held_at = None
    for turn in waiting:
        if turn.is_over(time.time()):
            yield turn.message(), turn.event_id if held_at is None else held_at
        elif held_at is None:
            held_at = turn.event_id - 1


def _is_typed(event: dict[str, Any]) -> bool:
    """Buttons, reminders and triggers are recorded as user events too."""
    text = event.get("text")
    if event.get("event") != "user" or not isinstance(text, str) or not text.strip():
        return False
    return not _PAYLOAD.fullmatch(text.strip()) and not (event.get("metadata") or {}).get("is_external")


def _events(location: str, after: int) -> Iterator[tuple[int, str, dict[str, Any]]]:
    url = database_url(location)
    name = str(url.database if url.drivername == "sqlite" else url.set(drivername="postgresql", query={}))
    engine = _read_only(url)
    try:
        with engine.connect() as connection:
            inspector = sa.inspect(connection)
            columns = inspector.get_columns("events") if inspector.has_table("events") else []
            if not set(_EVENTS.c.keys()) <= {column["name"] for column in columns}:
                raise InvalidInput(f"{name} has no table of Rasa's events. Give the database named in endpoints.yml.")
            if after > (connection.scalar(sa.select(sa.func.max(_EVENTS.c.id))) or 0):
                after = 0  # the store was emptied, and counts from 1 again
            page = sa.select(_EVENTS).order_by(_EVENTS.c.id).limit(_PAGE)
            while rows := connection.execute(page.where(_EVENTS.c.id > after)).all():
                connection.rollback()  # hold nothing of the bot's database while the caller works
                for after, sender, data in rows:
                    yield after, sender, _event(data, f"{name}, event {after}")
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Unavailable(f"Cannot read Rasa's database {name}: {cause}. Check the URL.") from None
    finally:
        engine.dispose()


def _read_only(url: sa.URL) -> sa.Engine:
    if url.drivername != "sqlite":
        return sa.create_engine(
            url, connect_args={"connect_timeout": 10}, execution_options={"postgresql_readonly": True}
        )
    file = Path(str(url.database))
    if not file.is_file():
        raise NotFound(f"There is no Rasa database at {file}. Check the URL: an absolute path takes four slashes.")
    return sa.create_engine(url.set(database=file.as_uri(), query={"mode": "ro", "uri": "true"}))


def _event(data: Any, place: str) -> dict[str, Any]:
    try:
        return dict(json.loads(data or "{}"))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput(f"{place} is not an event in JSON. Correct or delete that row.") from None
