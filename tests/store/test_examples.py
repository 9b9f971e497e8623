from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from faqcluster import Message
from faqcluster.matching.examples import Kind, sender_weights
from faqcluster.records import NO_FAQ_ID
from faqcluster.store import examples, faqs, state
from tests.support import write_csv

PASSWORD, PRICE = "How do I reset my password?", "What is the price of delivery?"


def collect(bot, **bounds):
    return examples.collect(bot._workspace.db, **bounds)


def learnt(bot):
    """The text, kind, FAQ key and fit of each example in force."""
    with bot._workspace.db.reading() as connection:
        keys = {faq.id: faq.key for faq in faqs.load_served(connection)} | {NO_FAQ_ID: None}
        return [(e.text, e.kind, keys[e.faq_id], e.fits) for e in examples.load(connection)]


def clicked(bot, text, key, sender, **more):
    [reply] = bot.ask_many([Message(text, sender, **more)])
    bot.feedback(reply.message_id, chose=key)
    return reply.message_id


def test_each_kind_of_feedback_becomes_an_example_once(shop):
    clicked(shop, "I forgot my password", "password", "a")
    clicked(shop, "Where is my order?", None, "b")
    shop.feedback(shop.ask(PASSWORD, "c").message_id, helpful=True)
    shop.feedback(shop.ask(PRICE, "d").message_id, helpful=False)
    shop.feedback(clicked(shop, "Do you ship abroad?", "abroad", "e"), helpful=False)
    shop.feedback(shop.ask("Who won the cup final?", "f").message_id, helpful=False)
    clicked(shop, PASSWORD, "password", "g", handled=True)
    assert (collect(shop), collect(shop)) == (5, 0)
    assert learnt(shop) == [
        ("I forgot my password", "click", "password", True),
        ("Where is my order?", "none", None, True),
        (PASSWORD, "helpful", "password", True),
        (PRICE, "unhelpful", "price", False),
        ("Do you ship abroad?", "unhelpful", "abroad", False),
    ]


def test_an_admins_label_wins_and_what_was_taken_back_stays_out(shop):
    first, second, third = (clicked(shop, PASSWORD, "password", sender) for sender in "abc")
    shop.quality.label({first: "hours"})
    collect(shop)
    shop.quality.label({second: None})
    assert (shop.quality.undo(third), shop.quality.take_back(third)) == (0, 1)
    assert collect(shop) == 0
    assert learnt(shop) == [(PASSWORD, "label", "hours", True), (PASSWORD, "label", None, True)]


def test_undoing_a_label_brings_back_the_click_that_it_replaced_unless_that_was_taken_back(shop):
    kept, refused = clicked(shop, PASSWORD, "password", "a"), clicked(shop, PRICE, "price", "b")
    collect(shop)
    shop.quality.take_back(refused)
    for _ in range(2):
        shop.quality.label({kept: "hours", refused: "hours"})
        assert shop.quality.undo([kept, refused]) == 2
        assert learnt(shop) == [(PASSWORD, "click", "password", True)]
        assert collect(shop) == 0
    shop.messages.forget("a", "b")
    with shop._workspace.db.reading() as connection:
        assert examples.count(connection) == 0


@pytest.mark.parametrize("sender", ["one", None])
def test_a_sender_has_examples_only_while_the_matcher_gives_them_weight(shop, sender):
    def has_weight(count):
        return sender_weights(np.full(count, Kind.CLICK), [1] * count).any()

    most = examples.MOST_OF_A_SENDER
    assert has_weight(most) and not has_weight(most + 1)
    ids = [clicked(shop, PASSWORD, "password", sender) for _ in range(most)]
    clicked(shop, PRICE, "price", "another")
    assert collect(shop) == most + 1
    clicked(shop, PASSWORD, "password", sender)
    assert collect(shop) == 0
    shop.quality.label({ids[0]: "hours"})
    shop.quality.undo(ids[0])
    assert learnt(shop) == [(PRICE, "click", "price", True)]


def test_the_newest_are_kept(shop):
    clicked(shop, PASSWORD, "password", "a")
    clicked(shop, PRICE, "price", "b")
    collect(shop, most=1)
    assert learnt(shop) == [(PRICE, "click", "price", True)]


def test_examples_follow_a_merge_and_its_undo_and_rest_while_their_faq_is_removed(shop):
    clicked(shop, PRICE, "price", "a")
    shop.faqs.merge("abroad", "price")
    collect(shop)
    assert learnt(shop) == [(PRICE, "click", "abroad", True)]
    assert shop.quality.learnt("abroad").counts == {"click": 1}
    shop.faqs.restore("price")
    assert learnt(shop) == [(PRICE, "click", "price", True)]
    shop.faqs.remove("price")
    assert learnt(shop) == []


def test_a_process_can_load_just_what_changed(shop):
    first, second = (shop.ask(text).message_id for text in (PASSWORD, PRICE))
    shop.quality.label({first: "password"})
    with shop._workspace.db.reading() as connection:
        seen = state.read(connection)["examples"]
        assert examples.rejudged(connection, seen, 10) == set()
    shop.quality.label({second: "price"})
    shop.quality.undo(first)
    with shop._workspace.db.reading() as connection:
        assert examples.rejudged(connection, seen, 10) == {PASSWORD, PRICE}
        assert [example.id for example in examples.of_texts(connection, [PASSWORD, PRICE])] == [second]


def test_forgetting_a_sender_takes_their_examples_those_of_a_file_too(shop):
    clicked(shop, PASSWORD, "password", "ann")
    shop.quality.label({shop.ask("my parcel, please", "ann").message_id: "track"})
    rows = [("money back, please", "refund", "ann"), ("when do you open", "hours", "bob")]
    shop.calibrate(write_csv("labelled.csv", "text,label,sender", rows))
    collect(shop)
    shop.messages.forget("ann")
    shop.calibrate("labelled.csv")
    assert learnt(shop) == [("when do you open", "file", "hours", True)]


def test_a_purge_takes_customers_old_examples_and_leaves_admins(shop):
    long_ago = datetime.now(UTC) - timedelta(100)
    clicked(shop, PASSWORD, "password", "a", sent_at=long_ago)
    kept, undone = (clicked(shop, PRICE, "price", sender, sent_at=long_ago) for sender in "bc")
    clicked(shop, "Do you ship abroad?", "abroad", "d")
    collect(shop)
    shop.quality.label({kept: "price", undone: "hours"})
    shop.quality.undo(undone)
    shop.messages.purge(30)
    assert learnt(shop) == [("Do you ship abroad?", "click", "abroad", True), (PRICE, "label", "price", True)]
    with shop._workspace.db.reading() as connection:
        assert examples.count(connection) == 2


def test_examples_outlive_their_messages_through_a_change_of_encoder(shop):
    text = "has the van set off with my things"
    shop.quality.label({shop.ask(text).message_id: "track"})
    shop.messages.purge(0)
    shop.reencode("ngrams")
    assert shop.ask(text).faq == "track"
