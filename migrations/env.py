"""Runs the migrations on the connection that `faqcluster.store.schema` hands over, inside its transaction."""

from alembic import context

from faqcluster.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
