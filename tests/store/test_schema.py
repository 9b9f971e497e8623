import os
from importlib.resources import files

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from faqcluster import FaqBot
from faqcluster.errors import InvalidInput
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


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_what_is_not_a_file_is_refused_and_keeps_its_mode(tmp_path, make):
    make(path := tmp_path / "faq.db", 0o755)
    mode = path.stat().st_mode
    with pytest.raises(InvalidInput, match="not a file"), FaqBot(path) as bot:
        bot.ask("hello")
    assert path.stat().st_mode == mode
