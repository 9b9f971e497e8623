"""While the database is down, locked or full, the bot answers from memory and loses nothing in silence."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from faqcluster import FaqBot, Message
from faqcluster.errors import Conflict, InvalidInput, Unavailable
from faqcluster.store.database import Database
from tests.production import actors
from tests.production.actors import counted, sql, stored_ids, until
from tests.web.serving import serving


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
        bot.warm_up()
        with FaqBot(own_postgres.url) as another:
            stored = another.ask("Where is my order?")
        own_postgres.stop()
        until(lambda: bot.health().status == "degraded")
        assert bot.ask("Where is my order?", sender="the first with a name").faq == "track"
        with pytest.raises(Unavailable) as refusal:
            bot.feedback(stored.message_id, helpful=True)
        down = cli("--db", own_postgres.url, "doctor", code=1)

        own_postgres.start()
        with FaqBot(own_postgres.url) as admin:
            admin.faqs.edit("track", answer="New.")
        until(lambda: not bot._workspace.refresher.outage.active)  # health() would itself look at the database
        assert bot.ask("Where is my order?").answer == "New."

    wrong = cli("--db", own_postgres.url.replace("@", "x@"), "faqs", "list", code=1)
    assert "Check the server" in down.out and "password authentication failed" in wrong.err
    assert own_postgres.password not in down.out + down.err + wrong.err + caplog.text + str(refusal.value)


def test_a_stalled_postgres_holds_up_one_reply_and_loses_nothing(own_postgres, caplog):
    with actors.stocked(own_postgres.url) as bot, serving(bot) as site:
        asker, admin, question = site.client("ask"), site.client("admin"), {"text": "Where is my order?"}
        replies = [asker.post("/api/ask", json=question).json()]
        with own_postgres.suspended():
            replies += [asker.post("/api/ask", json=question).json() for _ in range(3)]
            assert asker.get("/healthz").json() == {"status": "degraded"}
            assert admin.get("/api/faqs").status_code == 503
        until(lambda: bot.health().status == "ok")
        assert [(reply["faq"], reply["stored"]) for reply in replies] == [("track", True), *[("track", False)] * 3]
        assert stored_ids(own_postgres.url) == [reply["message_id"] for reply in replies]
    assert caplog.text.count("has not answered") == 1 and "Traceback" not in caplog.text


def test_a_key_that_was_revoked_in_a_quiet_hour_stays_revoked_in_an_outage(own_postgres):
    with actors.stocked(own_postgres.url) as bot, serving(bot) as site:
        revoked, good, question = site.client("admin"), site.client("admin"), {"text": "Where is my order?"}
        assert revoked.get("/api/faqs").status_code == good.get("/api/faqs").status_code == 200
        with FaqBot(own_postgres.url) as elsewhere:
            elsewhere.access.revoke("admin-1")
        until(lambda: not bot.authenticator.recall_key(revoked.headers["Authorization"].split()[1]))

        own_postgres.stop()
        assert revoked.post("/api/ask", json=question).status_code == 503
        assert good.post("/api/ask", json=question).status_code == good.get("/metrics").status_code == 200
        own_postgres.start()
        with FaqBot(own_postgres.url) as elsewhere:
            elsewhere.access.revoke("admin-2")
        for client in revoked, good:
            assert client.post("/api/faqs", json={"question": "Why?", "answer": "Because."}).status_code == 401


def test_several_bots_work_behind_pgbouncer(pooled_url):
    with actors.stocked(pooled_url) as first, FaqBot(pooled_url) as second:
        assert all(bot.ask("Where is my order?", id=str(n)).stored for bot in (first, second) for n in range(15))
        assert all(reply.stored for reply in second.ask_many(actors.traffic()))
        with first._workspace.db.alone("run"):
            for _ in range(5):
                with pytest.raises(Conflict):
                    second.recluster()
        assert first.recluster().error is second.recluster().error is None
        assert first.messages.forget("person 0 0").messages == 1


@pytest.mark.parametrize("field", [{"handled": None}, {"source": None}, {"sent_at": "today"}, {"source": "x" * 201}])
def test_a_bad_message_is_refused_at_the_door(file, field):
    with FaqBot(file, encoder="ngrams") as bot:
        with pytest.raises(InvalidInput, match=next(iter(field))):
            bot.ask_many(["good", Message("hello", "u1", **field)])
        with pytest.raises(InvalidInput):
            bot.submit(Message("hello", "u1", **field))
        assert bot.ask("next").stored and len(stored_ids(file)) == 1


def test_a_row_that_the_database_refuses_blocks_no_other(bot, db, caplog):
    sql(db, "CREATE UNIQUE INDEX one_each ON @messages (sender)")
    bot.ask("first", "jo")
    batch = [Message("a"), Message("refused", "jo"), Message("b")]
    assert [reply.stored for reply in bot.ask_many(batch)] == [True, False, True]
    with locked(db):
        bot.ask_many(batch)
    until(lambda: bot.health().status == "ok")
    assert [message.text for message in bot.messages.list()] == ["first", "a", "b", "a", "b"]
    assert bot.health().dropped == caplog.text.count("refused a row") == 2


def test_a_locked_database(bot, db, caplog):
    earlier = bot.ask("Where is my order?", sender="a")
    with locked(db):
        bot.feedback(earlier.message_id, helpful=False)
        bot.feedback(earlier.message_id, chose=None)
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


def test_a_conversation_goes_on_while_the_database_is_locked(db):
    with actors.stocked(db) as bot:
        for place in ("gym", "library"):
            bot.faqs.add(f"Renewing the {place}", f"At the {place}.", key=place, wordings=["Renew it"])
        first, second = bot.ask("Renew it", "u1").candidates[:2]
        with locked(db):
            chosen = bot.ask("2", "u1")
            assert (chosen.faq, chosen.stored) == (second.faq, False)
            offer = bot.ask("No, that's not it", "u1")
            assert bot.choose(offer.message_id, 0, sender="u1").faq == first.faq
        until(lambda: bot.health().status == "ok")
        assert [message.feedback for message in bot.messages.list(sender="u1")] == ["chose", None, None]
