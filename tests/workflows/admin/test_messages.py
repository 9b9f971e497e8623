from datetime import UTC, datetime
from pathlib import Path

import pytest

from faqcluster import FaqBot
from faqcluster.errors import InvalidInput
from tests.support import write_csv


def added(bot, *paths, **options):
    return bot.messages.import_files(paths, **options).added


def test_a_log_that_has_grown_adds_only_its_new_rows(shop):
    Path("log.txt").write_text("hello\nhello\nI forgot my password\n")
    assert (added(shop, "log.txt"), added(shop, "log.txt")) == (3, 0)
    Path("log.txt").write_text("hello\nhello\nI forgot my password\nhello\n")
    assert added(shop, "log.txt") == 1
    assert [message.text for message in shop.messages.list()].count("hello") == 3


def test_two_logs_numbered_from_one_do_not_collide(shop):
    assert added(shop, *(write_csv(name, "id,text", [(1, "hello")]) for name in ("monday.csv", "tuesday.csv"))) == 2


def test_a_renamed_log_with_times_is_known(shop):
    rows = [("hello", "2026-03-01T10:00:00Z")]
    assert added(shop, write_csv("chat.csv", "text,time", rows), write_csv("chat.1.csv", "text,time", rows)) == 1


def test_an_interrupted_import_resumes(shop):
    rows = [(f"question {number % 700}", "2026-03-01") for number in range(1500)]
    with pytest.raises(InvalidInput):
        added(shop, write_csv("log.csv", "text,time", [*rows, ("last", "some day")]))
    added(shop, write_csv("log.csv", "text,time", [*rows, ("last", "2026-03-02")]))
    assert len(shop.messages.list()) == 1501


def test_a_label_column_teaches_nothing(shop):
    before = shop.faqs.list()
    added(shop, write_csv("log.csv", "text,label", [("What is the capital of Peru?", "refund")]))
    assert shop.messages.list()[0].faq is None
    assert shop.faqs.list() == before


def test_filters(shop):
    rows = [
        ("I forgot my password", "2026-03-01"),
        ("100% off topic", "2026-03-02"),
        ("Where is my order?", "2026-03-03"),
    ]
    added(shop, write_csv("log.csv", "text,time", rows))
    shop.feedback(shop.messages.list()[2].id, helpful=False)

    def found(**where):
        return [[text for text, _ in rows].index(message.text) for message in shop.messages.list(**where)]

    assert found(limit=2) == [2, 1]
    assert found(search="%") == found(outcome="handoff") == [1]
    assert found(search="PASSWORD") == found(faq="password") == [0]
    assert found(feedback="unhelpful") == [2]
    assert found(since=datetime(2026, 3, 2, tzinfo=UTC), before=datetime(2026, 3, 3, tzinfo=UTC)) == [1]


def test_a_search_ignores_letter_case_in_any_script():
    with FaqBot("faq.db", encoder="ngrams") as bot:
        bot.ask_many(["Überweisung möglich?", "Где мой заказ?"])
        assert [len(bot.messages.list(search=word)) for word in ("überweisung", "MÖGLICH", "где")] == [1, 1, 1]


@pytest.mark.parametrize("extension", ["csv", "xlsx", "jsonl"])
def test_an_export_imports_back_as_the_same_text(shop, extension):
    texts = ["=1+1", "007", "null", 'a, "b"\nc']
    shop.ask_many(texts)
    shop.messages.export(f"out.{extension}")
    with FaqBot("copy.db") as copy:
        added(copy, f"out.{extension}")
        assert [message.text for message in copy.messages.list()] == texts


@pytest.mark.parametrize("text", [" ", "my order " * 2_000], ids=["blank", "oversized"])
def test_a_message_that_was_not_read_cannot_become_a_wording(shop, text):
    with pytest.raises(InvalidInput, match="blank or too long"):
        shop.messages.correct(shop.ask(text).message_id, "track")
