"""Work on a database as a whole: copying it, checking it, and clearing deleted rows out of its file."""

from contextlib import closing
from pathlib import Path
from time import monotonic, sleep

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import Conflict
from faqcluster.records import NO_FAQ_ID, Progress
from faqcluster.store import schema
from faqcluster.store.database import Database
from faqcluster.store.tables import faqs, messages, metadata

_READER_PATIENCE = 60


def copy(source: Database, target: Database, progress: Progress) -> dict[str, int]:
    """One moment of the source, written in one transaction. Returns the number of rows in each table."""
    schema.revision(target)
    schema.prepare(target)
    counts = {}
    with source.reading() as reader, target.writing(messages=True) as writer:
        schema.migrate(writer)
        writer.execute(sa.delete(faqs).filter_by(id=NO_FAQ_ID, version=0))  # the one row that a new database has
        if any(writer.scalar(sa.select(sa.exists().select_from(table))) for table in metadata.sorted_tables):
            raise Conflict(f"{target} has faqcluster's data already, and was left as it is. Copy to an empty database.")
        for table in metadata.sorted_tables:
            name = table.name.removeprefix("faqcluster_")
            counts[name] = 0
            for rows in reader.execute(sa.select(table).execution_options(yield_per=2_000)).mappings().partitions():
                writer.execute(sa.insert(table), [dict(row) for row in rows])
                counts[name] += len(rows)
                progress(f"Copying {name}", counts[name], None)
        if not target.file:
            _set_sequences(reader, writer)
    return counts


def _set_sequences(reader: Connection, writer: Connection) -> None:
    """New ids start above all that the source has used, for rows that are deleted too."""
    used = {}
    if reader.dialect.name == "sqlite":
        used = {row.name: row.seq for row in reader.exec_driver_sql("SELECT name, seq FROM sqlite_sequence")}
    for table in metadata.sorted_tables:
        if (column := table.autoincrement_column) is not None:
            highest = max(writer.scalar(sa.select(sa.func.max(column))) or 0, used.get(table.name, 0))
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            writer.execute(sa.select(sa.func.setval(sequence, highest + 1, False)))


def snapshot(db: Database, path: Path, progress: Progress) -> None:
    """Write one moment of the database to a new SQLite file, without blocking its writers."""
    path.touch(mode=0o600, exist_ok=False)
    with closing(Database(str(path))) as target:
        if db.file:  # much quicker than a copy by rows, and it suits the tables of any release
            with db.connection() as connection:
                connection.exec_driver_sql("VACUUM INTO :path", {"path": str(path)})
            schema.prepare(target)
        else:
            copy(db, target, progress)


def scrub(db: Database) -> bool:
    """Rewrite an SQLite file and empty its log, so that neither holds a deleted row. False if a reader prevents it."""
    if not db.file:
        return True
    with db.connection() as connection:
        connection.exec_driver_sql("VACUUM")
    deadline = monotonic() + min(db.timeout, _READER_PATIENCE)
    # Writers are held up for as long as a checkpoint waits for readers, so each try is short.
    with closing(Database(str(db.file), timeout=0.2)) as hasty, hasty.connection() as connection:
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if monotonic() > deadline:
                return False
            sleep(0.2)
    return True


def is_sound(db: Database) -> bool:
    with db.reading() as connection:
        return not db.file or connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() == "ok"


def readers_block_writers(db: Database) -> bool:
    with db.reading() as connection:
        return bool(db.file) and connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal"


def try_writing(db: Database) -> None:
    """Raises `Unavailable` if a message could not be stored now. Changes nothing."""
    with db.writing(catalog=False, messages=True) as connection:
        connection.execute(sa.update(messages).where(sa.false()).values(reason=""))
