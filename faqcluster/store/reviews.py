"""Messages that were put before an admin: direct answers drawn at random with their marks, and skipped messages.

A mark counts toward the wrong-answer rate only if its message was drawn, so hand-picked answers cannot skew the rate.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from time import time
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store import state
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import reviews

RIGHT, WRONG, SKIPPED = "right", "wrong", "skipped"

_c = reviews.c


class Review(NamedTuple):
    id: str
    """The id of its message."""
    faq_id: int | None
    """The FAQ that answered the message, if it was drawn at random."""
    answered_at: datetime
    verdict: str | None
    version: int
    """The count of changes to the FAQs when it was reviewed."""
    reviewed_at: datetime


def add(connection: Connection, new: Iterable[tuple[str, int | None, float]]) -> None:
    """Note messages by id, the FAQ that answered if they were drawn at random, and the time of the reply."""
    common = {"version": 0, "reviewed_at": time()}
    rows = [{"id": id, "faq_id": faq_id, "answered_at": answered_at, **common} for id, faq_id, answered_at in new]
    keep_the_draw = f"(id) DO UPDATE SET faq_id = COALESCE({reviews.name}.faq_id, excluded.faq_id)"
    insert(connection, reviews, rows, on_conflict=keep_the_draw)


def drawn(connection: Connection, ids: Iterable[str]) -> dict[str, int]:
    """Map those of these messages that were drawn at random to the FAQ that answered them."""
    query = sa.select(_c.id, _c.faq_id).where(_c.faq_id.is_not(None))
    return {id: faq_id for chunk in chunks(ids) for id, faq_id in connection.execute(query.where(_c.id.in_(chunk)))}


def judge(connection: Connection, verdicts: Mapping[str, str | None], *, unless_judged: bool = False) -> None:
    """Set each message's verdict. None takes it back."""
    update = sa.update(reviews).where(_c.verdict.is_(None)) if unless_judged else sa.update(reviews)
    values = {"version": state.read(connection)["catalog"], "reviewed_at": datetime.now(UTC)}
    for verdict in set(verdicts.values()):
        for chunk in chunks(id for id, each in verdicts.items() if each == verdict):
            connection.execute(update.where(_c.id.in_(chunk)).values(verdict=verdict, **values))


def unskip(connection: Connection, ids: Iterable[str]) -> None:
    for chunk in chunks(ids):
        connection.execute(sa.update(reviews).where(_c.id.in_(chunk), _c.verdict == SKIPPED).values(verdict=None))


def verdicts(connection: Connection, since: datetime) -> dict[str, str]:
    """Return the verdicts on replies that were given since then, by message id."""
    query = sa.select(_c.id, _c.verdict).where(_c.verdict.is_not(None), _c.answered_at >= since)
    return dict(connection.execute(query).all())


def marks(connection: Connection, since: datetime, at_least: int) -> list[Review]:
    """Return the marks that were made since then or, if those are too few, the newest `at_least`."""
    query = sa.select(reviews).where(_c.verdict.in_([RIGHT, WRONG])).order_by(_c.reviewed_at.desc(), _c.id)
    rows = connection.execute(query.where(_c.reviewed_at >= since)).all()
    return [Review(*row) for row in (rows if len(rows) >= at_least else connection.execute(query.limit(at_least)))]


def delete(connection: Connection, ids: Sequence[str]) -> None:
    for chunk in chunks(ids):
        connection.execute(sa.delete(reviews).where(_c.id.in_(chunk)))


def delete_unmarked(connection: Connection, before: datetime) -> None:
    """Forget old draws that nobody marked, and old skips."""
    is_unmarked = _c.verdict.is_(None) | (_c.verdict == SKIPPED)
    connection.execute(sa.delete(reviews).where(is_unmarked, _c.reviewed_at < before))
