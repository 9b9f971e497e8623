"""The ids and erasure markers that release 0.1.0 gave the rows of logs still match. All texts are model-written."""

import lzma
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from faqcluster import FaqBot, Message
from tests.production.actors import sql
from tests.release import make
from tests.workflows.admin.test_log_import import imported, piped

TEN = datetime(2026, 3, 3, 10, tzinfo=UTC).timestamp()


@pytest.fixture
def bot():
    Path("old.db").write_bytes(lzma.decompress((make.HERE / "0.1.0.sqlite.xz").read_bytes()))
    sql("old.db", "UPDATE @messages SET sent_at = 253402214400 WHERE number = 2")
    sql("old.db", "INSERT INTO @totals VALUES (2932896, 'handoff', 0, 1)")
    with FaqBot("old.db") as bot:
        yield bot


def store_as_the_release_did(bot, source, rows):
    """Each row is an id, a time, a sender and a text. A timed row had no source."""
    bot.ask_many([Message(text, who, {}, f"{id}\0{at}\0{who}\0{{}}\0{0}", source) for id, at, who, text in rows])
    sql("old.db", f"UPDATE @state SET value = '{time.time()}' WHERE name = 'upgraded_at'")


@pytest.mark.parametrize("timezone", [None, "Europe/Berlin", "Asia/Kathmandu"])
def test_in_any_timezone(bot, timezone):
    store_as_the_release_did(bot, "", [(None, TEN + 5 * 3600, "eva", "imported in New York")])
    report = imported(bot, make.LOGS["timed.csv"] + "imported in New York,eva,2026-03-03 10:00", timezone=timezone)
    assert (report.read, report.added, report.deleted) == (3, 0, 1)


def test_where_rows_are_now_read_differently(bot):
    store_as_the_release_did(bot, "", [(None, TEN, "customer", "cups &amp; mugs?")])
    content = f"tweet_id,chat_id,sender,time,text\n1,k1,customer,{TEN},cups &amp; mugs?\n2,k1,agent,{TEN},Both."
    report = imported(bot, content)
    assert (report.added, report.replies) == (0, 1)


def test_in_a_pipe(bot, monkeypatch):
    monday = ["hello", "where is it"]
    store_as_the_release_did(bot, "-", [(None, None, None, text) for text in monday])
    inputs = [["hello", "is it free", "where is it"], [*monday, "hello"], monday]
    assert [piped(bot, monkeypatch, *lines) for lines in inputs] == [3, 1, 0]


def test_a_time_in_the_future_is_mended_and_never_stored_again(bot):
    first, second, *_ = bot.messages.list()
    assert second.time == first.time
    assert not sql("old.db", "SELECT * FROM @totals WHERE day > 100000")
    bot.ask_many([Message("hello", sent_at=datetime.max), Message("hello", sent_at=datetime.min)])
    assert all(abs(datetime.now(UTC) - message.time) < timedelta(hours=1) for message in bot.messages.list()[-2:])
