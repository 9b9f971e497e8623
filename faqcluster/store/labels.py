"""Real messages whose right FAQ is known."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.statements import chunks
from faqcluster.store.tables import labels, messages


@dataclass(slots=True)
class Label:
    id: str
    text: str
    text_id: int
    sender: int | None
    tags: str
    faq_id: int
    fits: bool
    version: int
    labelled_at: datetime


def save(connection: Connection, new: Sequence[Label]) -> None:
    """Store labels, each in place of any earlier label of its message."""
    for chunk in chunks(new):
        connection.execute(sa.delete(labels).where(labels.c.id.in_([label.id for label in chunk])))
        connection.execute(sa.insert(labels), [asdict(label) for label in chunk])


def latest(connection: Connection, limit: int) -> list[Label]:
    query = sa.select(labels).order_by(labels.c.labelled_at.desc(), labels.c.id).limit(limit)
    return [Label(*row) for row in connection.execute(query)]


def draw_unlabelled(connection: Connection, since: datetime, count: int) -> list[tuple[str, str, str]]:
    """Return the id, text and tags of a random sample of the messages stored since then, without a scan."""
    c = messages.c
    last = connection.scalar(sa.select(sa.func.max(c.number))) or 0
    first, end = 1, last + 1
    while first < end:  # numbers rise with the time of storing
        middle = (first + end) // 2
        stored_at = connection.scalar(sa.select(c.stored_at).where(c.number >= middle).order_by(c.number).limit(1))
        first, end = (first, middle) if stored_at and stored_at >= since else (middle + 1, end)
    numbers = random.sample(range(first, last + 1), min(count, last + 1 - first))
    query = sa.select(c.number, c.id, c.text, c.tags).where(c.number.in_(numbers), ~c.handled)
    found = {row[0]: row[1:] for row in connection.execute(query.where(~sa.exists().where(labels.c.id == c.id)))}
    return [found[number] for number in numbers if number in found]
