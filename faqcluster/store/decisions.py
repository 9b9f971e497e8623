"""Who changed what, and when: the history of FAQs and proposals."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.faqs import Wording
from faqcluster.store.proposals import LARGEST_ID
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import decisions, faqs, proposals, wording_changes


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
    part_of: int | None
    faq: str | None


_WITH_KEYS = sa.select(decisions, faqs.c.key).outerjoin(faqs, faqs.c.id == decisions.c.faq_id)


def record(
    connection: Connection,
    kind: str,
    actor: str,
    faq_id: int | None,
    proposal_id: int | None = None,
    part_of: int | None = None,
    **detail: Any,
) -> int:
    row: dict[str, Any] = {
        "kind": kind,
        "actor": actor,
        "faq_id": faq_id,
        "proposal_id": proposal_id,
        "part_of": part_of,
    }
    row |= {"detail": detail, "made_at": datetime.now(UTC)}
    return connection.scalar(sa.insert(decisions).returning(decisions.c.id), row)


def latest(connection: Connection, limit: int, *, of_proposals: bool = False, **equal: Any) -> list[Decision]:
    """Return the newest decisions first, of those whose columns have the values in `equal`."""
    query = _WITH_KEYS.where(*(decisions.c[column] == value for column, value in equal.items()))
    if of_proposals:
        query = query.where(decisions.c.proposal_id.is_not(None))
    return [Decision(*row) for row in connection.execute(query.order_by(decisions.c.id.desc()).limit(limit))]


def of_proposal(connection: Connection, id: int) -> list[Decision]:
    """Load the decisions on a proposal, and the merges and splits that name it as `into`, newest first."""
    d = decisions.c
    named = d.kind.in_(["merge", "split", "undo"]) & (sa.cast(d.detail["into"].as_string(), sa.Text) == str(id))
    return _oldest_first(connection, d.proposal_id > 0, (d.proposal_id == id) | named)[::-1]


def standing(connection: Connection, kinds: Collection[str], limit: int, offset: int = 0) -> list[Decision]:
    """Load the decisions of these kinds on proposals, unless they were undone, newest first."""
    query = _WITH_KEYS.join(proposals, proposals.c.id == decisions.c.proposal_id)
    query = query.where(decisions.c.kind.in_(kinds), decisions.c.undone_at.is_(None)).order_by(decisions.c.id.desc())
    return [Decision(*row) for row in connection.execute(query.limit(limit).offset(offset))]


def _oldest_first(connection: Connection, *conditions: Any) -> list[Decision]:
    return [Decision(*row) for row in connection.execute(_WITH_KEYS.where(*conditions).order_by(decisions.c.id))]


def by_ids(connection: Connection, ids: Iterable[int]) -> list[Decision]:
    possible = sorted(id for id in ids if 0 < id <= LARGEST_ID)
    return [found for chunk in chunks(possible) for found in _oldest_first(connection, decisions.c.id.in_(chunk))]


def find(connection: Connection, id: int) -> Decision | None:
    return next(iter(by_ids(connection, [id])), None)


def after(connection: Connection, faq_id: int, id: int) -> list[Decision]:
    """Load an FAQ's history after the decision `id`, oldest first."""
    return _oldest_first(connection, decisions.c.faq_id == faq_id, decisions.c.id > id)


def with_parts(connection: Connection, id: int) -> list[Decision]:
    """Load a decision and the others that make one change with it, oldest first."""
    [found] = by_ids(connection, [id])
    first = found.part_of or id
    return _oldest_first(connection, (decisions.c.id == first) | (decisions.c.part_of == first))


def newest_by_faq(connection: Connection, faq_ids: Collection[int] | None) -> dict[int, int]:
    """Map the ids of these FAQs, or of all, to the id of the newest decision on each."""
    chosen = decisions.c.faq_id.is_not(None) if faq_ids is None else decisions.c.faq_id.in_(faq_ids)
    query = sa.select(decisions.c.faq_id, sa.func.max(decisions.c.id)).where(chosen).group_by(decisions.c.faq_id)
    return dict(connection.execute(query).all())


def last_rewritten(connection: Connection, faq_ids: Collection[int]) -> dict[int, datetime]:
    """Map the ids of these FAQs to the time at which the question or the answer was last set."""
    d = decisions.c
    is_set = sa.or_(*(d.detail["after"][name].as_string().is_not(None) for name in ("question", "answer")))
    query = sa.select(d.faq_id, sa.func.max(d.made_at)).where(d.faq_id.in_(faq_ids), is_set).group_by(d.faq_id)
    return dict(connection.execute(query).all())


def mark_undone(connection: Connection, id: int, undone: bool = True) -> None:
    connection.execute(sa.update(decisions).filter_by(id=id).values(undone_at=datetime.now(UTC) if undone else None))


def record_wordings(connection: Connection, id: int, *, removed: Iterable[Wording], added: Iterable[Wording]) -> None:
    changes = [(False, wording) for wording in removed] + [(True, wording) for wording in added]
    insert(connection, wording_changes, [{"entry_id": id, "added": is_new, **w.as_row()} for is_new, w in changes])


def wordings_of(connection: Connection, ids: Iterable[int]) -> defaultdict[int, tuple[list[Wording], list[Wording]]]:
    """Map each of these decisions to the wordings that it removed, and to those that it added."""
    c = wording_changes.c
    query = sa.select(c.entry_id, c.added, *(c[field.name] for field in fields(Wording))).order_by(c.id)
    found: defaultdict[int, tuple[list[Wording], list[Wording]]] = defaultdict(lambda: ([], []))
    for chunk in chunks(ids):
        for id, is_new, *wording in connection.execute(query.where(c.entry_id.in_(chunk))):
            found[id][is_new].append(Wording(*wording))
    return found
