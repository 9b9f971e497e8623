"""What an encoder made: one vector for each distinct text, and the fitted matcher with its sample of the traffic."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.records import FaqRecord
from faqcluster.store import state
from faqcluster.store.faqs import FaqRow
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import examples, matchers, messages, traffic, vectors, wordings
from faqcluster.text.fingerprints import fingerprint
from faqcluster.text.splitting import opening

TEXT_TABLES = (wordings, examples, messages)


def answer_openings(faqs: Iterable[FaqRow | FaqRecord]) -> list[str]:
    """Return the texts of these FAQs that have stored vectors without being in `TEXT_TABLES`. Every fit needs them."""
    return [text for faq in faqs if (text := opening(faq.answer or ""))]


def encoder_in_use(facts: Mapping[str, Any]) -> int:
    """Return the id of the database's encoder, from its `state`. Without an encoder, it is the id of no vector."""
    return fingerprint(facts.get("encoder", {}).get("identity", ""))


def load(connection: Connection, encoder_id: int, text_ids: Iterable[int]) -> Iterator[tuple[int, bytes]]:
    query = sa.select(vectors.c.text_id, vectors.c.vector).where(
        vectors.c.encoder_id == encoder_id, vectors.c.text_id.in_(sa.bindparam("ids", expanding=True))
    )
    for chunk in chunks(text_ids):
        yield from connection.execute(query, {"ids": chunk})


def save(connection: Connection, encoder_id: int, by_text_id: Mapping[int, bytes]) -> None:
    """Store the vectors that are new. All writers go in one order, so that no two deadlock."""
    rows = [{"text_id": id, "encoder_id": encoder_id, "vector": vector} for id, vector in sorted(by_text_id.items())]
    insert(connection, vectors, rows, on_conflict="DO NOTHING")


def exist(connection: Connection) -> bool:
    return connection.scalar(sa.select(vectors.c.text_id).limit(1)) is not None


def texts_without(connection: Connection, encoder_id: int, table: sa.Table, after: int, limit: int) -> dict[int, str]:
    """Return the next texts in one of `TEXT_TABLES` that this encoder has no vector for, by their ids."""
    has_vector = sa.exists().where(vectors.c.text_id == table.c.text_id, vectors.c.encoder_id == encoder_id)
    query = sa.select(table.c.text_id, table.c.text).where(table.c.text_id > after, ~has_vector)
    return dict(connection.execute(query.order_by(table.c.text_id).limit(limit)).all())


def delete_others(connection: Connection, encoder_id: int, after: int, limit: int) -> int | None:
    """Delete other encoders' vectors among the next `limit`. Returns the text id to go on after, if there are more."""
    id = vectors.c.text_id
    last: int | None = connection.scalar(sa.select(id).where(id > after).order_by(id).offset(limit).limit(1))
    others = sa.delete(vectors).where(id > after, vectors.c.encoder_id != encoder_id)
    connection.execute(others if last is None else others.where(id <= last))
    return last


def delete_matchers(connection: Connection) -> None:
    """Delete what may hold the words of deleted messages, and keep a fit that is under way from being stored."""
    connection.execute(sa.delete(matchers))
    connection.execute(sa.delete(traffic).where(~sa.exists().where(messages.c.text_id == traffic.c.text_id)))
    state.write(connection, examples_deleted=state.advance(connection, "examples"))


def matcher_versions(connection: Connection, encoder_id: int, kind: str) -> tuple[int, int] | None:
    """Return the counters of wordings and of examples as they were when the stored matcher was fitted."""
    query = sa.select(matchers.c.wordings, matchers.c.examples).filter_by(encoder_id=encoder_id, kind=kind)
    return connection.execute(query).first()


def load_matcher(connection: Connection, encoder_id: int, kind: str) -> tuple[int, int, bytes] | None:
    query = sa.select(matchers.c.wordings, matchers.c.examples, matchers.c.data)
    return connection.execute(query.filter_by(encoder_id=encoder_id, kind=kind)).first()


def save_matcher(connection: Connection, encoder_id: int, kind: str, wordings: int, examples: int, data: bytes) -> int:
    """Replace the matcher of this kind, and those of other encoders. Returns the new count of fits."""
    connection.execute(sa.delete(matchers).where((matchers.c.kind == kind) | (matchers.c.encoder_id != encoder_id)))
    row = {"encoder_id": encoder_id, "kind": kind, "wordings": wordings, "examples": examples}
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        # As a parameter it would be copied twice, and a large bot's matcher has hundreds of megabytes.
        added = connection.execute(sa.insert(matchers).values(**row, data=sa.func.zeroblob(len(data))))
        with driver.blobopen(matchers.name, "data", added.lastrowid) as blob:
            blob.write(data)
    else:
        connection.execute(sa.insert(matchers).values(**row, data=data))
    return state.advance(connection, "fits")


def load_traffic(connection: Connection) -> list[tuple[str, str]]:
    """Return the text and the tags of one message for each text in the sample of the traffic."""
    first = sa.select(sa.func.min(messages.c.number)).where(messages.c.text_id == traffic.c.text_id).scalar_subquery()
    numbers = connection.scalars(sa.select(first).select_from(traffic).order_by(traffic.c.text_id)).all()
    query = sa.select(messages.c.text, messages.c.tags).order_by(messages.c.text_id)
    return [row for chunk in chunks(numbers) for row in connection.execute(query.where(messages.c.number.in_(chunk)))]


def save_traffic(connection: Connection, text_ids: Collection[int]) -> None:
    connection.execute(sa.delete(traffic))
    insert(connection, traffic, [{"text_id": id} for id in text_ids])
    state.advance(connection, "examples")
