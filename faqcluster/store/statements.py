"""Pieces that several groups of queries share."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Table

T = TypeVar("T")


def chunks(items: Iterable[T], size: int = 5_000) -> Iterator[list[T]]:
    """Yield lists of at most `size` items. The default fits the number of parameters that a statement may have."""
    items = iter(items)
    while chunk := list(islice(items, size)):
        yield chunk


def present(connection: Connection, column: Column[T], values: Iterable[T]) -> set[T]:
    """Return those of the values that a column has. Replies wait for this, so it is plain SQL."""
    select = f"SELECT {column.name} FROM {column.table.name} WHERE {column.name}"
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        found = (driver.execute(f"{select} IN ({','.join('?' * len(some))})", some) for some in chunks(values))
        return {value for rows in found for (value,) in rows}
    return set(connection.exec_driver_sql(f"{select} = ANY(%(values)s)", {"values": list(values)}).scalars())


def insert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], on_conflict: str = "") -> None:
    """Insert rows of plain values, without SQLAlchemy's type conversion, which takes longer than the database."""
    if not rows:
        return
    sql = _insert_sql(connection.dialect.paramstyle, table.name, tuple(rows[0]), on_conflict)
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        driver.executemany(sql, rows)
    else:
        connection.exec_driver_sql(sql, rows[0] if len(rows) == 1 else list(rows))


@cache
def _insert_sql(paramstyle: str, table: str, columns: tuple[str, ...], on_conflict: str) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(f":{column}" if paramstyle == "named" else f"%({column})s" for column in columns)
    return f"INSERT INTO {table} ({names}) VALUES ({values}) {on_conflict and f'ON CONFLICT {on_conflict}'}"
