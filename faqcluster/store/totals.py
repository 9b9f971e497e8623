"""Figures from the daily totals, which `store.messages` keeps up as messages come in."""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.store.messages import CALLS_FOR_A_PERSON, have_tags
from faqcluster.store.tables import messages, totals

_EPOCH = date(1970, 1, 1)
_SUM = sa.func.sum(totals.c["count"])


def _day(day: date) -> int:
    return (day - _EPOCH).days


def by_faq(connection: Connection, faq_ids: Collection[int] | None = None) -> Counter[tuple[int, str]]:
    """Count the messages of all time by FAQ id and kind, which is an outcome or a kind of feedback."""
    query = sa.select(totals.c.faq_id, totals.c.kind, _SUM).group_by(totals.c.faq_id, totals.c.kind)
    query = query if faq_ids is None else query.where(totals.c.faq_id.in_(faq_ids))
    return Counter({(faq_id, kind): int(count) for faq_id, kind, count in connection.execute(query)})


def _period(first: date, last: date, tags: Tags | None) -> sa.Subquery:
    """Select the totals of these days. Totals have no tags, so with tags the rows are counted from the messages."""
    if not tags:
        return sa.select(totals).where(totals.c.day.between(_day(first), _day(last))).subquery()
    c = messages.c
    since, before = (datetime.combine(day, time.min, UTC) for day in (first, last + timedelta(1)))
    day = sa.cast(sa.type_coerce(c.sent_at, sa.Double) // 86_400, sa.Integer).label("day")  # PostgreSQL's cast rounds
    rows = sa.select(day, sa.func.coalesce(c.faq_id, NO_FAQ_ID).label("faq_id"), sa.literal(1).label("count"))
    rows = rows.where(c.sent_at >= since, c.sent_at < before, *have_tags(tags))
    outcome = sa.case((~c.handled | c.act.in_(CALLS_FOR_A_PERSON), c.outcome), else_="handled").label("kind")
    feedback = rows.add_columns(c.feedback.label("kind")).where(c.feedback.is_not(None))
    return sa.union_all(rows.add_columns(outcome), feedback).subquery()


def by_day(connection: Connection, first: date, last: date, tags: Tags | None = None) -> Counter[tuple[date, str]]:
    c = _period(first, last, tags).c
    rows = connection.execute(sa.select(c.day, c.kind, sa.func.sum(c["count"])).group_by(c.day, c.kind))
    return Counter({(_EPOCH + timedelta(day), kind): int(count) for day, kind, count in rows})


def answers(
    connection: Connection, first: date, last: date, faq_id: int | None = None, tags: Tags | None = None
) -> Counter[int]:
    """Count the direct answers in a period by FAQ id, of all FAQs or of one."""
    c = _period(first, last, tags).c
    query = sa.select(c.faq_id, sa.func.sum(c["count"])).where(c.kind == "answer").group_by(c.faq_id)
    query = query.where(c.faq_id == faq_id) if faq_id else query
    return Counter({faq_id: int(count) for faq_id, count in connection.execute(query)})


def last_day(connection: Connection, until: date) -> date | None:
    """Return the latest day with a message, up to `until`."""
    day = connection.scalar(sa.select(sa.func.max(totals.c.day)).where(totals.c.day <= _day(until)))
    return None if day is None else _EPOCH + timedelta(day)
