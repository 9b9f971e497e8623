"""While the database is down, locked or full, the bot answers from memory and loses nothing in silence."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from faqcluster import FaqBot
from faqcluster.errors import Unavailable
from faqcluster.store.database import Database
from tests.production import actors
from tests.production.actors import counted, sql, stored_ids, until


@contextmanager
def locked(db):
    with closing(Database(db)) as other, other.writing(messages=True):
        yield


def test_postgres_stops_and_starts_under_load(own_postgres, start):
    db = own_postgres.url
    actors.stocked(db).close()
    workers = [start(actors.ask, db, 0.01) for _ in range(2)]

    def wait_for_replies(stored):
        for worker in workers:
            seen = len(worker.said)
            worker.wait_for(lambda said, seen=seen: sum(reply[1] == stored for reply in said[seen:]) > 20)

    for mode in "fast", "immediate":
        wait_for_replies(stored=True)
        own_postgres.stop(mode)
        wait_for_replies(stored=False)
        own_postgres.start()
    wait_for_replies(stored=True)

    asked = [id for worker in workers for id, _ in worker.finish()]
    assert sorted(asked) == sorted(stored_ids(db))
    assert counted(db) == len(asked)
    for log in (worker.log for worker in workers):
        assert "Holding messages" in log and "The database is back" in log
        assert not any(text in log for text in [own_postgres.password, "Dropped", "Traceback", "order", "ribbon"])


def test_a_quiet_bot_reconnects_by_itself_and_errors_hold_no_password(own_postgres, caplog, cli):
    with actors.stocked(own_postgres.url) as bot:
        held = bot.ask("Where is my order?")
        own_postgres.stop()
        until(lambda: bot.health().status == "degraded")
        assert bot.ask("Where is my order?", sender="the first with a name").faq == "track"
        with pytest.raises(Unavailable) as refusal:
            bot.feedback(held.message_id, helpful=True)
        down = cli("--db", own_postgres.url, "doctor", code=1)

        own_postgres.start()
        with FaqBot(own_postgres.url) as admin:
            admin.faqs.edit("track", answer="New.")
        until(lambda: not bot._workspace.refresher.outage.active)  # health() would itself look at the database
        assert bot.ask("Where is my order?").answer == "New."

    wrong = cli("--db", own_postgres.url.replace("@", "x@"), "faqs", "list", code=1)
    assert "Check the server" in down.out and "password authentication failed" in wrong.err
    assert own_postgres.password not in down.out + down.err + wrong.err + caplog.text + str(refusal.value)


def test_a_locked_database(bot, db, caplog):
    earlier = bot.ask("Where is my order?", sender="a")
    with locked(db):
        bot.feedback(earlier.message_id, helpful=False)
        replies = [bot.ask("Where is my order?", sender="b", id=str(n % 5)) for n in range(10)]
        bot.feedback(replies[0].message_id, helpful=False)
        bot.feedback(replies[0].message_id, helpful=True)
        assert {(reply.faq, reply.stored) for reply in replies} == {("track", False)}
        health = bot.health()
        assert (health.status, health.buffered, health.dropped) == ("degraded", 5 + 2, 0)
    until(lambda: bot.health().status == "ok")

    assert [message.feedback for message in bot.messages.list()] == ["unhelpful", "helpful", *[None] * 4]
    track = bot.faqs.show("track")
    assert (track.answered, track.helpful, track.unhelpful) == (6, 1, 1)
    assert bot.ask("Where is my order?").stored
    assert "Holding messages" in caplog.text and "order" not in caplog.text


def test_a_full_disk_and_a_full_buffer(file, start):
    actors.stocked(file).close()
    worker = start(actors.fill_the_disk, file)
    *replies, (status, buffered, dropped) = worker.finish()

    assert {faq for *_, faq in replies} == {"track"}
    assert (status, buffered, dropped) == ("degraded", 50, sum(not stored for _, stored, _ in replies) - 50)
    lost = {id for id, *_ in replies} - set(stored_ids(file))
    assert len(lost) == dropped > 0
    assert all(f"Dropped message {id}" in worker.log for id in lost)


def test_closing_stores_what_is_held_or_says_that_it_cannot(file, caplog):
    with actors.stocked(file) as bot:
        bot.warm_up()
        with locked(file):
            assert not bot.ask("Where is my order?").stored
    assert len(stored_ids(file)) == 1

    with FaqBot(file) as bot, locked(file):
        assert not bot.ask("Where is my order?").stored
        bot.close()
    assert "Dropped 1 messages" in caplog.text


def test_a_process_that_ends_without_closing_says_what_it_dropped(file, start):
    actors.stocked(file).close()
    worker = start(actors.ask_and_never_close, file)
    worker.wait_for()
    with locked(file):
        assert worker.finish() == ["ready", False]
    assert "Dropped 1 messages" in worker.log


def test_a_bot_starts_on_a_locked_database_that_has_no_matcher(file):
    with actors.stocked(file) as bot:
        bot.warm_up()
    sql(file, "DELETE FROM @matchers")
    with FaqBot(file) as bot, closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert bot.ask("Where is my order?", store=False).faq == "track"
