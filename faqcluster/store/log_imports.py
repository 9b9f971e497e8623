"""What imports have to remember: which logs came through a pipe, and the rows of the log that is being read.

The rows take bounded memory. Each class has a private temporary database, which SQLite moves to disk as it grows and
deletes when it is closed.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.store.statements import insert
from faqcluster.store.tables import messages, piped_logs

_LONGEST_THREAD = 20


def piped_names(connection: Connection) -> dict[int, str]:
    """Return the name of each log that came through a pipe, by the hash of its rows."""
    return {row.digest: row.name for row in connection.execute(sa.select(piped_logs))}


def add_piped(connection: Connection, digest: int, name: str) -> None:
    insert(connection, piped_logs, [{"digest": digest, "name": name}], on_conflict="DO NOTHING")


def count_messages(connection: Connection, source: str, stored_before: float, limit: int) -> int:
    """Count a source's earlier messages, up to a limit."""
    is_earlier = sa.type_coerce(messages.c.stored_at, sa.Double) < stored_before
    query = sa.select(messages.c.id).where(messages.c.source == source, is_earlier)
    return len(connection.scalars(query.limit(limit)).all())


class _Scratch:
    def __init__(self, schema: str) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(f"PRAGMA cache_size=-32000; {schema}")

    def close(self) -> None:
        self._db.close()


class Tally(_Scratch):
    """Counts equal rows."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE seen (item INTEGER PRIMARY KEY, times INTEGER)")

    def count(self, item: int) -> int:
        """Count the item, and return how often it was seen before."""
        sql = "INSERT INTO seen VALUES (?, 0) ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times"
        return self._db.execute(sql, (item,)).fetchone()[0]


class Line(NamedTuple):
    """As much of a turn as pairing needs. The numbers are hashes of the log's own ids."""

    conversation: int
    time: float | None
    id: int | None
    answers: int | None
    message_id: str | None
    """The stored message, if the turn is a customer's."""
    weight: int
    """How likely a customer's turn is to be what an agent answers."""
    reply: str | None
    """The redacted text, if the turn is an agent's."""


class Transcript(_Scratch):
    """Puts the turns of a log in the order of their conversations, whatever order the file has."""

    def __init__(self) -> None:
        super().__init__(f"CREATE TABLE lines ({', '.join(Line._fields)})")

    def add(self, lines: Iterable[Line]) -> None:
        self._db.executemany(f"INSERT INTO lines VALUES ({', '.join('?' * len(Line._fields))})", lines)

    def in_order(self) -> Iterator[Line]:
        """Yield each conversation from its start, or nothing if no agent speaks."""
        if not self._db.execute("SELECT 1 FROM lines WHERE reply IS NOT NULL").fetchone():
            return
        self._db.execute("CREATE INDEX by_id ON lines (id, conversation) WHERE id IS NOT NULL")
        newest_first = self._time_of("ASC") > self._time_of("DESC")  # as in many exports
        order, reverse, step = ("DESC", "ASC", 1) if newest_first else ("ASC", "DESC", -1)
        customers = "SELECT conversation FROM lines WHERE reply IS NULL"
        if not self._db.execute(
            f"SELECT 1 FROM lines WHERE reply NOT NULL AND conversation IN ({customers})"
        ).fetchone():
            # The log names no conversations, and agents go by their own names. Each answers the customer before them.
            self._db.execute(f"""
                UPDATE lines AS agent SET conversation = (
                    {customers} AND rowid BETWEEN min(agent.rowid, agent.rowid + {step * _LONGEST_THREAD})
                        AND max(agent.rowid, agent.rowid + {step * _LONGEST_THREAD})
                    ORDER BY rowid {reverse} LIMIT 1
                ) WHERE reply NOT NULL AND answers IS NULL
            """)
        yield from map(Line._make, self._db.execute(f"SELECT * FROM lines ORDER BY conversation, time, rowid {order}"))

    def _time_of(self, order: str) -> float:
        row = self._db.execute(f"SELECT time FROM lines WHERE time IS NOT NULL ORDER BY rowid {order}").fetchone()
        return row[0] if row else 0

    def message_answered_by(self, line: Line) -> str | None:
        """Follow an agent's turn to the message that the log says it answers, through the agent's earlier turns."""
        for _ in range(_LONGEST_THREAD):
            # Some logs number the turns of each conversation from 1.
            sql = "SELECT * FROM lines WHERE id = :answers"
            sql = f"{sql} AND conversation = :conversation UNION ALL {sql} LIMIT 1"
            if line.answers is None or not (row := self._db.execute(sql, line._asdict()).fetchone()):
                break
            if (line := Line._make(row)).message_id:
                return line.message_id
        return None
