import os
import uuid
from pathlib import Path

import pytest
import sqlalchemy as sa
from hypothesis import settings

from tests.support import need

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("FAQCLUSTER_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def public():
    """The folder that holds `data/` and `faq_files/`."""
    return Path(need(os.environ.get("PUBLIC_DATA_DIR"), "set PUBLIC_DATA_DIR to the folder of public data"))


@pytest.fixture
def postgres_url():
    """A new, empty PostgreSQL database."""
    url = sa.make_url(need(os.environ.get("TEST_POSTGRES_URL"), "set TEST_POSTGRES_URL to a PostgreSQL server"))
    name = f"test_{uuid.uuid4().hex}"
    server = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.execute(sa.text(f"CREATE DATABASE {name}"))
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.execute(sa.text(f"DROP DATABASE {name} WITH (FORCE)"))
    server.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    """Where a new database goes, once for each engine."""
    return str(tmp_path / "faq.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")
