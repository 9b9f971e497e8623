import random

import pytest

from faqcluster import FaqBot, Message
from faqcluster.errors import InvalidInput
from tests.support import read_csv, write_csv


@pytest.fixture
def rows(public):
    rows = read_csv(public / "data/hint3_sofmattress/test.csv")
    random.Random(0).shuffle(rows)
    return [(row["text"], row["label"]) for row in rows]


@pytest.fixture
def mattresses(public):
    with FaqBot("faq.db") as bot:
        bot.faqs.import_files([public / "data/hint3_sofmattress/train.csv"])
        yield bot


def test_evaluate_counts_as_the_measures_are_defined(shop):
    labelled = [
        ("I forgot my password", "password"),
        ("Where is my order?", "refund"),
        ("What is the capital of Peru?", "hours"),
        ("Do you ship abroad?", "oos"),
        ("How do I bake sourdough bread?", "no_such_key"),
    ]
    found = shop.evaluate(write_csv("labelled.csv", "text,label", labelled))
    assert (found.right, found.wrong, found.reached, found.oos_handed_over) == (1 / 3, 2 / 3, 1 / 3, 1 / 2)
    assert {"faq": "refund", "taken_for": "track", "messages": 1} in found.confused
    assert "no_such_key" in found.notes[0]
    assert shop.messages.list() == []


def test_labels_that_name_no_faq_are_an_error(shop):
    with pytest.raises(InvalidInput, match="No label"):
        shop.calibrate(write_csv("labelled.csv", "text,label", [("hello", "greeting")]))


def test_without_a_file_the_wordings_are_cross_validated(mattresses):
    found = mattresses.evaluate()
    assert found.messages > 300
    assert 0.7 < found.accuracy < 1


def test_calibrate_counts_wrong_answers_on_its_rows_and_learns_them_once(mattresses, rows):
    rate = mattresses.calibrate(write_csv("sample.csv", "text,label", rows[:200]))
    assert rate.labels > 0
    mattresses.calibrate("sample.csv")
    readable = [label for text, label in rows[:200] if mattresses.explain(text).text]  # not a hidden number alone
    assert mattresses.quality.learnt(None).counts == {"file": readable.count("oos")}
    assert mattresses.evaluate(write_csv("rest.csv", "text,label", rows[200:])).wrong < 0.12
    assert not mattresses.quality.wrong_rate().measured


def test_what_a_run_learns_of_the_traffic_reaches_other_bots_and_is_the_same_each_time(mattresses, rows):
    texts = [text for text, _ in rows]
    before = mattresses.ask_many(texts, store=False)
    mattresses.ask_many(texts)
    mattresses.recluster()
    after = mattresses.ask_many(texts, store=False)
    mattresses.recluster()
    with FaqBot("faq.db") as other:
        assert other.ask_many(texts, store=False) == after != before


def test_one_spammer_does_not_mute_the_bot(mattresses, rows, public):
    labelled = write_csv("labelled.csv", "text,label", rows)
    mattresses.ask_many([text for text, _ in rows])
    mattresses.recluster()
    before = mattresses.evaluate(labelled).right
    spam = (public / "data/scale/webquestions.txt").read_text(encoding="utf-8").splitlines()[:1000]
    mattresses.ask_many([Message(text, "spammer") for text in spam])
    mattresses.recluster()
    assert mattresses.evaluate(labelled).right == pytest.approx(before, abs=0.05)
