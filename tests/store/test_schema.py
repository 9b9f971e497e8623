from importlib.resources import files

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from faqcluster.store.database import Database
from faqcluster.store.schema import upgrade
from faqcluster.store.tables import REVISION, VERSION_TABLE, metadata


def test_the_migrations_make_the_tables_that_the_code_expects(db):
    database = Database(db)
    assert (upgrade(database), upgrade(database)) == (True, False)
    with database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
    database.close()
    assert ScriptDirectory(str(files("faqcluster.migrations"))).get_current_head() == REVISION
