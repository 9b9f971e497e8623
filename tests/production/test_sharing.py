"""Many processes on one database."""

import time
from concurrent.futures import ThreadPoolExecutor

from faqcluster import FaqBot
from faqcluster.store import faqs
from tests.production import actors
from tests.production.actors import counted, sql, stored_ids, until


def test_four_processes_ask_10_000_messages_during_runs(bot, db, start):
    bot.ask_many(actors.traffic())
    before = set(stored_ids(db))
    nightly = start(actors.recluster, db)
    nightly.wait_for()
    workers = [start(actors.ask_exactly, db, 2_500) for _ in range(4)]
    asked = [id for worker in workers for id, _ in worker.finish()]
    assert "done" in nightly.finish()

    assert len(asked) == 10_000 and set(asked) == set(stored_ids(db)) - before
    assert counted(db) == 10_000 + len(before)
    assert bot.faqs.show("track").helpful == 1_000
    assert not any(run.error for run in bot.runs(10_000))
    assert not any("Dropped" in actor.log or "failed" in actor.log for actor in [nightly, *workers])


def test_workers_an_import_an_admin_and_runs_at_once(bot, db, start):
    others = [start(actors.ask, db, 0.01), start(actors.ask, db, 0.01)]
    others += [start(actors.edit, db), start(actors.recluster, db)]
    for actor in others:
        actor.wait_for()
    assert start(actors.import_log, db, actors.write_log("log.csv", 2_000)).finish()[-1] == 2_000
    first, second, edits, _ = (actor.finish() for actor in others)

    assert len(stored_ids(db)) == counted(db) == 2_000 + len(first) + len(second)
    assert len(bot.faqs.show("hours").wordings) == 1 + len(edits)
    assert not any("locked" in actor.log or "failed" in actor.log for actor in others)


def test_forked_workers(bot, db, start):
    asked = [id for id, _ in start(actors.fork_and_ask, db, 3, 150).finish()]
    assert len(asked) == 4 * 150 and set(asked) <= set(stored_ids(db))
    assert len(stored_ids(db)) == counted(db) == 4 * 151
    assert not [check for check in FaqBot.doctor(db) if check.status == "fault"]


def test_processes_start_together_on_a_new_database(db, start):
    barrier = actors.processes.Barrier(5)
    starters = [start(actors.start_and_ask, db, barrier) for _ in range(5)]
    asked = [id for starter in starters for id in starter.finish()]
    assert sorted(asked) == sorted(stored_ids(db))
    assert len(sql(db, "SELECT DISTINCT sender FROM @messages")) == 1


def test_a_change_reaches_another_process_in_two_seconds(bot, elsewhere):
    assert elsewhere("ask", "How do I get a refund?").faq == "refund"
    bot.faqs.edit("track", answer="New.")
    bot.faqs.remove("refund")
    bot.faqs.add("Do you sell gift cards?", "We do.")
    time.sleep(2)
    assert elsewhere("ask", "Where is my order?").answer == "New."
    assert "refund" not in [candidate.faq for candidate in elsewhere("ask", "How do I get a refund?").candidates]
    assert elsewhere("ask", "Do you sell gift cards?").answer == "We do."


def test_a_change_does_not_wait_for_a_large_refit_or_its_death(bot, db, elsewhere, start):
    assert elsewhere("ask", "How do I get a refund?").faq == "refund"
    importing = start(actors.import_faqs, db, actors.write_faqs("many.csv", 250), "Fitting the matcher")
    importing.wait_for(lambda said: "Fitting the matcher" in said)
    with bot._workspace.db.writing() as connection:  # as an admin's process would, whose own refit is as slow
        removed, scoped = faqs.get(connection, "refund").id, faqs.get(connection, "hours").id
        faqs.update(connection, removed, removed="admin")
        faqs.update(connection, scoped, tags={"shop": "york"})
        faqs.announce(connection, [removed, scoped])
    bot.faqs.edit("track", answer="New.")
    time.sleep(2)

    texts = ["Where is my order?", "How do I get a refund?", "What are your opening hours?"]
    replies = elsewhere("ask_many", texts)
    assert replies[0].answer == "New."
    assert not {"refund", "hours"} & {candidate.faq for reply in replies for candidate in reply.candidates}
    importing.kill()
    until(lambda: elsewhere("ask", bot.faqs.show("k7").question, store=False).faq == "k7")


def test_in_postgres_replies_are_stored_side_by_side_and_an_erasure_waits_for_them(postgres_url):
    with actors.stocked(postgres_url, encoder="ngrams") as bot, ThreadPoolExecutor(8) as pool:
        bot.warm_up()
        with bot._workspace.db.writing(catalog=False, messages=True, shared=True):
            assert bot.ask("Where is my order?", "jo").stored
            forgetting = pool.submit(bot.messages.forget, "jo")
            until(lambda: sql(postgres_url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            assert not forgetting.done()
        assert forgetting.result().messages == 1

        redelivered = pool.map(lambda n: bot.ask("Where is my order?", f"u{n // 8}", id="m1"), range(80))
        assert len({reply.message_id for reply in redelivered}) == 10
        until(lambda: bot.health().status == "ok")
        assert (len(bot.messages.list()), counted(postgres_url), bot.health().dropped) == (10, 11, 0)
