"""Access keys, sign-in links and sessions. Only a digest of each secret is stored."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.tables import credentials


@dataclass(frozen=True, slots=True)
class Credential:
    name: str
    role: str
    """Either "ask" or "admin"."""
    created_at: datetime


_ROWS = sa.select(credentials.c.name, credentials.c.role, credentials.c.created_at)


def add(connection: Connection, kind: str, name: str, role: str, digest: str, lifetime: timedelta | None) -> None:
    now = datetime.now(UTC)
    connection.execute(sa.delete(credentials).where(credentials.c.expires_at < now))
    row = {"kind": kind, "name": name, "role": role, "digest": digest}
    connection.execute(sa.insert(credentials), {**row, "created_at": now, "expires_at": lifetime and now + lifetime})


def keys(connection: Connection) -> dict[str, Credential]:
    """Return the access keys by their digests, oldest first."""
    query = _ROWS.add_columns(credentials.c.digest).filter_by(kind="key").order_by(credentials.c.id)
    return {row.digest: Credential(*row[:3]) for row in connection.execute(query)}


def find(connection: Connection, kind: str, digest: str) -> Credential | None:
    """Find a link or a session, unless it has expired."""
    query = _ROWS.filter_by(kind=kind, digest=digest).where(credentials.c.expires_at > datetime.now(UTC))
    row = connection.execute(query).first()
    return Credential(*row) if row else None


def remove(connection: Connection, **equal: str) -> int:
    return connection.execute(sa.delete(credentials).filter_by(**equal)).rowcount
