"""What release 0.1.0 stored keeps opening, and the programs in its docs keep running. `make.py` made the fixture."""

import json
import lzma
import re
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from faqcluster import FaqBot
from faqcluster.errors import Conflict
from faqcluster.records import no_progress
from faqcluster.store import upkeep
from faqcluster.store.database import Database
from faqcluster.store.tables import REVISION
from tests.production.actors import processes, sql
from tests.release import make
from tests.support import read_csv

RECORD = json.loads(lzma.decompress((make.HERE / "0.1.0.json.xz").read_bytes()))
EXAMPLES = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (make.HERE / "examples.md").read_text(), re.M | re.S))


@pytest.fixture
def old(tmp_path):
    """The release's SQLite file, which nothing has opened since."""
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((make.HERE / "0.1.0.sqlite.xz").read_bytes()))
    return str(path)


@pytest.fixture(params=["sqlite", "postgres"])
def upgraded(request, old, cli):
    if request.param == "sqlite":
        return old
    url = request.getfixturevalue("postgres_url")
    cli("--db", old, "db", "copy", url)
    return url


def revision(db):
    return sql(db, "SELECT version_num FROM @version")[0][0]


def assert_kept(found, recorded, where="contents"):
    """Later releases may add fields, but may not lose or change any."""
    if isinstance(recorded, dict):
        assert found.keys() >= recorded.keys(), where
        for name, value in recorded.items():
            assert_kept(found[name], value, f"{where}/{name}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for position, value in enumerate(recorded):
            assert_kept(found[position], value, f"{where}/{position}")
    else:
        assert found == recorded, where


def test_all_of_its_database_is_found(upgraded, tmp_path):
    with FaqBot(upgraded, create=False) as bot:
        assert_kept(make.contents(bot), RECORD["contents"])
        assert {role: bot.authenticator.check_key(key).role for role, key in RECORD["keys"].items()} == {
            "ask": "ask",
            "admin": "admin",
        }
        assert set(sql(upgraded, "SELECT text, fits FROM @examples")) == {
            ("has my parcel left the warehouse", True),
            ("who won the cup final", True),
            ("Where is my order?", True),
            ("a question about my delivery", False),
        }
        again = bot.messages.import_files(make.write_logs(tmp_path))
        assert (again.added, again.deleted) == (0, 4)
        bot.ask("Where is my order?", "eve", id="m1")
        assert len(bot.messages.list()) == len(RECORD["contents"]["messages"])
    assert revision(upgraded) == REVISION


def test_its_history_shows_and_its_edits_can_be_undone(old):
    with FaqBot(old) as bot:
        edit = next(entry for entry in bot.faqs.history("track_order") if entry.kind == "edit")
        [change] = edit.changes
        assert (change.field, change.new, edit.detail["added_wordings"]) == ("answer", "See Account > Orders.", 1)
        bot.faqs.undo(edit.id, version=bot.faqs.show("track_order").version)
        assert bot.faqs.show("track_order").answer == change.old
        assert ("draft", "no", "yes") in [(c.field, c.old, c.new) for c in bot.faqs.history("winter_sale")[0].changes]
        assert not bot.faqs.restore("fax").removed


def test_its_database_answers_reclusters_and_erases(upgraded):
    recorded = RECORD["contents"]["proposals"].values()
    approved, dismissed = (next(p for p in recorded if p["status"] == status) for status in ("approved", "dismissed"))
    with FaqBot(upgraded, create=False, window_days=36_500) as bot:
        replies = bot.ask_many(["Where is my order?", approved["title"]])
        assert [(reply.faq, reply.stored) for reply in replies] == [("track_order", True), ("approved", True)]
        assert bot.ask("How do I clean it?", tags={"product": "lamp"}).faq == "clean_lamp"
        assert bot.ask("When is the winter sale?").faq != "winter_sale"

        run = bot.recluster()
        proposed = {message["text"] for p in bot.proposals.list() for message in bot.proposals.show(p.id).messages}
        assert run.id == 2 and proposed and dismissed["title"] not in proposed
        assert bot.proposals.get(dismissed["id"]).status == "dismissed"

        assert bot.messages.forget("hal").wordings == 1


def test_its_feedback_is_learnt_beside_its_labels(old):
    with FaqBot(old, create=False) as bot:
        assert bot.insights.overview().learnt == {"file": 2, "mark": 2}
        bot.recluster()
        found = bot.insights.overview()
    assert found.learnt == {"file": 2, "mark": 2, "unhelpful": 1, "none": 1}
    assert not found.wrong.measured


def test_several_processes_may_upgrade_it_at_once(old):
    with ProcessPoolExecutor(3, processes) as pool:
        list(pool.map(FaqBot.upgrade, [old] * 3))
    with FaqBot(old) as bot:
        assert_kept(make.contents(bot), RECORD["contents"])


def test_checking_backing_up_and_copying_leave_it_as_the_release_can_open_it(old, cli):
    cli("--db", old, "doctor")
    cli("--db", old, "db", "backup", "backup.db")
    cli("--db", old, "db", "copy", "copy.db")
    assert [revision(db) for db in (old, "backup.db", "copy.db")] == ["0001", "0001", REVISION]


def test_in_postgres_it_is_backed_up_and_then_upgraded_by_hand(old, postgres_url, cli):
    with closing(Database(old)) as source, closing(Database(postgres_url)) as target:
        upkeep.copy(source, target, no_progress, upgrade=False)
    if REVISION != "0001":
        with pytest.raises(Conflict, match=r"db backup.*db upgrade"):
            FaqBot(postgres_url)
    cli("--db", postgres_url, "db", "backup", "backup.db")
    assert revision("backup.db") == "0001"
    cli("--db", postgres_url, "db", "upgrade")
    for db in postgres_url, "backup.db":
        with FaqBot(db) as bot:
            assert_kept(make.contents(bot), RECORD["contents"])


@pytest.mark.parametrize("page", EXAMPLES)
def test_its_documented_examples_run(page, cli):
    shutil.copytree(make.SHOP, Path(), dirs_exist_ok=True)
    cli("faqs", "import", "faqs.csv")
    rows = read_csv("faqs.csv")
    names = {"texts": [row["question"] for row in rows], "labels": [row["key"] for row in rows]}
    blocks = re.findall(r"^```python\n(.*?)^```", EXAMPLES[page], re.M | re.S)
    assert blocks
    for code in blocks:
        exec(code, names)


def test_its_estimate_of_the_wrong_answers_is_not_shown(old, cli):
    assert "estimated" in str(RECORD["contents"]["runs"])
    assert "estimated" not in cli("--db", old, "stats", "--json").out
