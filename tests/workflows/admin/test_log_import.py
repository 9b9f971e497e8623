"""Importing transcripts, and importing again. All texts are model-written."""

import io
import json
import sys
import time
from pathlib import Path

import pytest
import sqlalchemy as sa

from faqcluster import FaqBot
from faqcluster.store.database import database_url
from tests.production.actors import sql
from tests.store.test_tracker import EVENTS, LISTEN, user
from tests.support import CASES
from tests.web.serving import serving


@pytest.fixture
def bot():
    """What is imported does not depend on the encoder or the FAQs."""
    with FaqBot("faq.db", encoder="ngrams") as bot:
        yield bot


def imported(bot, content, name="log.csv", **options):
    Path(name).write_text(content, encoding="utf-8")
    return bot.messages.import_files([name], **options)


def piped(bot, monkeypatch, *lines):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
    return bot.messages.import_files(["-"]).added


def exchanges(db="faq.db"):
    return sql(db, "SELECT m.text, r.text FROM @agent_replies r JOIN @messages m ON m.number = r.message ORDER BY 1, 2")


@pytest.mark.parametrize(
    ("name", "messages", "senders", "replies"),
    [
        ("log_roles.csv", 10, 10, 0),
        ("log_sender_is_role.csv", 10, 10, 10),
        ("log_inbound.csv", 2, 2, 2),
        ("log_user_question.csv", 1, 1, 0),
        ("log_user_msg.csv", 1, 1, 0),
        ("log_fenced.csv", 1, 1, 0),
        ("tracker.json", 1, 1, 0),
        ("tracker_events.json", 1, 0, 0),
    ],
)
def test_hard_cases(bot, name, messages, senders, replies):
    first, again = (bot.messages.import_files([CASES / "logs" / name]) for _ in range(2))
    assert (first.added, first.replies, again.added, again.replies) == (messages, replies, 0, 0)
    stored = bot.messages.list()
    assert len({message.sender for message in stored} - {None}) == senders
    assert all("filter" in message.text or "shut & it" in message.text for message in stored)


CONVERSATIONS = [
    "k1,10:00:00,user,hello",
    "k1,10:00:05,user,do you gift wrap?",
    "k2,10:00:06,user,my lamp flickers",
    "k1,10:00:10,user,it is for my mother",
    "k1,10:01:00,agent,One moment",
    "k2,10:01:00,agent,Which lamp is it?",
    "k1,10:01:10,user,ok thanks",
    "k2,10:02:00,user,48213",
    "k1,10:03:00,agent,We do. Anything else?",
    "k2,10:03:00,agent,Tighten the bulb",
    "k1,10:04:00,user,I need an invoice",
    "k1,10:04:00,user,Can I talk to a human?",
    "k1,10:04:00,agent,Sent to ann@example.org",
    "k3,10:05:00,agent,Our sale starts today",
]


@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_a_reply_is_kept_with_the_message_that_it_answers(bot, step):
    rows = [row.replace(",10:", ",2026-03-01 10:") for row in CONVERSATIONS[::step]]
    report = imported(bot, "\n".join(["chat_id,time,role,text", *rows]))
    assert exchanges() == [
        ("I need an invoice", "Sent to [email]"),
        ("do you gift wrap?", "One moment"),
        ("do you gift wrap?", "We do. Anything else?"),
        ("my lamp flickers", "Tighten the bulb"),
        ("my lamp flickers", "Which lamp is it?"),
    ]
    assert report.notes == ["log.csv: agents' rows that answer no message were skipped: 1."]


@pytest.mark.parametrize(
    "content",
    [
        "question,agent_reply,bot_reply\nq one,a one,b\nq two,a two,b\nq three,,b",
        "id,user,inbound,text,in_reply_to\n3,shop,0,@u1 a one,1\n1,u1,1,q one,\n2,u2,1,q two,\n4,shop,0,@u2,2\n"
        "5,shop,0,a two,4",
        "from,to,direction,body\nu1,shop,in,q one\nu2,shop,in,q two\nshop,u1,out,a one\nshop,u2,out,a two",
        "author,role,text\nann,user,q one\ntom,agent,a one\nbob,user,q two\ntom,agent,a two",
        "role,text\nuser,q one\nagent,a one\nuser,q two\nagent,a two",
    ],
    ids=["beside", "threads", "recipients", "own names", "order alone"],
)
def test_each_way_to_link_a_reply(bot, content):
    imported(bot, content)
    assert exchanges() == [("q one", "a one"), ("q two", "a two")]


def test_replies_come_later_and_go_with_their_conversation(db):
    rows = ["chat_id,time,role,text", "k1,2020-03-01,user,q one", "k2,2026-03-01,user,q two", "k3,,user,q three"]
    rows += ["k1,2020-03-02,agent,a one", "k2,2026-03-02,agent,a two", "k3,,agent,a three"]
    with FaqBot(db, encoder="ngrams") as bot:
        imported(bot, "\n".join(rows[:4]))
        assert imported(bot, "\n".join(rows)).replies == 3
        bot.messages.forget("k2")
        bot.messages.purge((time.time() - 1.7e9) / 86_400)
        assert imported(bot, "\n".join(rows)).deleted == 2
    assert exchanges(db) == [("q three", "a three")]


def test_the_upload_page_asks_who_the_customers_are(bot):
    files = {"files": ("log.csv", "speaker,text\nA,q one\nB,a one")}
    with serving(bot) as site:
        admin = site.admin()
        refused = admin.submit("/logs", files=files).text
        assert "which of its values are customers" in refused and "--speaker" not in refused
        assert admin.submit("/logs", files=files, customers="A").is_success
    assert exchanges() == [("q one", "a one")]


def test_piped_input_is_new_unless_it_begins_with_all_of_an_earlier_one(bot, monkeypatch):
    monday, tuesday = ["hello", "where is it"], ["hello", "is it free", "where is it"]
    inputs = [monday, monday, tuesday, [*monday, "hello"], tuesday, monday, ["hello"]]
    assert [piped(bot, monkeypatch, *lines) for lines in inputs] == [2, 0, 3, 1, 0, 0, 1]


def test_another_timezone_stores_nothing_twice(bot):
    content = "time,text\n2026-03-01 10:00,hello\n2026-03-01 11:00,hello\n2026-03-01 12:00 CST,hello"
    zones = "Europe/Berlin", "Asia/Kolkata", "UTC"
    assert [imported(bot, content, timezone=zone).added for zone in zones] == [3, 0, 0]
    assert imported(bot, content + "\n2026-03-01 09:00,hello", timezone="UTC").added == 1


@pytest.mark.parametrize(
    "options",
    [
        {"day_first": True, "timezone": "Asia/Tokyo"},
        {"day_first": False},
        {"day_first": True, "source": "another name"},
        {"columns": {"time": ""}},
    ],
)
def test_no_option_brings_erased_text_back(bot, options):
    content = "time,sender,text\n01/02/2026 10:00,ann,my secret wish"
    imported(bot, content, day_first=True)
    bot.messages.export("export.csv")
    bot.messages.forget("ann")
    assert imported(bot, content, **options).deleted == bot.messages.import_files(["export.csv"]).deleted == 1
    assert not bot.messages.list()
    assert imported(bot, f"time,sender,text\n{time.time() + 60},ann,my secret wish").added == 1


@pytest.mark.parametrize("size", [2, 5, 8])
def test_a_tracker_store_that_was_made_anew_is_read_from_its_start(bot, size):
    def fill(word, size):
        Path("rasa.db").unlink(missing_ok=True)
        engine = sa.create_engine(database_url("rasa.db"))
        EVENTS.create(engine)
        events = [event for number in range(size) for event in (user(f"{word} {number}"), LISTEN)]
        with engine.begin() as connection:
            connection.execute(EVENTS.insert(), [{"sender_id": "a", "data": json.dumps(event)} for event in events])
        engine.dispose()

    fill("old", 5)
    assert bot.messages.import_files(["sqlite:///rasa.db"]).added == 5
    fill("new", size)
    anew, again = (bot.messages.import_files(["sqlite:///rasa.db"]) for _ in range(2))
    assert (anew.added, again.read, again.notes) == (size, 0, [])
    assert "read from its start" in anew.notes[0]
