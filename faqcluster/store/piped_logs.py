"""Logs that came through a pipe, which are known again by a hash of their rows."""

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.statements import insert
from faqcluster.store.tables import messages, piped_logs


def names(connection: Connection) -> dict[int, str]:
    """Return the name of each earlier log, by its hash."""
    return {row.digest: row.name for row in connection.execute(sa.select(piped_logs))}


def add(connection: Connection, digest: int, name: str) -> None:
    insert(connection, piped_logs, [{"digest": digest, "name": name}], on_conflict="DO NOTHING")


def count_messages(connection: Connection, source: str, stored_before: float, limit: int) -> int:
    """Count a source's earlier messages, up to a limit."""
    is_earlier = sa.type_coerce(messages.c.stored_at, sa.Double) < stored_before
    return len(
        connection.scalars(sa.select(messages.c.id).where(messages.c.source == source, is_earlier).limit(limit)).all()
    )
