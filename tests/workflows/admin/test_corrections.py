import pytest

from faqcluster.errors import Conflict
from faqcluster.store import examples
from tests.support import CASES

FORGOT = "I forgot my password"


def row(bot, id):
    [found] = [message for message in bot.insights.messages().messages if message.id == id]
    return found.taught, found.should_be and found.should_be.key


def test_another_faqs_wording_moves_for_good_and_one_undo_brings_it_back(shop):
    id = shop.ask(f"{FORGOT}!").message_id
    corrected = shop.messages.correct(id, "hours")
    assert str(corrected) == "Learnt: hours answers this. It is no longer a wording of password."
    shop.faqs.import_files(CASES / "faqs.csv")
    assert shop.ask(FORGOT).faq == "hours"
    assert row(shop, id) == ("correction", "hours")

    shop.faqs.undo(next(entry.id for entry in shop.faqs.history("hours") if entry.kind == "correct"))
    assert shop.ask(FORGOT).faq == "password"
    assert row(shop, id) == (None, None)


def test_a_correction_to_no_faq_holds_and_keeps_the_customers_click_out(shop):
    id = shop.ask(FORGOT, "ann").message_id
    shop.feedback(id, helpful=True)
    assert shop.messages.correct(id, None).obstacle is None
    assert shop.ask(FORGOT).outcome == "handoff"
    assert row(shop, id) == ("correction", None)
    assert examples.collect(shop._workspace.db) == 0


def test_an_faq_of_a_narrower_scope_takes_a_wording_only_within_that_scope(shop):
    shop.faqs.add("How do I unlock the app?", "Tap the lock.", key="app", tags={"channel": "App"})
    assert shop.messages.correct(shop.ask(FORGOT, tags={"channel": "app"}).message_id, "app").moved_from == []
    assert (shop.ask(FORGOT, tags={"channel": "app"}).faq, shop.ask(FORGOT).faq) == ("app", "password")


def test_a_correction_that_cannot_hold_says_why_and_changes_nothing(shop):
    shop.faqs.add("How do I unlock the app?", "Tap the lock.", key="app", tags={"channel": "app"})
    shop.faqs.edit("abroad", draft=True)
    before = shop.faqs.list()
    for text, key, cause in [
        (FORGOT, "app", "only messages with the tags channel=app"),
        (FORGOT, "abroad", "is a draft"),
        ("where is my order", "hours", "word for word the question of the FAQ 'track'"),
    ]:
        with pytest.raises(Conflict, match=cause):
            shop.messages.correct(shop.ask(text).message_id, key)
    assert [faq.wordings for faq in shop.faqs.list()] == [faq.wordings for faq in before]
