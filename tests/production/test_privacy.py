"""Personal details never get in, and what an owner erases or purges is gone."""

import json
import logging
import os
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from faqcluster import FaqBot, Message
from faqcluster.errors import Conflict, InvalidInput, Unavailable
from faqcluster.store import proposals, upkeep
from faqcluster.text.fingerprints import text_id
from faqcluster.web.app import create_app
from tests.production import actors
from tests.production.actors import TOPICS, all_bytes, counted, sql, stored_ids
from tests.support import read_csv, write_csv

DETAILS = [
    "jo.bloggs@example.org",
    "+44 20 7946 0958",
    "4111 1111 1111 1111",
    "GB82 WEST 1234 5698 7654 32",
    "VIP-7731",
]
SECRET = "zyxquorb"
"""A word that only the sender to erase uses."""
WRAPPING = f"{TOPICS[0]} for {SECRET}"


def proposal_of(bot, text):
    return next(p for p in bot.proposals.list() if text in [member.text for member in bot.proposals.members(p.id)])


def propose(bot, texts, keywords=()):
    """A proposal of these messages and with the first as its title, whatever a run would make of them."""
    figures = dict.fromkeys(["size", "senders", "complaints", "last_week", "week_before", "strength", "score"], 1)
    columns = {"kind": "new", "title": texts[0], "keywords": keywords, "since": days_ago(1), "until": days_ago(-1)}
    with bot._workspace.db.writing() as connection:
        return proposals.save(connection, None, [(text_id(text), 1) for text in texts], **figures, **columns)


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)


def assert_erased(db, *texts):
    everything = all_bytes(db)
    assert SECRET.encode() not in everything
    for id in map(text_id, texts):
        assert str(id).encode() not in everything and id.to_bytes(8) not in everything


def test_planted_details_are_in_no_byte_and_no_log(db, caplog):
    caplog.set_level(logging.DEBUG, "faqcluster")
    caplog.set_level(logging.INFO, "sqlalchemy.engine.Engine")
    texts = [f"{TOPICS[0]}, reach me with {detail} about order 55-1234" for detail in DETAILS]
    sender = "whatsapp:447700900123"
    log = write_csv("log.csv", "text,sender,id", [(t, sender, f"{DETAILS[0]} {t}") for t in texts])
    labelled = write_csv("labelled.csv", "text,label", [(text, "track") for text in texts])
    with closing(sqlite3.connect("rasa.sqlite")) as rasa, rasa:
        rasa.execute("CREATE TABLE events (id INTEGER PRIMARY KEY, sender_id TEXT, data TEXT)")
        events = [(sender, json.dumps({"event": "user", "text": text, "timestamp": 1e9})) for text in texts]
        rasa.executemany("INSERT INTO events (sender_id, data) VALUES (?, ?)", events)

    with actors.stocked(db, redact=[r"VIP-\d+"]) as bot:
        key, _ = bot.access.create_key("ask")
        for text in texts:
            bot.ask(text, sender, id=DETAILS[0], tags={"contact": DETAILS[0], DETAILS[1]: DETAILS[4]})
            bot.submit(Message(text, sender, source=f"mail from {DETAILS[0]}")).result()
            bot.ask(text + " and so on" * 2_000, sender)
        with TestClient(create_app(bot), headers={"Authorization": f"Bearer {key}"}) as client:
            client.post("/api/ask", json=[{"text": text, "sender": sender} for text in texts]).raise_for_status()
        bot.ask_many([*texts, *actors.traffic()])
        bot.messages.import_files([log, "sqlite:///rasa.sqlite"])
        bot.calibrate(labelled)
        bot.recluster()
        bot.proposals.approve(bot.proposals.list()[0].id, "Write to help@shop.example.")
        bot.messages.correct(bot.messages.list()[0].id, "track")
        assert len(stored_ids(db)) == 7 * len(texts) + len(actors.traffic())
        everything = all_bytes(db)

    assert b"order 55-1234" in everything and b"help@shop.example" in everything
    for detail in [*DETAILS, key, "bloggs", "447700900123"]:
        for spelling in detail.lower(), detail.lower().replace(" ", ""):
            assert spelling.encode() not in everything and spelling not in caplog.text.lower()
    assert "ribbon" not in caplog.text


def test_every_file_is_the_owners_alone(file):
    Path(file).touch(0o644)
    with actors.stocked(file) as bot:
        bot.ask("Where is my order?")
        bot.recluster()
        for subject in "faqs", "messages", "proposals":
            getattr(bot, subject).export(f"{subject}.csv")
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()}
    assert {"faq.db", "faq.db-wal", "faq.db-shm", "messages.csv"} <= set(modes) and set(modes.values()) == {0o600}


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_an_export_cannot_steer_a_terminal_and_is_exact_in_a_file(file, format):
    text = "hello \x1b]0;title\x07 \x9b2J"
    screen, terminal = os.openpty()
    with FaqBot(file, encoder="ngrams") as bot:
        bot.ask(text)
        bot.messages.export(os.ttyname(terminal), format)
        bot.messages.export("messages.csv")
    shown = ""
    while "2J" not in shown:
        shown += os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert not set(shown) & set("\x1b\x07\x9b") and read_csv("messages.csv")[0]["text"] == text


def test_forgetting_reaches_everything_while_another_process_runs(bot, db, elsewhere):
    corrected, refused, shared = f"my {SECRET} parcel is lost", f"tell me a joke about {SECRET}", f"{TOPICS[1]} please"
    still_open = [f"{TOPICS[2]} {SECRET}{' please' * n}" for n in range(3)]
    own = [WRAPPING, corrected, refused, *still_open]
    replies = bot.ask_many([*(Message(text, "jo") for text in [*own, shared]), *actors.traffic()])
    bot.recluster()
    open_one = propose(bot, [*still_open, TOPICS[2]], [SECRET, "student"])
    theirs_alone = propose(bot, still_open, [SECRET])
    bot.proposals.approve(propose(bot, [WRAPPING, TOPICS[0]]), "We wrap.", key="wrap", question="Do you wrap gifts?")
    bot.messages.correct(replies[1].message_id, "track")
    bot.messages.correct(replies[2].message_id, None)
    bot.messages.correct(replies[6].message_id, "damaged")
    bot.quality.mark([(replies[1].message_id, "track", True)])
    bot.calibrate(write_csv("labelled.csv", "text,label", [(corrected, "track"), ("my parcel", "track")]))
    with FaqBot(db, matcher="centroid") as plain:
        plain.warm_up()
    sql(db, "INSERT INTO @vectors SELECT text_id, 1, vector FROM @vectors")  # as a halted re-encoding leaves them
    assert elsewhere("explain", corrected).nearest[0].wording == corrected
    assert WRAPPING in bot.faqs.show("wrap").wordings and SECRET.encode() in all_bytes(db)
    totals = counted(db)

    forgotten = bot.messages.forget("jo")

    assert (forgotten.messages, forgotten.wordings, forgotten.questions) == (7, 3, [])
    assert_erased(db, *own)
    assert len(stored_ids(db)) == len(actors.traffic()) and counted(db) == totals
    assert shared in bot.faqs.show("damaged").wordings and TOPICS[0] in bot.faqs.show("wrap").wordings
    assert sql(db, "SELECT text FROM @examples") == [("my parcel",)]
    left = bot.proposals.show(open_one)
    assert (left.title, left.keywords, left.size, left.senders) == (TOPICS[2], ["student"], 1, 1)
    assert bot.proposals.get(theirs_alone).status == "lapsed"
    time.sleep(2)
    assert SECRET not in str(elsewhere("explain", corrected).nearest)
    assert bot.recluster().error is None
    assert_erased(db, *own)


def approve_their_words(bot):
    bot.ask_many([Message(WRAPPING, "jo"), *actors.traffic()])
    return bot.proposals.approve(propose(bot, [WRAPPING, TOPICS[0]]), "We wrap.").faq


def test_a_public_question_stays_until_it_is_reworded(bot, db):
    key = approve_their_words(bot)
    assert bot.messages.forget("jo").questions == [key]
    assert bot.ask(WRAPPING, store=False).candidates[0].question == WRAPPING

    bot.faqs.edit(key, question="Do you wrap gifts?")
    assert bot.messages.forget("jo").wordings == 1
    assert_erased(db, WRAPPING)
    assert bot.faqs.history(key)[0].detail["before"] == {"question": "[erased]"}


def test_forgetting_reaches_history_after_the_messages_and_the_wording_are_gone(bot, db):
    key = approve_their_words(bot)
    bot.faqs.export("faqs.yaml")
    bot.faqs.import_files(["faqs.yaml"])
    bot.messages.purge(0)
    bot.faqs.edit(key, question="Do you wrap gifts?", remove_wordings=[WRAPPING])
    assert SECRET.encode() in all_bytes(db)
    bot.messages.forget("jo")
    assert_erased(db, WRAPPING)


def test_the_question_and_key_of_a_removed_faq_are_not_public(bot, db):
    text = f"{SECRET} {TOPICS[0]}"
    bot.ask_many([Message(text, "jo"), *actors.traffic()])
    proposal = propose(bot, [text, TOPICS[0]])
    assert SECRET in bot.proposals.approve(proposal, "We wrap.").faq
    bot.proposals.undo(proposal)
    bot.messages.forget("jo")
    assert_erased(db, text)


@pytest.mark.parametrize("steps", [["question key"], ["question", "key"], ["key", "question"]], ids=", ".join)
def test_a_key_that_was_made_from_their_words_leaves_the_history(file, steps):
    text = f"{SECRET} {TOPICS[0]}"
    with actors.stocked(file) as bot:
        bot.ask_many([Message(text, "jo"), Message(TOPICS[0], "al")])
        key = bot.proposals.approve(propose(bot, [text, TOPICS[0]]), "We wrap.").faq
        assert bot.messages.forget("jo").questions == [key] and SECRET in key
        for step in steps:
            question, new_key = ("Do you wrap?" if "question" in step else None), ("wrap" if "key" in step else None)
            key = bot.faqs.edit(key, question=question, new_key=new_key).key
            bot.messages.forget("jo")
        assert_erased(file, text)
        assert bot.faqs.show("wrap").question == "Do you wrap?"


@pytest.mark.parametrize(("name", "overwrite"), [("faqs.csv", False), ("faqs.yaml", True)])
def test_an_earlier_export_brings_nothing_back(file, name, overwrite):
    question, wording, refused = (f"{SECRET} {topic}" for topic in TOPICS[:3])
    with actors.stocked(file, encoder="ngrams") as bot:
        replies = bot.ask_many([*(Message(text, "jo") for text in (question, wording, refused)), TOPICS[0]])
        key = bot.proposals.approve(propose(bot, [question, TOPICS[0]]), "We wrap.").faq
        bot.messages.correct(replies[1].message_id, "track")
        bot.messages.correct(replies[2].message_id, None)
        bot.faqs.export(name)
        bot.faqs.edit(key, question="Do you wrap?", new_key="wrap")
        bot.messages.forget("jo")
        keys = {faq.key for faq in bot.faqs.list()}

        report = bot.faqs.import_files([name], overwrite=overwrite)

        assert "erased" in " ".join(report.notes) and {faq.key for faq in bot.faqs.list()} == keys
        assert_erased(file, question, wording, refused)


def test_a_redelivery_brings_nothing_back(bot, db):
    bot.ask(WRAPPING, "jo", id="m1")
    bot.messages.forget("jo")
    replies = bot.ask_many([Message(WRAPPING, "jo", id="m1"), Message("Where is my order?", "jo", id="m2")])
    assert [reply.stored for reply in replies] == [False, True]
    assert_erased(db, WRAPPING)


@pytest.mark.parametrize("purged", [False, True])
def test_a_labelled_file_brings_nothing_back(file, purged):
    with actors.stocked(file) as bot:
        bot.quality.label({bot.ask(WRAPPING, "jo").message_id: "track"})
        if purged:
            bot.messages.purge(0)
        bot.messages.forget("jo")
        bot.calibrate(write_csv("old.csv", "text,label,sender", [(WRAPPING, "track", "jo"), ("my box", "track", "jo")]))
        assert sql(file, "SELECT text FROM @examples") == [("my box",)]
        assert_erased(file, WRAPPING)


def test_a_message_that_a_bot_holds_is_erased_with_its_sender(bot, db, monkeypatch):
    def refuse(**locks):
        raise Unavailable("This bot alone is cut off.")

    bot.warm_up()
    with monkeypatch.context() as cut_off, FaqBot(db) as admin:
        cut_off.setattr(bot._workspace.quick_db, "writing", refuse)
        bot.ask_many([Message(WRAPPING, "jo", id="m1"), Message("kept", "al")])
        admin.messages.forget("jo")
        bot.ask("said afterwards", "jo")
    actors.until(lambda: bot.health().status == "ok")
    bot.ask(WRAPPING, "jo", id="m1")
    assert [message.text for message in bot.messages.list()] == ["kept", "said afterwards"]
    assert_erased(db, WRAPPING)


def test_forgetting_reaches_a_wording_that_came_back_in_a_file(bot, db):
    bot.messages.correct(bot.ask(WRAPPING, "jo").message_id, "track")
    bot.faqs.import_files([write_csv("more.csv", "key,question", [("wrap", "Do you wrap?"), ("wrap", WRAPPING)])])
    assert bot.messages.forget("jo").wordings == 2
    assert_erased(db, WRAPPING)


def test_a_wording_goes_with_the_last_who_said_it(bot, db):
    bot.messages.correct(bot.ask(WRAPPING, "first").message_id, "track")
    bot.ask(WRAPPING.upper(), "later")
    assert bot.messages.forget("first").wordings == 0
    bot.messages.purge(0)
    assert WRAPPING in bot.faqs.show("track").wordings
    assert bot.messages.forget("later", "nobody").wordings == 1
    assert_erased(db, WRAPPING)


def test_an_owners_wording_stays_though_a_sender_said_it_too(bot):
    bot.faqs.edit("track", add_wordings=["Is it on its way?"])
    before = bot.faqs.show("track").wordings
    for text in before:
        bot.messages.correct(bot.ask(text, "jo").message_id, "track")
    bot.messages.forget("jo")
    assert bot.faqs.show("track").wordings == before


def test_forgetting_waits_for_a_run(bot, db, start):
    bot.ask_many([Message(WRAPPING, "jo"), *actors.traffic()])
    nightly = start(actors.recluster, db, "Routing the backlog again")
    nightly.wait_for(lambda said: "Routing the backlog again" in said)
    with ThreadPoolExecutor() as pool:
        forgetting = pool.submit(bot.messages.forget, "jo")
        time.sleep(0.3)
        assert not forgetting.done()
        nightly.finish()
    assert forgetting.result().messages == 1
    assert_erased(db, WRAPPING)


def test_a_long_reader_is_reported_and_a_repeat_finishes_the_job(file, monkeypatch):
    monkeypatch.setattr(upkeep, "_READER_TIMEOUT", 0.1)
    with actors.stocked(file) as bot:
        bot.ask(WRAPPING, "jo")
        with closing(sqlite3.connect(file)) as reader:
            reader.executescript("BEGIN; SELECT * FROM faqcluster_messages")
            with pytest.raises(Unavailable, match="Run this again"):
                bot.messages.forget("jo")
        bot.messages.forget("jo")
        assert_erased(file, WRAPPING)


def test_another_hash_key_is_refused_rather_than_erasing_nothing(file):
    with actors.stocked(file, hash_key="the right key") as bot:
        bot.ask(WRAPPING, "jo")
    assert b"the right key" not in all_bytes(file)
    with FaqBot(file) as bot, pytest.raises(Conflict, match="hash_key"):
        bot.messages.forget("jo")


def test_purging_keeps_faqs_totals_labels_and_dismissals(bot, db):
    old = [Message(f"{TOPICS[2]} {SECRET}", "jo"), *actors.traffic(), *actors.traffic()]
    for message in old:
        message.sent_at = days_ago(100)
    replies = bot.ask_many(old)
    recent = bot.ask("Where is my order?")
    bot.recluster()
    dismissed = proposal_of(bot, TOPICS[0])
    bot.proposals.dismiss(dismissed.id)
    bot.proposals.approve(proposal_of(bot, TOPICS[1]).id, "We do.", key="wheels")
    bot.quality.mark([(replies[45].message_id, "track", False)])
    faqs, totals = bot.faqs.list(), counted(db)

    assert bot.messages.purge(101) == 0
    assert bot.messages.purge(timedelta(90)) == len(old)

    assert [message.id for message in bot.messages.list()] == [recent.message_id]
    assert (bot.faqs.list(), counted(db), bot.proposals.list()) == (faqs, totals, [])
    assert len(sql(db, "SELECT 1 FROM @examples")) == 1
    needed = sql(
        db, "SELECT text_id FROM @messages UNION SELECT text_id FROM @wordings UNION SELECT text_id FROM @examples"
    )
    answers = {(text_id(faq.answer),) for faq in faqs}
    assert set(sql(db, "SELECT text_id FROM @vectors")) - answers == set(needed)
    assert_erased(db, old[0].text)
    assert b"loyalty" not in all_bytes(db) and b"ribbon" not in all_bytes(db)

    bot.ask_many([Message(f"{message.text} again", message.sender) for message in actors.traffic()])
    bot.recluster()
    titles = " ".join(proposal.title for proposal in bot.proposals.list())
    assert "student" in titles and "ribbon" not in titles


def test_a_repeated_import_brings_nothing_back_and_counts_nothing_twice(bot, db):
    rows = [(WRAPPING, "jo", days_ago(1)), ("old", "a", days_ago(100)), ("recent", "b", days_ago(1))]
    log = write_csv("log.csv", "text,sender,time", rows)
    bot.messages.import_files([log])
    bot.messages.forget("jo")
    bot.messages.purge(90)
    write_csv(log, "text,sender,time", [*rows, ("old, but never seen", "c", days_ago(100))])
    report = bot.messages.import_files([log])
    assert (report.added, report.deleted, counted(db)) == (1, 2, 4)
    assert_erased(db, WRAPPING)


def test_a_run_deletes_only_with_the_retention_setting(bot, db):
    bot.ask_many([Message(f"old {n}", sent_at=days_ago(400)) for n in range(3)] + [Message("recent")])
    bot.recluster()
    assert len(stored_ids(db)) == 4
    with FaqBot(db, retention_days=365) as retaining:
        assert "Messages older than 365 days were deleted: 3." in retaining.recluster().notes
    assert [message.text for message in bot.messages.list()] == ["recent"]


def test_purging_takes_many_transactions(bot, db):
    rows = [("hello", days_ago(100 if n % 5 else 1)) for n in range(4_500)]
    bot.messages.import_files([write_csv("log.csv", "text,time", rows)])
    steps = []
    assert bot.messages.purge(90, progress=lambda step, done, total: steps.append(done)) == 3_600
    assert len(steps) > 1 and len(stored_ids(db)) == 900


@pytest.mark.parametrize("age", [-1, float("nan"), 1e12])
def test_an_impossible_age_is_refused(file, age):
    with FaqBot(file) as bot, pytest.raises(InvalidInput, match="number of days"):
        bot.messages.purge(age)


def test_the_commands(file, cli):
    with actors.stocked(file) as bot:
        bot.ask_many([Message("a", "jo"), Message("b", "al"), Message("c", sent_at=days_ago(15)), Message("d")])
    messages = "--db", file, "messages"
    assert cli(*messages, "forget", "--sender", "jo", "--sender", "al", "--json").json["messages"] == 2
    assert cli(*messages, "purge", "--older-than", "2w").out == "Deleted 1 message.\n"
    assert "90d" in cli(*messages, "purge", "--older-than", "soon", code=1).err
    assert "Name the sender" in cli(*messages, "forget", "--sender", "", code=1).err
    assert len(stored_ids(file)) == 1


def test_senders_may_come_as_a_list(shop):
    for sender in "ann", "bob":
        shop.ask("Where is my order?", sender)
    assert shop.messages.forget(["ann", "bob"]).messages == 2
