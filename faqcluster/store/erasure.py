"""Deleting messages, and finding what was derived from them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from time import time
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store import examples, reviews, tables
from faqcluster.store.messages import MessageRow
from faqcluster.store.statements import chunks, insert, present
from faqcluster.store.tables import (
    authors,
    decisions,
    deleted,
    erased_senders,
    faqs,
    members,
    messages,
    vectors,
    wording_changes,
    wordings,
)
from faqcluster.text.fingerprints import fingerprint

T = TypeVar("T")


def _mark(message_id: str) -> int:
    return int(message_id[:15], 16)


def deleted_ids(connection: Connection, ids: Iterable[str]) -> set[str]:
    """Return those of these message ids that were stored once, and then erased or purged."""
    by_mark = {_mark(id): id for id in ids}
    return {by_mark[mark] for mark in present(connection, deleted.c.mark, by_mark)}


def erased_texts(connection: Connection, text_ids: Iterable[int]) -> set[int]:
    """Return those of these text ids that were wordings once and were erased, unless they are wordings again."""
    erased = _marked(connection, "text", text_ids)
    return erased - in_wordings(connection, erased)


def erased_keys(connection: Connection, keys: Iterable[str]) -> set[str]:
    """Return those of these keys that were made from an erased question, unless an FAQ still goes by them."""
    erased = _marked(connection, "key", keys)
    return erased and erased - set(connection.scalars(sa.select(faqs.c.key).where(faqs.c.removed.is_(None))))


def remember_erased(connection: Connection, kind: str, values: Iterable[object]) -> None:
    """Keep a hash of each value, by which it is known again.

    `kind` is "text" for text ids, "key" for FAQs' keys, or "said" for pairs of a sender and a text id.
    """
    insert(connection, deleted, [{"mark": _hash(kind, value)} for value in values], on_conflict="DO NOTHING")


def _hash(kind: str, value: object) -> int:
    return fingerprint(f"erased {kind} {value}")


def _marked(connection: Connection, kind: str, values: Iterable[T]) -> set[T]:
    by_mark = {_hash(kind, value): value for value in values}
    return {by_mark[mark] for mark in present(connection, deleted.c.mark, by_mark)}


def erasure_times(connection: Connection, said: Iterable[tuple[int, int]]) -> dict[tuple[int, int], float]:
    """Of these pairs of a sender and a text id, return those that were erased, each with when that was last done."""
    erased = _marked(connection, "said", said)
    times = _times_of_erasure(connection, [sender for sender, _ in erased])
    return {pair: times[pair[0]] for pair in erased if pair[0] in times}


def _times_of_erasure(connection: Connection, senders: Iterable[int | None]) -> dict[int | None, float]:
    by_mark = {_hash("sender", sender): sender for sender in senders}
    queries = (sa.select(erased_senders).where(erased_senders.c.mark.in_(chunk)) for chunk in chunks(by_mark))
    return {by_mark[mark]: erased_at for query in queries for mark, erased_at in connection.execute(query)}


def erase_held(connection: Connection, rows: Sequence[MessageRow]) -> None:
    """Of messages that are not stored yet, count those as deleted whose sender was erased after they were routed."""
    times = _times_of_erasure(connection, (row["sender"] for row in rows))
    _remember_deleted(connection, [row["id"] for row in rows if row["stored_at"] <= times.get(row["sender"], 0)])


def _among(connection: Connection, column: sa.Column[int], values: Iterable[int], *conditions: Any) -> set[int]:
    query = sa.select(column).where(*conditions).distinct()
    return {value for chunk in chunks(values) for value in connection.scalars(query.where(column.in_(chunk)))}


def _delete_messages(connection: Connection, *conditions: Any) -> Sequence[str]:
    ids = connection.scalars(sa.delete(messages).where(*conditions).returning(messages.c.id)).all()
    _remember_deleted(connection, ids)
    return ids


def _remember_deleted(connection: Connection, ids: Iterable[str]) -> None:
    insert(connection, deleted, [{"mark": _mark(id)} for id in ids], on_conflict="DO NOTHING")


def _said_by(connection: Connection, senders: Collection[int]) -> set[tuple[int, int]]:
    holders = messages, tables.examples, authors
    parts = (sa.select(table.c.sender, table.c.text_id).where(table.c.sender.in_(senders)) for table in holders)
    return {(sender, text_id) for sender, text_id in connection.execute(sa.union(*parts))}


def texts_of(connection: Connection, senders: Collection[int]) -> set[int]:
    """Return the ids of all texts that these senders are known to have said."""
    return {text_id for _, text_id in _said_by(connection, senders)}


def delete_messages_of(connection: Connection, senders: Collection[int]) -> int:
    """Delete these senders' messages with their examples and marks, and count the messages."""
    remember_erased(connection, "said", _said_by(connection, senders))
    example_ids = examples.delete(connection, "sender", senders)
    _remember_deleted(connection, example_ids)
    ids = _delete_messages(connection, messages.c.sender.in_(senders))
    reviews.delete(connection, [*ids, *example_ids])
    rows = [{"mark": _hash("sender", sender), "erased_at": time()} for sender in senders]
    insert(connection, erased_senders, rows, on_conflict="(mark) DO UPDATE SET erased_at = excluded.erased_at")
    return len(ids)


def said_by_others(connection: Connection, text_ids: Collection[int], senders: Collection[int]) -> set[int]:
    return {
        text_id
        for table in (messages, authors)
        for text_id in _among(
            connection, table.c.text_id, text_ids, table.c.sender.is_(None) | table.c.sender.not_in(senders)
        )
    } | _among(connection, tables.examples.c.text_id, text_ids, tables.examples.c.sender.not_in(senders))


def borrowed_wordings(connection: Connection, text_ids: Collection[int]) -> list[tuple[int, int]]:
    """Return the FAQ id and text id of each wording, among these texts, that came from a message.

    That includes a proposal's title, which is stored as an admin's wording, and what came back in an exported file.
    """
    has_authors = sa.exists().where(authors.c.text_id == wordings.c.text_id)
    borrowed = (wordings.c.origin == "message") | has_authors
    query = sa.select(wordings.c.faq_id, wordings.c.text_id).where(borrowed)
    return [row for chunk in chunks(text_ids) for row in connection.execute(query.where(wordings.c.text_id.in_(chunk)))]


def authored(connection: Connection, text_ids: Collection[int]) -> set[int]:
    """Return those of these texts that were ever taken from a message into an FAQ."""
    return present(connection, authors.c.text_id, text_ids)


def in_wordings(connection: Connection, text_ids: Collection[int]) -> set[int]:
    return present(connection, wordings.c.text_id, text_ids)


def in_history(connection: Connection, text_ids: Collection[int]) -> set[int]:
    return present(connection, wording_changes.c.text_id, text_ids)


def delete_from_history(connection: Connection, text_ids: Collection[int]) -> None:
    for chunk in chunks(text_ids):
        connection.execute(sa.delete(wording_changes).where(wording_changes.c.text_id.in_(chunk)))


def delete_authors(connection: Connection, senders: Collection[int], except_of: Collection[int]) -> None:
    connection.execute(sa.delete(authors).where(authors.c.sender.in_(senders), authors.c.text_id.not_in(except_of)))


def history(connection: Connection) -> list[tuple[int, dict[str, Any]]]:
    """Return the id and the detail of each decision on an FAQ."""
    query = sa.select(decisions.c.id, decisions.c.detail).where(decisions.c.faq_id.is_not(None))
    return list(connection.execute(query))


def rewrite_history(connection: Connection, id: int, detail: dict[str, Any]) -> None:
    connection.execute(sa.update(decisions).filter_by(id=id).values(detail=detail))


def numbers_before(connection: Connection, cutoff: datetime) -> range:
    """Return the span of message numbers that holds all messages sent before the cutoff."""
    number = messages.c.number + 0  # so that the index of times is used, and the table is not scanned
    query = sa.select(sa.func.min(number), sa.func.max(number)).where(messages.c.sent_at < cutoff)
    first, last = connection.execute(query).one()
    return range(0) if first is None else range(first, last + 1)


def delete_old_messages(connection: Connection, cutoff: datetime, numbers: range) -> int:
    """Delete the messages with these numbers that were sent before the cutoff, and count them."""
    in_span = messages.c.number.between(numbers.start, numbers.stop - 1)
    return len(_delete_messages(connection, in_span, messages.c.sent_at < cutoff))


_HAS_NO_MESSAGE = ~sa.exists().where(messages.c.text_id == members.c.text_id)


def proposals_with(connection: Connection, text_ids: Collection[int]) -> set[int]:
    query = sa.select(members.c.proposal_id).distinct()
    return {id for chunk in chunks(text_ids) for id in connection.scalars(query.where(members.c.text_id.in_(chunk)))}


def proposals_with_lost_members(connection: Connection) -> Sequence[int]:
    return connection.scalars(sa.select(members.c.proposal_id).where(_HAS_NO_MESSAGE).distinct()).all()


def delete_lost_members(connection: Connection, proposal_id: int) -> None:
    connection.execute(sa.delete(members).where(members.c.proposal_id == proposal_id, _HAS_NO_MESSAGE))


_UNNEEDED = sa.and_(
    ~sa.exists().where(messages.c.text_id == vectors.c.text_id),
    ~sa.exists().where(wordings.c.text_id == vectors.c.text_id),
    vectors.c.text_id.not_in(sa.select(tables.examples.c.text_id)),
)


def unneeded_vectors(connection: Connection) -> Iterator[int]:
    """Yield the ids of texts that have a vector, of any encoder, and are stored nowhere."""
    return iter(connection.scalars(sa.select(vectors.c.text_id).where(_UNNEEDED).execution_options(yield_per=10_000)))


def delete_vectors(connection: Connection, text_ids: Iterable[int]) -> None:
    """Delete the vectors of these texts, unless a text has been stored again meanwhile."""
    for chunk in chunks(text_ids):
        connection.execute(sa.delete(vectors).where(vectors.c.text_id.in_(chunk), _UNNEEDED))
