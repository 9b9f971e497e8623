"""Learnt examples: real messages of which an admin or a customer has said which FAQ answers them, or which does not.

A message is at most one example. A row keeps the FAQ that was named; merges are followed when it is loaded, so undoing
a merge needs no change here. Every change advances the counter `examples`, and stamps its rows with the new count.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from itertools import islice
from time import time
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.records import NO_FAQ_ID
from faqcluster.store import faqs, state, tables
from faqcluster.store.database import Database
from faqcluster.store.messages import MessageRow, find, with_feedback
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import examples, messages
from faqcluster.text.fingerprints import text_id

ADMIN_KINDS = ("label", "mark", "file")
CUSTOMER_KINDS = ("click", "none", "helpful", "unhelpful")
CORRECTION = "correction"
"""The kind of a message that an admin made a wording. It is not loaded, but it keeps customers' feedback out."""

MOST = 100_000
"""Customers' examples fill what admins' examples leave of this number."""
MOST_OF_A_SENDER = 13
"""A sender with more clicks and thumbs than this has no examples, since the matcher would give them no weight."""
_BATCH = 2_000
_BLANK = text_id("")


class Example(NamedTuple):
    id: str
    """The id of its message."""
    text: str
    text_id: int
    sender: int | None
    tags: str
    """Canonical JSON, as a message has them."""
    faq_id: int
    """`NO_FAQ_ID` says that no FAQ answers it; in the kind `none`, only that none of the offered ones does."""
    fits: bool
    """False says that this FAQ is wrong, and that the right one is not known."""
    kind: str
    offered: tuple[int, ...]
    """The FAQ that the bot answered with, or else the candidates of its reply."""
    made_at: float
    """When it was judged, in seconds since 1970. It says nothing about FAQs that were created later."""
    taken_back: bool = False
    revision: int = 0
    """The counter `examples` at its last change."""


_c = examples.c
_COLUMNS = [sa.type_coerce(_c[name], sa.Double) if name == "made_at" else _c[name] for name in Example._fields]
_REPLACED = "(id) DO UPDATE SET " + ", ".join(f'"{name}" = excluded."{name}"' for name in examples.c.keys()[1:])
_VOTERS = sa.select(messages.c.sender).where(
    messages.c.feedback.is_not(None),
    ~messages.c.handled,
    messages.c.faq_id.is_not(None) | messages.c.chosen_id.is_not(None),
)
"""The sender of each click or thumb that could become an example."""


def of_message(row: MessageRow, faq_id: int, fits: bool, kind: str, made_at: float) -> Example:
    offered = (row["faq_id"],) if row["faq_id"] else _ids(row["candidates"])
    return Example(
        row["id"], row["text"], row["text_id"], row["sender"], row["tags"], faq_id, fits, kind, offered, made_at
    )


def _ids(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split()))


def _load(connection: Connection, *conditions: Any) -> Iterator[Example]:
    """Yield examples with their merges followed. Corrections, and those of FAQs out of use, come as taken back."""
    now = faqs.successors(connection)
    query = sa.select(*_COLUMNS).where(*conditions).order_by(_c.made_at, _c.text_id, _c.id)
    for *message, faq_id, fits, kind, shown, made_at, taken_back, revision in connection.execute(query):
        is_out = taken_back or faq_id not in now or kind == CORRECTION
        shown = tuple(now[id] for id in _ids(shown) if id in now)
        yield Example._make((*message, now.get(faq_id, faq_id), fits, kind, shown, made_at, is_out, revision))


def load(connection: Connection, kinds: Collection[str] = ()) -> list[Example]:
    """Load the examples that are in force, oldest first. With `kinds`, only those of these kinds are loaded."""
    found = _load(connection, ~_c.taken_back, *([_c.kind.in_(kinds)] if kinds else []))
    return [example for example in found if not example.taken_back]


def rejudged(connection: Connection, revision: int, limit: int) -> set[str]:
    """Return up to `limit` texts whose example an admin has made or taken back after `revision`."""
    query = sa.select(_c.text).where(_c.revision > revision, _c.kind.not_in(CUSTOMER_KINDS) | _c.taken_back)
    return set(connection.scalars(query.distinct().limit(limit)))


def of_texts(connection: Connection, texts: Collection[str]) -> list[Example]:
    """Load the admins' examples that are in force and have one of these texts, oldest first."""
    found = _load(connection, _c.text_id.in_(list(map(text_id, texts))), _c.kind.in_(ADMIN_KINDS))
    return [example for example in found if not example.taken_back]


def count(connection: Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(examples)) or 0


def save(connection: Connection, new: Sequence[Example]) -> None:
    """Store examples. Each replaces any earlier example of the same message."""
    if new:
        # Once its row is replaced, nothing else would say that a customer's example was taken back.
        refused = sa.select(_c.id).where(_c.taken_back, _c.kind.in_(CUSTOMER_KINDS))
        for ids in chunks(each.id for each in new if each.kind not in CUSTOMER_KINDS):
            _clear_feedback(connection, connection.scalars(refused.where(_c.id.in_(ids))).all())
        stamp = {"revision": state.advance(connection, "examples"), "learnt_at": time()}
        rows = [each._asdict() | stamp | {"offered": " ".join(map(str, each.offered))} for each in new]
        insert(connection, examples, rows, on_conflict=_REPLACED)


def take_back(connection: Connection, ids: Iterable[str], kinds: Collection[str]) -> list[str]:
    """Put these examples out of force, if they are of these kinds. Returns the ids of those that were in force."""
    revision = state.read(connection)["examples"] + 1
    update = sa.update(examples).where(~_c.taken_back, _c.kind.in_(kinds)).values(taken_back=True, revision=revision)
    taken = [id for chunk in chunks(ids) for id in connection.scalars(update.where(_c.id.in_(chunk)).returning(_c.id))]
    if taken:
        state.advance(connection, "examples")
    return taken


def undo(connection: Connection, ids: Iterable[str], *, relearn: bool) -> list[str]:
    """Take back admins' examples as if they had never been made. Returns the ids of those that were in force.

    Each row stays under another id, by which other processes notice the change. That frees its message for the
    customer's feedback, which is learnt at once with `relearn`, and otherwise by the next `collect`.
    """
    taken = take_back(connection, ids, ADMIN_KINDS)
    for id in taken:
        connection.execute(sa.delete(examples).where(_c.id == f"{id} undone"))
        connection.execute(sa.update(examples).where(_c.id == id).values(id=f"{id} undone"))
    if relearn:
        rows = [row for id in taken if (row := find(connection, id)) and row["feedback"] and not row["handled"]]
        flooders = {sender for sender in {row["sender"] for row in rows} if _is_flooder(connection, sender)}
        save(connection, list(_from_feedback(rows, flooders)))
    return taken


def delete(connection: Connection, column: str, values: Iterable[object]) -> list[str]:
    """Delete the examples that have one of these values in this column, and return their ids."""
    statements = (sa.delete(examples).where(_c[column].in_(chunk)).returning(_c.id) for chunk in chunks(values))
    if ids := [id for statement in statements for id in connection.scalars(statement)]:
        state.write(connection, examples_deleted=state.advance(connection, "examples"))
    return ids


def collect(db: Database, most: int = MOST) -> int:
    """Bring customers' examples into line with the newest feedback on stored messages. Returns how many are new.

    A message that an admin has judged, or whose example was taken back, is left as it is. All messages without a sender
    count as one sender's. The caller holds the run lock; replies are held up for one short transaction at a time.
    """
    with db.reading() as connection:
        known = connection.execute(sa.select(_c.id, _c.kind, _c.faq_id, _c.taken_back)).all()
        judged = {row.id for row in known if row.kind not in CUSTOMER_KINDS}
        room = max(0, most - sum(row.kind in ADMIN_KINDS and not row.taken_back for row in known))
        flooders = _flooders(connection)
        with closing(with_feedback(connection)) as rows:
            wanted = list(islice((e for e in _from_feedback(rows, flooders) if e.id not in judged), room))
    taken_back = {row.id for row in known if row.taken_back}
    learnt = {row.id: (row.kind, row.faq_id) for row in known if row.id not in judged and not row.taken_back}
    new = [each for each in wanted if each.id not in taken_back and learnt.get(each.id) != (each.kind, each.faq_id)]
    for ids in chunks(learnt.keys() - {each.id for each in wanted}, _BATCH):
        with db.writing() as connection:
            delete(connection, "id", set(ids) - _settled(connection, ids))
        db.give_way()
    for some in chunks(new, _BATCH):
        with db.writing() as connection:
            settled = _settled(connection, [each.id for each in some])
            save(connection, [each for each in some if each.id not in settled])
        db.give_way()
    return len(new)


def _settled(connection: Connection, ids: Sequence[str]) -> set[str]:
    """Return the ids of those messages that an admin has judged, or whose example an admin has taken back."""
    is_settled = _c.kind.not_in(CUSTOMER_KINDS) | _c.taken_back
    return set(connection.scalars(sa.select(_c.id).where(_c.id.in_(ids), is_settled)))


def _flooders(connection: Connection) -> set[int | None]:
    """Return the senders who have given more than `MOST_OF_A_SENDER` clicks and thumbs."""
    return set(connection.scalars(_VOTERS.group_by(messages.c.sender).having(sa.func.count() > MOST_OF_A_SENDER)))


def _is_flooder(connection: Connection, sender: int | None) -> bool:
    return bool(connection.execute(_VOTERS.where(messages.c.sender == sender).offset(MOST_OF_A_SENDER).limit(1)).all())


def _from_feedback(rows: Iterable[MessageRow], flooders: Collection[int | None]) -> Iterator[Example]:
    """Turn customers' feedback into examples. A thumb counts for the FAQ whose answer was shown."""
    for row in rows:
        chosen_id, feedback = row["chosen_id"], row["feedback"]
        if row["faq_id"] and chosen_id is not None and feedback == "unhelpful":
            feedback = "chose"  # The thumbs-down was for the direct answer, and the choice came after it.
        faq_id = row["faq_id"] if chosen_id is None else chosen_id
        if faq_id is None or row["text_id"] == _BLANK or row["sender"] in flooders:
            continue
        kind = "none" if faq_id == NO_FAQ_ID else "click" if feedback == "chose" else str(feedback)
        yield of_message(row, faq_id, kind != "unhelpful", kind, row["stored_at"])


def outdated(connection: Connection, cutoff: datetime) -> Sequence[str]:
    """Return the ids of the examples that a purge deletes. Admins' examples in force stay, and so do recent ones."""
    is_recent = sa.exists().where(messages.c.id == _c.id, messages.c.sent_at >= cutoff)
    return connection.scalars(sa.select(_c.id).where(_c.kind.not_in(ADMIN_KINDS) | _c.taken_back, ~is_recent)).all()


def purge(connection: Connection, ids: Sequence[str]) -> None:
    """Delete these examples. A message that outlives the purge loses its feedback, or it would be collected again."""
    _clear_feedback(connection, ids)
    delete(connection, "id", ids)


def _clear_feedback(connection: Connection, ids: Sequence[str]) -> None:
    if ids:
        connection.execute(sa.update(messages).where(messages.c.id.in_(ids)).values(feedback=None, chosen_id=None))


def of_faq(connection: Connection, faq_id: int, limit: int, offset: int) -> tuple[dict[str, int], Sequence[Any]]:
    """Count an FAQ's examples in force by kind, and return the id, text, kind, fit and time of the newest too."""
    merged = faqs.merged(connection)
    ids = [faq_id, *(id for id, into in merged.items() if into == faq_id)]
    conditions = _c.faq_id.in_(ids), ~_c.taken_back, _c.kind != CORRECTION
    counts = dict(connection.execute(sa.select(_c.kind, sa.func.count()).where(*conditions).group_by(_c.kind)).all())
    query = sa.select(_c.id, _c.text, _c.kind, _c.fits, _c.made_at).where(*conditions)
    return counts, connection.execute(query.order_by(_c.made_at.desc(), _c.id).limit(limit).offset(offset)).all()


def count_fitting(connection: Connection) -> Counter[int]:
    """Count, by the id of the FAQ that is served, the different texts that it has learnt to answer."""
    query = sa.select(_c.faq_id, sa.func.count(_c.text_id.distinct())).where(_c.fits, ~_c.taken_back)
    served, found = faqs.successors(connection), Counter[int]()
    for faq_id, count in connection.execute(query.where(_c.kind != CORRECTION).group_by(_c.faq_id)):
        found[served.get(faq_id, faq_id)] += count
    return found


def judged_by_admins(
    connection: Connection, text_ids: Iterable[int]
) -> tuple[set[tuple[int, str]], set[tuple[int, str]]]:
    """Return two sets of text ids with tags: those that an admin has labelled, and those labelled "no FAQ"."""
    query = sa.select(_c.text_id, _c.tags, _c.faq_id).where(_c.kind.in_(ADMIN_KINDS), _c.fits, ~_c.taken_back)
    served = faqs.successors(connection)
    rows = [row for chunk in chunks(text_ids) for row in connection.execute(query.where(_c.text_id.in_(chunk)))]
    return {row[:2] for row in rows if row.faq_id in served}, {row[:2] for row in rows if row.faq_id == NO_FAQ_ID}


def count_learnt(connection: Connection, since: datetime | None = None, before: datetime | None = None) -> Counter[str]:
    """Count by kind the examples that were learnt in a period, or ever, and have not been taken back."""
    query = sa.select(_c.kind, sa.func.count()).where(_c.kind.in_(ADMIN_KINDS + CUSTOMER_KINDS), ~_c.taken_back)
    if since:
        query = query.where(_c.learnt_at >= since)
    if before:
        query = query.where(_c.learnt_at < before)
    return Counter(dict(connection.execute(query.group_by(_c.kind)).all()))


def thumbs_down(connection: Connection, since: datetime, limit: int) -> list[tuple[int, int | None, datetime]]:
    """Return the FAQ, the sender and the time of the newest answers with a thumbs-down that no admin has overruled."""
    m = messages.c
    is_overruled = sa.case((_c.taken_back, _c.kind == "unhelpful"), else_=_c.fits & (_c.faq_id == m.faq_id))
    query = sa.select(m.faq_id, m.sender, m.sent_at).where(m.feedback == "unhelpful", m.sent_at >= since)
    query = query.where(~sa.exists().where(_c.id == m.id, is_overruled))
    return [row for row in connection.execute(query.order_by(m.sent_at.desc()).limit(limit)) if row.faq_id]


def clicks_by_sender(connection: Connection, among_newest: int) -> Counter[int | None]:
    """Count by sender the newest clicks on an FAQ, and as many on "none of these"."""
    m = messages.c
    query = sa.select(m.sender).where(~m.handled).order_by(m.sent_at.desc()).limit(among_newest)
    return Counter(
        sender for kind in ("chose", "none") for sender in connection.scalars(query.filter_by(feedback=kind))
    )


def taught(connection: Connection, ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """Map each of these messages to the kind and the FAQ of an admin's label or correction that still holds."""
    w = tables.wordings.c
    is_wording = sa.exists().where(w.text_id == _c.text_id, w.faq_id == _c.faq_id)
    holds = (_c.kind == "label") | ((_c.kind == CORRECTION) & is_wording)
    query = sa.select(_c.id, _c.kind, _c.faq_id).where(_c.id.in_(ids), holds, ~_c.taken_back)
    rows = connection.execute(query).all()
    served = faqs.successors(connection) if rows else {}
    return {id: (kind, served[faq_id]) for id, kind, faq_id in rows if faq_id in served}
