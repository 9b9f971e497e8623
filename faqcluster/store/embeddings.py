"""What an encoder made: one vector for each distinct text, the fitted matcher, and the crowds in the traffic."""

from collections.abc import Iterable, Iterator, Mapping

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store import state
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import crowds, examples, matchers, messages, vectors, wordings

TEXT_TABLES = (wordings, examples, messages)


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
    connection.execute(sa.delete(matchers))


def matcher_version(connection: Connection, encoder_id: int, kind: str) -> int | None:
    return connection.scalar(sa.select(matchers.c.version).filter_by(encoder_id=encoder_id, kind=kind))


def load_matcher(connection: Connection, encoder_id: int, kind: str) -> tuple[int, bytes] | None:
    query = sa.select(matchers.c.version, matchers.c.data).filter_by(encoder_id=encoder_id, kind=kind)
    return connection.execute(query).first()


def save_matcher(connection: Connection, encoder_id: int, kind: str, version: int, data: bytes) -> None:
    connection.execute(sa.delete(matchers).filter_by(encoder_id=encoder_id, kind=kind))
    connection.execute(sa.insert(matchers), {"encoder_id": encoder_id, "kind": kind, "version": version, "data": data})
    state.advance(connection, "fits")


def load_crowds(connection: Connection, encoder_id: int) -> bytes | None:
    return connection.scalar(sa.select(crowds.c.data).filter_by(encoder_id=encoder_id))


def save_crowds(connection: Connection, encoder_id: int, data: bytes | None) -> None:
    connection.execute(sa.delete(crowds))
    if data:
        connection.execute(sa.insert(crowds), {"encoder_id": encoder_id, "data": data})
