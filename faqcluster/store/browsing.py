"""Queries for pages. Each reads a bounded number of rows along an index, however many messages there are."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.records import NO_FAQ_ID
from faqcluster.store.statements import chunks
from faqcluster.store.tables import decisions, faqs, members, messages, proposals


class Cursor(NamedTuple):
    """A message's position in the order of time, from which the next page starts."""

    sent_at: float
    number: int


class ListedRow(NamedTuple):
    """The columns of a message that the pages show."""

    sent_at: float
    number: int
    id: str
    text: str
    outcome: str
    handled: bool
    faq_id: int | None
    confidence: float
    candidates: str
    reason: str
    feedback: str | None
    chosen_id: int | None
    act: str | None
    tags: str


@dataclass(slots=True)
class Approved:
    """A proposal with the approval that stands."""

    proposal: int
    title: str
    size: int
    kind: str
    """The kind of the decision: approve or extend."""
    actor: str
    made_at: datetime
    faq_id: int | None
    faq: str | None
    """The FAQ's key, unless it has been removed since."""
    question: str | None


def newest(
    connection: Connection,
    limit: int,
    *,
    after: Cursor | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
    **equal: object,
) -> Iterator[ListedRow]:
    """Yield messages from the newest back, going on from `after`.

    `equal` may give a value for one of the indexed columns: sender, faq_id, feedback or outcome.
    """
    c = messages.c
    sent_at = sa.type_coerce(c.sent_at, sa.Double)
    query = sa.select(sent_at, *(c[name] for name in ListedRow._fields[1:])).filter_by(**equal)
    if after:
        query = query.where(sent_at <= after.sent_at, (sent_at < after.sent_at) | (c.number < after.number))
    if since:
        query = query.where(c.sent_at >= since)
    if before and not after:  # of two upper bounds, the database might start at the wrong one
        query = query.where(c.sent_at < before)
    query = query.order_by(c.sent_at.desc(), c.number.desc()).limit(limit)
    with connection.execute(query.execution_options(yield_per=200)) as rows:
        yield from map(ListedRow._make, rows)


def names(connection: Connection, faq_ids: Collection[int]) -> dict[int, tuple[str, str]]:
    """Return the key and the question of each of these FAQs by its id, unless it is removed."""
    query = sa.select(faqs.c.id, faqs.c.key, faqs.c.question).where(faqs.c.id.in_(faq_ids), faqs.c.removed.is_(None))
    return {id: (key, question) for id, key, question in connection.execute(query) if id}


def approvals(connection: Connection, limit: int) -> list[Approved]:
    """Return the approvals and additions that have not been undone, newest first."""
    d = decisions.c
    query: Any = sa.select(d.proposal_id, proposals.c.title, proposals.c.size, d.kind, d.actor, d.made_at, d.faq_id)
    query = query.add_columns(faqs.c.key, faqs.c.question).join(proposals, proposals.c.id == d.proposal_id)
    query = query.outerjoin(faqs, (faqs.c.id == d.faq_id) & faqs.c.removed.is_(None))
    query = query.where(d.kind.in_(["approve", "extend"]), d.undone_at.is_(None)).order_by(d.id.desc())
    return [Approved(*row) for row in connection.execute(query.limit(limit))]


def proposals_holding(connection: Connection, ids: Collection[int], text_ids: Iterable[int]) -> dict[int, int]:
    """Map those of these texts that are in one of these proposals to its id."""
    query = sa.select(members.c.text_id, members.c.proposal_id).where(members.c.proposal_id.in_(list(ids)))
    rows = (connection.execute(query.where(members.c.text_id.in_(chunk))) for chunk in chunks(text_ids))
    return {text_id: id for some in rows for text_id, id in some}


def faq_changes(connection: Connection, since: datetime, before: datetime) -> list[tuple[str, str]]:
    """Return the kind of each decision on an FAQ in a period, with the FAQ's key. A removal by any means is one."""
    d = decisions.c
    is_removal = d.detail["after"]["removed"].as_string().is_not(None)
    query = sa.select(sa.case((is_removal, "remove"), else_=d.kind), faqs.c.key).join(faqs, faqs.c.id == d.faq_id)
    query = query.where(d.made_at >= since, d.made_at < before, d.faq_id != NO_FAQ_ID)
    return list(connection.execute(query.order_by(d.id)))
