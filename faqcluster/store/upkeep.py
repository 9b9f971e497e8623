"""Work on a database as a whole: copying it, checking it, and clearing deleted rows out of its file."""

import re
import secrets
from collections.abc import Sequence
from contextlib import closing
from hashlib import blake2b
from mmap import ACCESS_READ, mmap
from pathlib import Path
from time import monotonic, sleep

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import Conflict, FaqClusterError
from faqcluster.records import NO_FAQ_ID, Progress
from faqcluster.store import schema
from faqcluster.store.database import Database
from faqcluster.store.tables import PREFIX, VERSION_TABLE, messages

_READER_TIMEOUT = 60
_MARK = f"{PREFIX}backup"
_CHECKSUM_BYTES = 16


def copy(source: Database, target: Database, progress: Progress, *, upgrade: bool = True) -> dict[str, int]:
    """Copy one moment of the source in one transaction, and return the number of rows in each table.

    The source may be from an older release, and is left so. With `upgrade`, the copy is then migrated to this release.
    """
    if not (revision := schema.revision(source)):
        raise schema.missing(source)
    if source.url == target.url:
        raise Conflict(f"{target} is the database itself. Copy to another, empty database.")
    schema.revision(target)
    schema.prepare(target)
    counts = {}
    with source.reading() as reader, target.writing(messages=True) as writer:
        present = _reflect(writer)
        if any(_has_data(writer, table) for table in present.sorted_tables):
            raise Conflict(f"{target} has faqcluster's data already, and was left as it is. Copy to an empty database.")
        present.drop_all(writer)
        schema.migrate(writer, revision)
        originals = _reflect(reader).tables
        tables = [table for table in _reflect(writer).sorted_tables if table.name != VERSION_TABLE]
        for table in reversed(tables):
            writer.execute(sa.delete(table))  # the source has its own copy of any row that a migration adds
        for table in tables:
            name, query = table.name.removeprefix(PREFIX), sa.select(originals[table.name])
            counts[name] = 0
            for rows in reader.execute(query.execution_options(yield_per=2_000)).mappings().partitions():
                writer.execute(sa.insert(table), [dict(row) for row in rows])
                counts[name] += len(rows)
                progress(f"Copying {name}", counts[name], None)
        if not target.file:
            _set_sequences(reader, writer, tables)
        if upgrade:
            schema.migrate(writer)
    return counts


def _reflect(connection: Connection) -> sa.MetaData:
    """Describe our tables as this database has them, whichever release made them."""
    found = sa.MetaData()
    found.reflect(connection, only=lambda name, _: name.startswith(PREFIX))
    for table in found.tables.values():
        for column in table.columns:
            if isinstance(column.type, sa.JSON):
                column.type = sa.JSON(none_as_null=bool(column.nullable))
            elif isinstance(column.type, sa.Float):
                column.type = sa.Double()
    return found


def _has_data(connection: Connection, table: sa.Table) -> bool:
    """Whether the table has more than it has in a new database."""
    rows = sa.exists().select_from(table)
    if table.name == f"{PREFIX}faqs":
        rows = rows.where((table.c.id != NO_FAQ_ID) | (table.c.version > 0))
    return table.name != VERSION_TABLE and bool(connection.scalar(sa.select(rows)))


def _set_sequences(reader: Connection, writer: Connection, tables: Sequence[sa.Table]) -> None:
    """Make PostgreSQL's new ids start above all that the source has used, even for rows that were deleted."""
    used = {}
    if reader.dialect.name == "sqlite":
        used = {row.name: row.seq for row in reader.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")}
    for table in tables:
        if (column := table.autoincrement_column) is not None:
            highest = max(writer.scalar(sa.select(sa.func.max(column))) or 0, used.get(table.name, 0))
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            writer.execute(sa.select(sa.func.setval(sequence, highest + 1, False)))


def snapshot(db: Database, path: Path, progress: Progress) -> None:
    """Write one moment of the database to a new SQLite file, without blocking its writers."""
    path.touch(mode=0o600, exist_ok=False)
    with closing(Database(str(path))) as target:
        if db.file:  # much quicker than a copy by rows
            with db.connection() as connection:
                connection.exec_driver_sql("VACUUM INTO :path", {"path": str(path)})
            schema.prepare(target)
        else:
            copy(db, target, progress, upgrade=False)  # so that the release that made it can restore it
    _mark_as_backup(path)


def _mark_as_backup(path: Path) -> None:
    """Give the file its own checksum, which any later change by any program makes wrong.

    The checksum is the text of a view. A placeholder goes in through SQL, and is then overwritten in the file's bytes.
    """
    placeholder = secrets.token_hex(_CHECKSUM_BYTES)
    with closing(Database(str(path))) as db, db.writing() as connection:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {_MARK}")  # a restored backup still has its own
        connection.exec_driver_sql(f"CREATE VIEW {_MARK} AS SELECT '{placeholder}' AS checksum")
    checksum, places = _checksum(path, placeholder)
    with path.open("r+b") as file:
        for place in places:
            file.seek(place)
            file.write(checksum.encode())


def is_unused_backup(path: Path) -> bool:
    """Whether this SQLite file was written by `snapshot` and has not changed since. Nobody may have it open."""
    try:
        with closing(Database(str(path))) as db, db.reading() as connection:
            marked = str(connection.exec_driver_sql(f"SELECT checksum FROM {_MARK}").scalar())
    except FaqClusterError:
        return False
    return _checksum(path, marked)[0] == marked


def _checksum(path: Path, mark: str) -> tuple[str, list[int]]:
    """Return the checksum of a file's bytes apart from `mark`, and the offsets at which `mark` stands."""
    digest, start = blake2b(digest_size=_CHECKSUM_BYTES), 0
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content, memoryview(content) as view:
        places = [found.start() for found in re.finditer(re.escape(mark.encode()), content)]
        for place in [*places, len(content)]:
            digest.update(view[start:place])
            start = place + len(mark)
    return digest.hexdigest(), places


def scrub(db: Database) -> bool:
    """Rewrite an SQLite file and empty its log, so that neither holds a deleted row.

    Returns False if a long read prevents that.
    """
    if not db.file:
        return True
    with db.connection() as connection:
        connection.exec_driver_sql("VACUUM")
    deadline = monotonic() + min(db.timeout, _READER_TIMEOUT)
    # Writers are held up for as long as a checkpoint waits for readers, so each try is short.
    with closing(Database(str(db.file), timeout=0.2)) as quick_db, quick_db.connection() as connection:
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if monotonic() > deadline:
                return False
            sleep(0.2)
    return True


def is_sound(db: Database) -> bool:
    """Whether an SQLite file passes its integrity check. PostgreSQL has none."""
    with db.reading() as connection:
        return not db.file or connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"


def readers_block_writers(db: Database) -> bool:
    with db.reading() as connection:
        return bool(db.file) and connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal"


def try_writing(db: Database) -> None:
    """Raise `Unavailable` if a message could not be stored now. Nothing is changed."""
    with db.writing(catalog=False, messages=True) as connection:
        connection.execute(sa.update(messages).where(sa.false()).values(reason=""))
