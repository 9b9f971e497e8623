"""Alembic migrations, installed as `faqcluster.migrations`."""
