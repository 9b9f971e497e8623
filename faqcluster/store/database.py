"""Connections, transactions and locks, alike on SQLite and PostgreSQL."""

import os
import re
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.concurrency import on_fork
from faqcluster.errors import Conflict, FaqClusterError, InvalidInput, Unavailable, require

LONG_TIMEOUT = 300.0
"""Seconds to wait for a lock, where no customer waits for a reply."""
_FORK_TIMEOUT = 5.0
_GRACE = 0.25
"""Seconds for the server to report its own timeout, before the client takes it for stalled."""
_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING and DROP COLUMN."""
_BAD_ROW_STATES = ("22", "23", "54", "P0")
"""PostgreSQL's classes of errors for bad data, constraints, size limits and triggers."""
_MISTYPED_URL = re.compile(r"^postgres(ql)?[:+]|\bpassword=")
_SQLITE_FIXES = {
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_IOERR: "Check that the disk works, and has room.",
    sqlite3.SQLITE_CORRUPT: "Restore a backup.",
    sqlite3.SQLITE_CANTOPEN: "Check that the file is there, and that this user may write to it and its folder.",
    sqlite3.SQLITE_READONLY: "Let this user write to the file and its folder.",
}


class Stalled(Exception):
    """The server has gone silent. `Database` reports this as `Unavailable`."""


def database_url(location: str) -> sa.URL:
    """Read a path or an SQLAlchemy URL. Errors show the result, so no password may end up in another part of it."""
    malformed = InvalidInput(
        "The database URL is malformed. Write it as postgresql://user:password@host/name, with %40 for any other @."
    )
    if "://" not in location:
        if _MISTYPED_URL.search(location):
            raise malformed
        try:
            return sa.URL.create("sqlite", database=str(Path(location).expanduser().absolute()))
        except RuntimeError:
            raise InvalidInput(f"There is no home folder for {location}. Give the database's whole path.") from None
    try:
        url = sa.make_url(location)
    except (sa.exc.ArgumentError, ValueError):
        raise malformed from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if location.count("@") > 1 + (url.username or "").count("@"):
            raise malformed
        require("psycopg", "postgres")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise InvalidInput(f"'{url.get_backend_name()}' databases are not supported. Use SQLite or PostgreSQL.")
    return database_url(url.database or ":memory:")


class Database:
    """Hands out transactions. A failure of the database itself becomes `Unavailable`, and a refused row `Conflict`."""

    def __init__(self, location: str, timeout: float = LONG_TIMEOUT, *, mode: str = "rw") -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:  # even beside PostgreSQL, imports count rows in SQLite
            raise Unavailable(
                f"This Python has SQLite {sqlite3.sqlite_version}, and faqcluster needs 3.35 or later. "
                "Upgrade the system's SQLite, or use a Python that brings its own, such as uv's or conda's."
            )
        self.timeout = timeout
        self.url = database_url(location)
        self.file = Path(str(self.url.database)) if self.url.drivername == "sqlite" else None
        if self.file and self.file.name == ":memory:":
            raise InvalidInput("An in-memory database cannot be shared between threads. Give the path of a file.")
        if self.file and os.path.exists(self.file) and not self.file.is_file():  # noqa: PTH110 - it never raises
            raise InvalidInput(f"{self.file} is a folder or a device, not a file. Choose a file with --db.")
        options: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1}
        if self.file:
            # Without "c" in the mode, a file that is taken away does not come back empty and readable by all.
            uri = self.url.set(database=self.file.as_uri(), query={"mode": mode, "uri": "true"})
            # The driver's own BEGIN comes too late to wait for a lock, so transactions are begun here.
            arguments: dict[str, Any] = {"timeout": timeout, "isolation_level": None}
            self.engine = sa.create_engine(uri, connect_args=arguments, paramstyle="named", **options)
            sa.event.listen(self.engine, "connect", _set_up_sqlite)
        else:
            arguments = {
                "client_encoding": "utf8",
                "connect_timeout": int(min(timeout, 10)),
                "tcp_user_timeout": int(timeout * 1000),
                "prepare_threshold": None,  # behind a pooler, the next transaction may get another session
            }
            self.engine = sa.create_engine(self.url, connect_args=arguments, pool_pre_ping=True, **options)
            if timeout < LONG_TIMEOUT:  # a long job's statements may rightly take any time
                sa.event.listen(self.engine, "do_connect", partial(_connect_timed, timeout + _GRACE))
        self._idle: list[Connection] = []
        """The last connection to a file stays out of the pool, as a reply would spend a tenth of its own time there."""
        self._no_fork = threading.Event()
        self._no_fork.set()
        on_fork(before=self._before_fork, after_in_parent=self._after_fork, after_in_child=self._reset)

    def __str__(self) -> str:
        return str(self.file or self.url.set(drivername="postgresql", query={}))

    def close(self) -> None:
        self._close_idle()
        self.engine.dispose()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def read_only(self) -> "Database":
        """Return a way to read a file that may not be ours, which leaves the file and its folder as they are."""
        # The last writer to leave folds a log into the file, while a reader who finds no log leaves one behind.
        has_log = self.file and Path(f"{self.file.resolve()}-wal").exists()
        return Database(str(self.file), self.timeout, mode="ro") if has_log else self

    def _before_fork(self) -> None:
        """SQLite's record of its file locks is wrong in a child, so no connection to a file may cross a fork."""
        if self.file:
            self._no_fork.clear()
            deadline = monotonic() + _FORK_TIMEOUT
            while self.engine.pool.checkedout() and monotonic() < deadline:  # type: ignore[attr-defined]
                self._close_idle()
                sleep(0.001)
            self.close()

    def _after_fork(self) -> None:
        self._no_fork.set()

    def _reset(self) -> None:
        self.engine.dispose(close=False)
        self._idle = []
        self._no_fork = threading.Event()
        self._no_fork.set()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Yield a connection, and commit its work at the end."""
        if not self._no_fork.is_set():
            self._no_fork.wait()
        try:
            connection = self._connect()
            try:
                yield connection
                connection.commit()
            except BaseException as error:
                if isinstance(error, Stalled):
                    connection.invalidate()
                connection.close()
                raise
            if self.file and not self._idle:
                self._idle.append(connection)
            else:
                connection.close()
        except Stalled:
            raise Unavailable(
                f"The database {self} has not answered for {self.timeout:g} s. Check the server."
            ) from None
        except sa.exc.DBAPIError as error:
            raise self._explained(error.orig) from None
        except sqlite3.Error as error:  # some statements go to the driver itself
            raise self._explained(error) from None

    def _connect(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            pass
        return self.engine.connect()

    def _explained(self, error: BaseException | None) -> FaqClusterError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        sqlstate = getattr(error, "sqlstate", None) or ""
        if code == sqlite3.SQLITE_NOTADB:
            return not_a_database(self)
        if code == sqlite3.SQLITE_BUSY or sqlstate == "55P03":
            return Unavailable(f"Other work has kept the database {self} busy for {self.timeout:g} s. Try again.")
        cause = str(error).partition("\n")[0]  # later lines can quote a row
        if type(error).__name__ in ("IntegrityError", "DataError") or sqlstate.startswith(_BAD_ROW_STATES):
            return Conflict(f"The database {self} refused a row: {cause}.")
        fix = _SQLITE_FIXES.get(code, "") if self.file else "Check the server, and the URL."
        return Unavailable(f"Cannot use the database {self}: {cause}. {fix}".strip())

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a connection that sees one moment of the database, and blocks no writer."""
        with self.connection() as connection:
            connection.exec_driver_sql(
                "BEGIN"
                if self.file
                else f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '{self.timeout}s'"
            )
            yield connection

    @contextmanager
    def writing(self, *, catalog: bool = True, messages: bool = False, shared: bool = False) -> Iterator[Connection]:
        """Yield a connection in one transaction, which holds the write locks that are asked for.

        PostgreSQL has one lock for messages and one for the catalog, which is everything else. SQLite has one for all.
        Those who only add rows may take PostgreSQL's locks `shared`: they then exclude the others, but not each other.
        """
        with self.connection() as connection:
            if self.file:
                connection.begin()
                connection.connection.cursor().execute("BEGIN IMMEDIATE")  # in a third of SQLAlchemy's time
            else:
                names = [name for name, wanted in (("catalog", catalog), ("messages", messages)) if wanted]
                take = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
                locks = ", ".join(f"{take}({_lock_id(name)})" for name in names)
                connection.exec_driver_sql(f"SELECT set_config('lock_timeout', '{self.timeout}s', true), {locks}")
            yield connection

    @contextmanager
    def alone(self, job: str, *, wait: bool = False) -> Iterator[None]:
        """Be the only process on any machine that does `job`. The lock ends with its process, however that ends."""
        busy = Conflict(
            f"Another {job} is in progress on this database, or a re-encoding, erasure or purge. "
            "Try again when it has finished."
        )
        if self.file:
            from filelock import FileLock, Timeout

            try:
                held = FileLock(f"{self.file.resolve()}.{job}.lock", mode=0o600).acquire(blocking=wait)
            except Timeout:
                raise busy from None
            with held:
                yield
            return
        # A transaction holds the lock, and not a session, because a pooler keeps only that on one server connection.
        with self.connection() as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            take = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
            if connection.exec_driver_sql(f"SELECT {take}({_lock_id(job)})").scalar() is False:
                raise busy
            try:
                yield
            finally:
                with suppress(sa.exc.DBAPIError):  # the lock has ended with its connection
                    connection.rollback()

    def is_doing(self, job: str) -> bool:
        """Whether a live process holds the lock of `alone`."""
        try:
            with self.alone(job):
                return False
        except Conflict:
            return True

    def give_way(self) -> None:
        """Pause between the transactions of a long job. Those who wait for SQLite's lock only poll for it."""
        if self.file:
            sleep(0.03)


def not_a_database(db: Database) -> InvalidInput:
    return InvalidInput(f"{db} is not an SQLite database, and was left as it is. Choose another file with --db.")


def _lock_id(name: str) -> int:
    return zlib.crc32(f"faqcluster {name}".encode())


def _connect_timed(timeout: float, dialect: Any, record: Any, arguments: Any, options: Any) -> Any:
    from faqcluster.store.postgres import TimedConnection

    connection = TimedConnection.connect(*arguments, **options)
    connection.timeout = timeout
    return connection


def _lower(text: str | None) -> str | None:
    """Stands in for SQLite's own function, which knows only the letters of ASCII."""
    return text and text.lower()


def _set_up_sqlite(connection: Any, record: Any) -> None:
    connection.create_function("lower", 1, _lower, deterministic=True)
    # With WAL, NORMAL keeps every commit of a killed process, and the file whole after a power cut.
    connection.executescript(
        "PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=67108864"
    )
