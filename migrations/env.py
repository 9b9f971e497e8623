"""Runs the migrations on the connection that `faqcluster.store.schema` hands over, inside its transaction.

SQLite's foreign keys are on, so a table that others refer to must not be dropped and made again, as Alembic's batch
mode does. `op.add_column` and `op.drop_column` work on both engines.
"""

from alembic import context

from faqcluster.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
