"""Who changed what, and when: the history of FAQs and proposals."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.tables import decisions, faqs


@dataclass(slots=True)
class Decision:
    id: int
    kind: str
    """A proposal's decisions are approve, extend, dismiss, undo, merge and split. An FAQ's are add, edit, import,
    remove, restore, merge and correct."""
    actor: str
    made_at: datetime
    faq_id: int | None
    proposal_id: int | None
    detail: dict[str, Any]
    undone_at: datetime | None
    faq: str | None


def record(
    connection: Connection, kind: str, actor: str, faq_id: int | None, proposal_id: int | None = None, **detail: Any
) -> int:
    row = {"kind": kind, "actor": actor, "faq_id": faq_id, "proposal_id": proposal_id, "detail": detail}
    return connection.scalar(sa.insert(decisions).returning(decisions.c.id), {**row, "made_at": datetime.now(UTC)})


def latest(connection: Connection, limit: int, *, of_proposals: bool = False, **equal: Any) -> list[Decision]:
    """Return the newest decisions first, of those whose columns have the values in `equal`."""
    query = sa.select(decisions, faqs.c.key).outerjoin(faqs, faqs.c.id == decisions.c.faq_id)
    query = query.where(*(decisions.c[column] == value for column, value in equal.items()))
    if of_proposals:
        query = query.where(decisions.c.proposal_id.is_not(None))
    return [Decision(*row) for row in connection.execute(query.order_by(decisions.c.id.desc()).limit(limit))]


def mark_undone(connection: Connection, id: int) -> None:
    connection.execute(sa.update(decisions).filter_by(id=id).values(undone_at=datetime.now(UTC)))
