"""Creating and upgrading the tables, and refusing databases that this release must not touch."""

from contextlib import closing, suppress
from importlib.resources import files
from time import monotonic, sleep

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.concurrency import Lock
from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.store.database import Database, not_a_database
from faqcluster.store.tables import REVISION, VERSION_TABLE

_KNOWN = [f"{number:04}" for number in range(1, int(REVISION) + 1)]
_NEIGHBOURS = {"events", "alembic_version"}
"""Tables that mark an SQLite file as Rasa's or an application's, with which sharing is expected."""
_SMALLEST_FILE = 512
_alembic = Lock()  # Alembic keeps its context in globals


def open_schema(db: Database, *, create: bool) -> None:
    """Make sure that the database has this release's tables.

    An older SQLite file is upgraded. An older PostgreSQL database is refused, since other machines may be using it.
    """
    found = revision(db)
    if found == REVISION:
        return
    if found and not db.file:
        raise Conflict(
            f"The database {db} is from an older release. Run: faqcluster db backup FILE, then faqcluster db upgrade"
        )
    if not (found or create):
        raise missing(db)
    upgrade(db)


def missing(db: Database) -> NotFound:
    return NotFound(
        f"There is no faqcluster database at {db}. Name yours with --db or FAQCLUSTER_DB, "
        "or start one with: faqcluster faqs import FILE"
    )


def revision(db: Database, *, share: bool = False) -> str | None:
    """Return the last migration that the database has had, or None if it has none of our tables.

    A newer release's database is refused, and so is another program's SQLite file unless `share` is set.
    """
    if db.file and not db.file.exists():
        return None
    if db.file and (not db.file.is_file() or 0 < db.file.stat().st_size < _SMALLEST_FILE):
        raise not_a_database(db)  # SQLite would take a file of one byte for an empty database
    with closing(db.read_only()) as view, view.reading() as connection:
        tables = set(sa.inspect(connection).get_table_names())
        query = f"SELECT version_num FROM {VERSION_TABLE}"
        found = connection.exec_driver_sql(query).scalar() if VERSION_TABLE in tables else None
    if found and found not in _KNOWN:
        raise Conflict(f"The database {db} is from a newer release, and was left as it is. Upgrade faqcluster.")
    if db.file and tables and not (found or share or tables & _NEIGHBOURS):
        raise InvalidInput(
            f"{db} is another program's database, and was left as it is. Choose another file with --db, "
            "or add faqcluster's tables to this one with: faqcluster db upgrade --share"
        )
    return found


def upgrade(db: Database, *, share: bool = False) -> bool:
    """Create or migrate the tables in one transaction, and return whether there was anything to do.

    Processes that do this at once take turns, and the later ones find the work done.
    """
    outdated = revision(db, share=share) != REVISION
    prepare(db)
    if outdated:
        with db.writing(messages=True) as connection:
            migrate(connection)
    return outdated


def prepare(db: Database) -> None:
    """Do the part of setting up that cannot be done in a transaction. Several processes may do it at once."""
    if not db.file:
        with db.reading() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise InvalidInput(f"{db} is in {encoding}, which cannot hold every message. Use a database in UTF8.")
        return
    db.file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        db.file.touch(mode=0o600, exist_ok=False)
    if not db.file.stat().st_size:
        with suppress(PermissionError):  # an empty file that was made for us, perhaps by another user
            db.file.chmod(0o600)
    deadline = monotonic() + db.timeout
    with db.connection() as connection:
        while True:  # SQLite does not wait for the lock that this switch needs
            try:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL").close()
                return
            except sa.exc.OperationalError as error:
                if "locked" not in str(error.orig) or monotonic() > deadline:
                    raise
                sleep(0.02)


def migrate(connection: Connection, target: str = "head") -> None:
    """Run the migrations up to the revision `target`, inside the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("faqcluster.migrations")).replace("%", "%%"))
    with _alembic:
        command.upgrade(config, target)
