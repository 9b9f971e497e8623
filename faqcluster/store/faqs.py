"""FAQs and their wordings."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import NotFound
from faqcluster.records import NO_FAQ_ID
from faqcluster.store import state
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import authors, faqs, messages, wordings
from faqcluster.text.normalising import storable


@dataclass(slots=True)
class FaqRow:
    """A row of the table `faqs`, where `store.tables` explains the columns."""

    id: int
    key: str
    question: str
    answer: str | None
    tags: dict[str, str]
    draft: bool
    removed: str | None
    imported: dict[str, Any] | None
    struck: list[int]
    version: int
    created_at: datetime
    merged_into: int | None
    follow_ups: list[int]
    context_only: bool


@dataclass(slots=True)
class Wording:
    """One way to ask an FAQ or, under `NO_FAQ_ID`, a counter-example."""

    faq_id: int
    text: str
    text_id: int
    origin: str
    source: str | None = None
    decision_id: int | None = None

    def adopted(self) -> "Wording":
        """Return it as an admin gives it to another FAQ, from which no import of a file may take it."""
        return replace(self, origin="admin") if self.origin == "file" else self

    def as_row(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__slots__}


_WORDING_COLUMNS = [wordings.c[field.name] for field in fields(Wording)]
_SERVED = sa.and_(faqs.c.removed.is_(None), ~faqs.c.draft)


def _load(connection: Connection, *conditions: Any) -> list[FaqRow]:
    query = sa.select(faqs).where(faqs.c.id != NO_FAQ_ID, *conditions).order_by(faqs.c.id)
    return [FaqRow(*row) for row in connection.execute(query)]


def load_all(connection: Connection) -> list[FaqRow]:
    """Return every FAQ, including the removed ones and the drafts."""
    return _load(connection)


def load_served(connection: Connection) -> list[FaqRow]:
    """Load the FAQs that replies may give, those that are only follow-ups too. Their `follow_ups` are among them."""
    rows = _load(connection, _SERVED)
    if leading := [row for row in rows if row.follow_ups]:
        merged_into, served = merged(connection), {row.id for row in rows}
        for row in leading:
            row.follow_ups = [id for id in _follow_ups(row, merged_into) if id in served]
    return rows


def follow_up_keys(connection: Connection, rows: Sequence[FaqRow]) -> defaultdict[int, list[str]]:
    """Return the keys that each of these FAQs leads on to, by its id. Removed FAQs are left out."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    if leading := [row for row in rows if row.follow_ups]:
        present = connection.execute(sa.select(faqs.c.id, faqs.c.key).where(faqs.c.removed.is_(None)))
        merged_into, key_of = merged(connection), dict(present.all())
        found.update({row.id: [key_of[id] for id in _follow_ups(row, merged_into) if id in key_of] for row in leading})
    return found


def _follow_ups(row: FaqRow, merged_into: dict[int, int]) -> list[int]:
    return [id for id in dict.fromkeys(merged_into.get(id, id) for id in row.follow_ups) if id != row.id]


def by_id(connection: Connection, id: int) -> FaqRow:
    """`NO_FAQ_ID` gives the row that holds the counter-examples."""
    return FaqRow(*connection.execute(sa.select(faqs).filter_by(id=id)).one())


def find(connection: Connection, key: str, *, removed: bool = False) -> FaqRow | None:
    """Several removed FAQs can have one key. Of those, it finds the one that was changed last."""
    has_status = faqs.c.removed.is_not(None) if removed else faqs.c.removed.is_(None)
    return max(_load(connection, faqs.c.key == storable(key), has_status), key=lambda row: row.version, default=None)


def get(connection: Connection, key: str, *, removed: bool = False) -> FaqRow:
    if faq := find(connection, key, removed=removed):
        return faq
    what = "removed FAQ" if removed else "FAQ"
    raise NotFound(f"There is no {what} with the key '{storable(key)}'.", hint="See: faqcluster faqs list")


def keys(connection: Connection) -> set[str]:
    return set(connection.scalars(sa.select(faqs.c.key).where(faqs.c.removed.is_(None))))


def add(connection: Connection, **values: Any) -> FaqRow:
    row = {**values, "created_at": datetime.now(UTC)}
    return FaqRow(**connection.execute(sa.insert(faqs).returning(faqs), row).one()._asdict())


def update(connection: Connection, id: int, **values: Any) -> None:
    connection.execute(sa.update(faqs).filter_by(id=id).values(values))


def announce(connection: Connection, rematch: Collection[int]) -> None:
    """Tell every process that the catalog changed. The matcher has to learn the FAQs in `rematch` again."""
    version = state.advance(connection, "catalog")
    for chunk in chunks(rematch):
        connection.execute(sa.update(faqs).where(faqs.c.id.in_(chunk)).values(version=version))
        state.write(connection, wordings=version)


def changed_since(connection: Connection, version: int) -> list[int]:
    return list(connection.scalars(sa.select(faqs.c.id).where(faqs.c.version > version)))


def counts(connection: Connection) -> tuple[int, int]:
    """Return how many FAQs and how many wordings are served."""
    query = sa.select(sa.func.count(faqs.c.id.distinct()), sa.func.count()).join_from(faqs, wordings)
    return connection.execute(query.where(_SERVED, faqs.c.id != NO_FAQ_ID)).one()


def served_wordings(connection: Connection, changed_since: int = -1) -> list[Wording]:
    """Return the counter-examples and the served FAQs' wordings, where those changed after this catalog version."""
    query = sa.select(*_WORDING_COLUMNS).join(faqs).where(_SERVED, ~faqs.c.context_only)
    query = query.where(faqs.c.version > changed_since)
    return [Wording(*row) for row in connection.execute(query.order_by(wordings.c.faq_id, wordings.c.id))]


def wordings_by_faq(connection: Connection, ids: Sequence[int] | None = None) -> defaultdict[int, list[Wording]]:
    query = sa.select(*_WORDING_COLUMNS).order_by(wordings.c.id)
    found = defaultdict(list)
    for row in connection.execute(query if ids is None else query.where(wordings.c.faq_id.in_(ids))):
        found[row.faq_id].append(Wording(*row))
    return found


def load_wordings(connection: Connection, faq_id: int) -> list[Wording]:
    """Load one FAQ's wordings or, with `NO_FAQ_ID`, the counter-examples."""
    return wordings_by_faq(connection, [faq_id])[faq_id]


def wording_texts(connection: Connection) -> Iterable[tuple[int, str]]:
    """Return the FAQ id and the text of every wording."""
    return connection.execute(sa.select(wordings.c.faq_id, wordings.c.text))


def add_wordings(connection: Connection, new: Sequence[Wording]) -> list[Wording]:
    """Store wordings and return them, but for customers' words that were erased meanwhile. Repeats are ignored."""
    borrowed = [wording.text_id for wording in new if wording.origin == "message"]
    credit_authors(connection, borrowed)
    known = {
        id
        for chunk in chunks(borrowed)
        for table in (messages, authors)
        for id in connection.scalars(sa.select(table.c.text_id).distinct().where(table.c.text_id.in_(chunk)))
    }
    kept = [wording for wording in new if wording.origin != "message" or wording.text_id in known]
    insert(connection, wordings, [wording.as_row() for wording in kept], on_conflict="DO NOTHING")
    return kept


def credit_authors(connection: Connection, text_ids: Iterable[int]) -> None:
    """Note who has said these texts, unless the owner wrote them first."""
    c = messages.c
    has_authors = sa.exists().where(authors.c.text_id == c.text_id)
    is_owners = sa.exists().where(wordings.c.text_id == c.text_id, wordings.c.origin != "message")
    query = sa.select(c.text_id, sa.func.min(c.id).label("message_id"), c.sender).where(has_authors | ~is_owners)
    for chunk in chunks(text_ids):
        one_for_each_sender = connection.execute(query.where(c.text_id.in_(chunk)).group_by(c.text_id, c.sender))
        insert(connection, authors, [row._asdict() for row in one_for_each_sender], on_conflict="DO NOTHING")


def remove_wordings(connection: Connection, faq_id: int, text_ids: Iterable[int]) -> None:
    for chunk in chunks(text_ids):
        connection.execute(sa.delete(wordings).where(wordings.c.faq_id == faq_id, wordings.c.text_id.in_(chunk)))


def load_merged(connection: Connection) -> list[FaqRow]:
    """Load the FAQs that were removed by a merge. `merged_into` names the FAQ that stands for each now."""
    merged_into = merged(connection)
    rows = _load(connection, faqs.c.removed.is_not(None), faqs.c.merged_into.is_not(None)) if merged_into else []
    return [replace(row, merged_into=merged_into[row.id]) for row in rows]


def merged(connection: Connection) -> dict[int, int]:
    """Return, for each FAQ that was removed by a merge, the id of the FAQ that stands for it now."""
    query = sa.select(faqs.c.id, faqs.c.merged_into).where(faqs.c.removed.is_not(None), faqs.c.merged_into.is_not(None))
    into: dict[int, int] = dict(connection.execute(query).all())
    while onward := {id: into[kept] for id, kept in into.items() if kept in into and into[kept] != kept}:
        into |= onward
    return into


def successors(connection: Connection) -> dict[int, int]:
    """Map each FAQ id to the served FAQ that stands for it now: itself, or the one that it was merged into.

    Drafts, removed FAQs and those that are only follow-ups are left out.
    """
    served = connection.scalars(sa.select(faqs.c.id).where(_SERVED, ~faqs.c.context_only))
    found = {id: id for id in [NO_FAQ_ID, *served]}
    return {id: into for id, into in merged(connection).items() if into in found} | found
