"""Messages that are worded like an FAQ and mean something else. The examples are model-written."""

import pytest

from faqcluster import FaqBot
from tests.matching.desk import Desk
from tests.support import CASES, read_csv

ROWS = [(row["text"], row["expect"], row["faq"]) for row in read_csv(CASES / "near_messages.csv")]
MORE = [
    ("Can I change from yearly to monthly billing?", "not", "to_yearly"),
    ("I want to move my data from an iPhone to Android", "not", "to_iphone"),
    ("can I quit a team?", "not", "join"),
    ("How do I reject an invitation", "not", "accept"),
    ("are you open on public holidays?", "not", "saturday"),
    ("Hello, how much is the Enterprise plan?", "not", "pro"),
    ("How do I restore my account?", "not", "delete_account"),
    ("Who cancelled my order?", "not", "cancel"),
    ("When will my account be deleted?", "not", "delete_account"),
    ("how do i delet my acount", "offer", "delete_account"),
    ("how do i jion a team", "offer", "join"),
    ("How do I accept an invitaton?", "offer", "accept"),
    ("is it ok if I use PayPal", "offer", "payment"),
    ("how do I convert my pounds to euros please", "answer", "to_euros"),
]


@pytest.fixture(scope="module")
def near(tmp_path_factory):
    with FaqBot(tmp_path_factory.mktemp("near") / "faq.db") as bot:
        bot.faqs.import_files([CASES / "near_faqs.csv"])
        yield bot


@pytest.mark.parametrize(("text", "expect", "key"), ROWS + MORE, ids=ascii)
def test_near_message(near, text, expect, key):
    reply = near.ask(text, store=False)
    offered = [reply.faq] if reply.outcome != "clarify" else [candidate.faq for candidate in reply.candidates]
    assert {"answer": reply.faq == key, "offer": key in offered, "not": reply.faq != key}[expect], reply


def test_each_direction_gets_its_own_faq():
    desk = Desk(
        {"up": ["How do I switch from monthly to yearly?"], "down": ["How do I switch from yearly to monthly?"]}
    )
    assert desk.ask("can I switch from yearly to monthly").answer == "down"
    assert desk.ask("can I switch from monthly to yearly").answer == "up"


def test_the_rule_needs_no_list_of_words():
    desk = Desk({"saturday": ["Czy sklep jest otwarty w sobotę?"], "returns": ["Jak zwrócić towar?"]}, encoder="ngrams")
    reply = desk.ask("Czy sklep jest otwarty w niedzielę?")
    assert (reply.outcome, reply.candidates) == ("clarify", ["saturday"])
    assert "something else" in reply.reason
