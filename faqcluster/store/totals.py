"""Figures from the daily totals, which `store.messages` keeps up as messages come in."""

from collections import Counter
from collections.abc import Collection
from datetime import date, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.tables import totals

_EPOCH = date(1970, 1, 1)
_SUM = sa.func.sum(totals.c["count"])


def _day(day: date) -> int:
    return (day - _EPOCH).days


def by_faq(connection: Connection, faq_ids: Collection[int] | None = None) -> Counter[tuple[int, str]]:
    """Count the messages of all time by FAQ id and kind, which is an outcome or a kind of feedback."""
    query = sa.select(totals.c.faq_id, totals.c.kind, _SUM).group_by(totals.c.faq_id, totals.c.kind)
    query = query if faq_ids is None else query.where(totals.c.faq_id.in_(faq_ids))
    return Counter({(faq_id, kind): int(count) for faq_id, kind, count in connection.execute(query)})


def by_day(connection: Connection, first: date, last: date) -> Counter[tuple[date, str]]:
    query = sa.select(totals.c.day, totals.c.kind, _SUM).where(totals.c.day.between(_day(first), _day(last)))
    rows = connection.execute(query.group_by(totals.c.day, totals.c.kind))
    return Counter({(_EPOCH + timedelta(day), kind): int(count) for day, kind, count in rows})


def answers(connection: Connection, first: date, last: date, faq_id: int | None = None) -> Counter[int]:
    """Count the direct answers in a period by FAQ id, of all FAQs or of one."""
    query = sa.select(totals.c.faq_id, _SUM).filter_by(kind="answer", **({"faq_id": faq_id} if faq_id else {}))
    query = query.where(totals.c.day.between(_day(first), _day(last))).group_by(totals.c.faq_id)
    return Counter({faq_id: int(count) for faq_id, count in connection.execute(query)})


def last_day(connection: Connection, until: date) -> date | None:
    """Return the latest day with a message, up to `until`."""
    day = connection.scalar(sa.select(sa.func.max(totals.c.day)).where(totals.c.day <= _day(until)))
    return None if day is None else _EPOCH + timedelta(day)
