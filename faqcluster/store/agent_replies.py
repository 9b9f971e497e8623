"""What agents replied to messages. The database deletes a reply with its message."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import agent_replies, messages
from faqcluster.text.fingerprints import text_id


class Exchange(NamedTuple):
    """A message and one reply to it."""

    message: int
    """The message's number."""
    question: str
    reply: str


_EXCHANGES = sa.select(messages.c.number, messages.c.text, agent_replies.c.text).join_from(agent_replies, messages)


def add(connection: Connection, replies: Sequence[tuple[str, str]]) -> int:
    """Store pairs of a message's id and a redacted reply, and count the new ones whose message is there."""
    found = sa.select(messages.c.id, messages.c.number, agent_replies.c.text_id).outerjoin_from(messages, agent_replies)
    rows = connection.execute(found.where(messages.c.id.in_({id for id, _ in replies}))).all()
    numbers = {row.id: row.number for row in rows}
    known = {(row.number, row.text_id) for row in rows}
    texts = {(numbers[id], text_id(text)): text for id, text in replies if id in numbers}
    new = [{"message": key[0], "text_id": key[1], "text": text} for key, text in texts.items() if key not in known]
    insert(connection, agent_replies, new)
    return len(new)


def to_messages(connection: Connection, message_ids: Iterable[str], limit: int) -> list[Exchange]:
    """Return up to `limit` replies to these messages. The latest are preferred, since answers change."""
    found: list[Exchange] = []
    if connection.scalar(sa.select(agent_replies.c.id).limit(1)) is not None:
        for ids in chunks(message_ids):
            query = _EXCHANGES.where(messages.c.id.in_(ids)).order_by(agent_replies.c.id.desc())
            found += map(Exchange._make, reversed(connection.execute(query.limit(limit - len(found))).all()))
            if len(found) >= limit:
                break
    return found


def latest(connection: Connection, limit: int) -> list[Exchange]:
    return [*map(Exchange._make, connection.execute(_EXCHANGES.order_by(agent_replies.c.id.desc()).limit(limit)))]
