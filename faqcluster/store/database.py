"""Connections, transactions and locks, alike on SQLite and PostgreSQL."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import Conflict, InvalidInput, Unavailable, require
from faqcluster.forks import on_fork

PATIENT = 300.0
"""Seconds to wait for a lock, where no customer waits for a reply."""


def database_url(location: str) -> sa.URL:
    """Read a path or an SQLAlchemy URL."""
    if "://" not in location:
        return sa.URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidInput("The database URL is malformed. Write it as postgresql://user:password@host/name") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        require("psycopg", "postgres")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise InvalidInput(f"'{url.get_backend_name()}' databases are not supported. Use SQLite or PostgreSQL.")
    return database_url(url.database or ":memory:")


class Database:
    """Hands out transactions. A failure of the database itself becomes `Unavailable`."""

    def __init__(self, location: str, patience: float = PATIENT) -> None:
        self.url = database_url(location)
        self.patience = patience
        self.file = Path(str(self.url.database)) if self.url.drivername == "sqlite" else None
        if self.file and self.file.name == ":memory:":
            raise InvalidInput("An in-memory database cannot be shared between threads. Give the path of a file.")
        options: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1}
        if self.file:
            # The driver's own BEGIN comes too late to wait for a lock, so transactions are begun here.
            arguments = {"timeout": patience, "isolation_level": None}
            self.engine = sa.create_engine(self.url, connect_args=arguments, paramstyle="named", **options)
            sa.event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            arguments = {"connect_timeout": int(min(patience, 10)), "tcp_user_timeout": int(patience * 1000)}
            self.engine = sa.create_engine(self.url, connect_args=arguments, pool_pre_ping=True, **options)
        # SQLite's record of its file locks is wrong in a child, so no idle connection may cross a fork.
        on_fork(before=self.close, after_in_child=self._disown_connections)

    def __str__(self) -> str:
        return str(self.file or self.url.set(drivername="postgresql", query={}))

    def close(self) -> None:
        self.engine.dispose()

    def _disown_connections(self) -> None:
        self.engine.dispose(close=False)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection, committed at the end."""
        try:
            with self.engine.connect() as connection:
                yield connection
                connection.commit()
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]  # later lines can quote a row
            raise Unavailable(f"Cannot use the database {self}: {cause}") from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view, which blocks no writer."""
        with self.connection() as connection:
            connection.exec_driver_sql("BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self, *, catalog: bool = True, messages: bool = False) -> Iterator[Connection]:
        """One transaction, in turn with the others that write messages, or the catalog: everything else."""
        with self.connection() as connection:
            if self.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                names = ["catalog"] * catalog + ["messages"] * messages
                locks = ", ".join(f"pg_advisory_xact_lock({_lock_id(name)})" for name in names)
                connection.exec_driver_sql(f"SELECT set_config('lock_timeout', '{self.patience}s', true), {locks}")
            yield connection

    @contextmanager
    def alone(self, job: str, *, wait: bool = False) -> Iterator[None]:
        """Be the only process on any machine that does `job`. The lock ends with its process, however that ends."""
        busy = Conflict(f"Another {job} is in progress on this database. Try again when it has finished.")
        if self.file:
            from filelock import FileLock, Timeout

            try:
                held = FileLock(f"{self.file.resolve()}.{job}.lock", mode=0o600).acquire(blocking=wait)
            except Timeout:
                raise busy from None
            with held:
                yield
            return
        with self.connection() as connection:
            take = "pg_advisory_lock" if wait else "pg_try_advisory_lock"
            if connection.exec_driver_sql(f"SELECT {take}({_lock_id(job)})").scalar() is False:
                raise busy
            connection.commit()
            try:
                yield
            finally:
                connection.exec_driver_sql(f"SELECT pg_advisory_unlock({_lock_id(job)})")


def _lock_id(name: str) -> int:
    return zlib.crc32(f"faqcluster {name}".encode())


def _set_up_sqlite(connection: Any, record: Any) -> None:
    # With WAL, NORMAL keeps every commit of a killed process, and the file whole after a power cut.
    connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA journal_size_limit=67108864")
