"""kill -9 at random moments loses nothing that was confirmed, and leaves nothing half done."""

import random
import time

import pytest

from faqcluster import FaqBot
from tests.production import actors
from tests.production.actors import counted, sql, stored_ids


@pytest.fixture
def kill_soon():
    draw = random.Random(0)

    def kill_soon(actor, within):
        actor.wait_for()
        time.sleep(draw.uniform(0, within))
        return actor.kill()

    return kill_soon


def assert_whole(db):
    assert counted(db) == len(stored_ids(db))
    assert not sql(db, "SELECT 1 FROM @faqs WHERE id > 0 AND id NOT IN (SELECT faq_id FROM @wordings)")
    assert not [check for check in FaqBot.doctor(db) if check.status == "fault" and check.subject != "last run"]
    with FaqBot(db) as bot:
        assert bot.ask("Where is my order?", store=False).faq == "track"


def test_asking(bot, db, start, kill_soon):
    replies = [reply for _ in range(4) for reply in kill_soon(start(actors.ask, db), 0.3)]
    confirmed = {id for id, stored in replies if stored}
    assert confirmed and confirmed <= set(stored_ids(db))
    assert_whole(db)


def test_importing_a_log(bot, db, start, kill_soon):
    log = actors.write_log("log.csv", 3_000)
    for _ in range(3):
        kill_soon(start(actors.import_log, db, log), 0.8)
        assert counted(db) == len(stored_ids(db))
    bot.messages.import_files([log])
    assert len(stored_ids(db)) == 3_000
    assert_whole(db)


def test_importing_faqs(bot, db, start, kill_soon):
    before, faqs = len(bot.faqs.list()), actors.write_faqs("many.csv", 150, each=3)
    for _ in range(3):
        kill_soon(start(actors.import_faqs, db, faqs), 0.6)
        assert len(bot.faqs.list()) in (before, before + 150)
    bot.faqs.import_files([faqs])
    assert bot.ask(bot.faqs.show("k7").question).faq == "k7"
    assert_whole(db)


def test_approving(bot, db, start, kill_soon):
    bot.ask_many(actors.traffic())
    bot.recluster()
    before, made = len(bot.faqs.list()), 0
    for _ in range(4):
        confirmed = made + len(kill_soon(start(actors.decide, db), 0.4))
        made = len(bot.proposals.decisions(10_000))
        assert made in (confirmed, confirmed + 1)
        approved = bot.proposals.list("approved")
        assert len(approved) == made % 2 == len(bot.faqs.list()) - before
        in_use = "faq_id IN (SELECT id FROM @faqs WHERE removed IS NULL)"  # an undone FAQ is removed with its wordings
        assert bool(sql(db, f"SELECT 1 FROM @wordings WHERE origin = 'message' AND {in_use}")) == bool(approved)
        with FaqBot(db) as restarted:
            assert all(restarted.ask(each.title, store=False).answer == "Yes, we do." for each in approved)
    assert_whole(db)


def test_reclustering(bot, db, start, kill_soon):
    def proposals():
        return {(each.id, each.size, len(bot.proposals.show(each.id).messages)) for each in bot.proposals.list()}

    bot.ask_many(actors.traffic())
    for _ in range(3):
        bot.recluster()
        before = proposals()
        assert before and all(size == messages for _, size, messages in before)
        kill_soon(start(actors.recluster, db), 0.3)
        assert proposals() == before
        actors.wait_for_the_run_lock(db)
    assert_whole(db)


def test_reencoding(ngram_bot, db, start, kill_soon):
    ngram_bot.messages.import_files([actors.write_log("log.csv", 600)])
    for _ in range(3):
        kill_soon(start(actors.reencode, db, "sbert"), 1.5)
        assert_whole(db)
        actors.wait_for_the_run_lock(db)
    ngram_bot.reencode("sbert")
    texts = 600 + sum(len(ngram_bot.faqs.show(faq.key).wordings) + 1 for faq in ngram_bot.faqs.list())  # and an answer
    assert sql(db, "SELECT count(*), length(vector) FROM @vectors GROUP BY length(vector)") == [(texts, 2 * 384)]
    assert_whole(db)
