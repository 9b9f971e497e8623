"""Creating the tables, and refusing databases that this release must not touch."""

import threading
from contextlib import suppress
from importlib.resources import files

import sqlalchemy as sa

from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.store.database import Database
from faqcluster.store.tables import REVISION, VERSION_TABLE

_NEIGHBOURS = {"events", "alembic_version"}
"""Tables that mark an SQLite file as Rasa's or an application's, with which sharing is expected."""
_alembic = threading.Lock()  # Alembic keeps its context in globals


def open_schema(db: Database, *, create: bool) -> None:
    """Make sure that the database has this release's tables."""
    revision, tables = _inspect(db)
    if revision == REVISION:
        return
    if revision:
        raise Conflict(f"The database {db} is from an older release. Back it up, then run: faqcluster db upgrade")
    if db.file and tables and not tables & _NEIGHBOURS:
        raise InvalidInput(
            f"{db} is another program's database, and was left as it is. Choose another file with --db, "
            "or add faqcluster's tables to this one with: faqcluster db upgrade"
        )
    if not create:
        raise NotFound(
            f"There is no faqcluster database at {db}. Name yours with --db or FAQCLUSTER_DB, "
            "or start one with: faqcluster faqs import FILE"
        )
    upgrade(db)


def upgrade(db: Database) -> bool:
    """Create or migrate the tables in one transaction. Returns whether there was anything to do."""
    if _inspect(db)[0] == REVISION:
        return False
    from alembic import command
    from alembic.config import Config

    if db.file:
        db.file.parent.mkdir(parents=True, exist_ok=True)
    with _alembic, db.alone("upgrade", wait=True):
        if db.file:
            with suppress(FileExistsError):
                db.file.touch(mode=0o600, exist_ok=False)
            with db.connection() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with db.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(files("faqcluster.migrations")).replace("%", "%%"))
            command.upgrade(config, "head")
    return True


def _inspect(db: Database) -> tuple[str | None, set[str]]:
    """The revision of our tables, if they are there, and the names of all tables."""
    if db.file and not db.file.exists():
        return None, set()
    with db.reading() as connection:
        tables = set(sa.inspect(connection).get_table_names())
        query = f"SELECT version_num FROM {VERSION_TABLE}"
        revision = connection.exec_driver_sql(query).scalar() if VERSION_TABLE in tables else None
    if revision and revision > REVISION:
        raise Conflict(f"The database {db} is from a newer release, and was left as it is. Upgrade faqcluster.")
    return revision, tables
