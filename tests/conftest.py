import json
import os
import shutil
import uuid
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from hypothesis import settings

from faqcluster import FaqBot
from faqcluster.cli import main
from tests.support import CASES, need

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """The developer's own settings reach no test or fixture."""
    for name in [name for name in os.environ if name.startswith("FAQCLUSTER_")]:
        del os.environ[name]


def pytest_terminal_summary(terminalreporter):
    """Report each kind of skip in one line, which says how to get what the tests lack."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{count:4} skipped: {reason.removeprefix('Skipped: ')}", yellow=True)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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


@pytest.fixture
def bot(db):
    """An empty bot, once for each engine."""
    with FaqBot(db) as bot:
        yield bot


@pytest.fixture(scope="session")
def shop_template(tmp_path_factory):
    """A database with the FAQs of `cases/`. Copying it is much quicker than fitting a matcher for each test."""
    path = tmp_path_factory.mktemp("template") / "faq.db"
    with FaqBot(path) as bot:
        bot.faqs.import_files([CASES / "faqs.csv"])
    return path


@pytest.fixture
def shop(db, shop_template):
    """A bot with the FAQs of `cases/`, once for each engine."""
    if "://" in db:
        with FaqBot(shop_template) as template:
            template.copy_to(db)
    else:
        shutil.copy(shop_template, db)
    with FaqBot(db) as bot:
        yield bot


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. Its result has `out`, `err`, `json` and, for JSON Lines, `lines`."""

    def run(*arguments, code=0):
        monkeypatch.setattr("sys.argv", ["faqcluster", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == code, err
        lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else []
        return SimpleNamespace(out=out, err=err, lines=lines, json=lines[0] if lines else None)

    return run
