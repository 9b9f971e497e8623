"""What the bot learns from customers and admins, and what it must not learn. The messages are model-written."""

import time

import pytest

from faqcluster import FaqBot
from faqcluster.workflows.serving import refresher
from tests.support import write_csv

VAGUE = ["it came in pieces", "mine came in pieces", "it arrived in two pieces", "the vase came in bits", "all in bits"]
SURE = "how can I reset my password"


def click(bot, text, sender, key, **tags):
    reply = bot.ask(text, sender, tags=tags)
    bot.feedback(reply.message_id, chose=key)


def teach_by_clicks(bot):
    for number, text in enumerate(VAGUE * 3):
        click(bot, text, f"sender {number}", "damaged")


def replies(bot, texts):
    return [(reply.outcome, reply.faq) for reply in bot.ask_many(texts, store=False)]


def test_clicks_are_learnt_overnight_by_every_process_and_change_no_faq(shop, db):
    before = shop.faqs.show("damaged").wordings
    teach_by_clicks(shop)
    assert shop.ask(VAGUE[0], store=False).outcome != "answer"
    with FaqBot(db, pin_calibration=True) as pinned:
        assert "pin_calibration" in pinned.recluster().notes[0]
        assert pinned.ask(VAGUE[0], store=False).outcome != "answer"
    assert "15 new clicks" in shop.recluster().notes[0]
    with FaqBot(db) as other:
        assert other.ask(VAGUE[0], store=False).faq == other.ask("it came in bits", store=False).faq == "damaged"
    assert shop.faqs.show("damaged").wordings == before


@pytest.mark.parametrize("how", ["forget", "purge"])
def test_learnt_clicks_go_with_their_messages(shop, how):
    teach_by_clicks(shop)
    shop.recluster()
    shop.messages.purge(0) if how == "purge" else shop.messages.forget(*(f"sender {n}" for n in range(15)))
    assert shop.ask(VAGUE[0], store=False).outcome != "answer"
    assert not set(VAGUE) & set(shop._workspace.refresher.current().index.texts)


@pytest.mark.parametrize("sender", ["vandal", None])
def test_a_flood_of_wrong_feedback_from_one_sender_changes_nothing(shop, sender):
    asked = [SURE, *VAGUE]
    before = replies(shop, asked)
    for number in range(40):
        shop.feedback(shop.ask(f"{SURE}{'?' * (number % 5)}", sender).message_id, helpful=False)
        click(shop, VAGUE[number % 5], sender, None)
    shop.recluster()
    assert replies(shop, asked) == before


@pytest.mark.parametrize("small", [2_000, 0], ids=["refitted", "patched"])
def test_a_label_holds_at_once_everywhere_and_can_be_undone(shop, db, monkeypatch, small):
    monkeypatch.setattr(refresher, "_SMALL", small)
    vague, sure = shop.ask(VAGUE[0]), shop.ask(SURE)
    with FaqBot(db) as other:
        other.warm_up()
        shop.quality.label({vague.message_id: "refund", sure.message_id: None})
        assert replies(shop, [VAGUE[0], SURE]) == [("answer", "refund"), ("handoff", None)]
        time.sleep(0.6)
        assert replies(other, [VAGUE[0], SURE]) == [("answer", "refund"), ("handoff", None)]
    shop.quality.undo([vague.message_id, sure.message_id])
    assert replies(shop, [VAGUE[0], SURE]) == [(vague.outcome, None), ("answer", "password")]


def test_no_faq_says_nothing_against_an_faq_that_came_later(shop):
    asked = ["can you gift wrap it", "do you do gift wrapping", "is gift wrapping possible"]
    shop.quality.label({reply.message_id: None for reply in shop.ask_many(asked)})
    shop.faqs.add("Do you offer gift wrapping?", "Yes.", key="wrap")
    assert replies(shop, asked[1:2]) == [("answer", "wrap")]


def test_no_faq_says_nothing_against_an_faq_that_was_out_of_scope(shop):
    shop.faqs.add("How do I descale the kettle?", "With vinegar.", key="descale", tags={"product": "kettle"})
    text = "how can I descale my kettle"
    shop.quality.label({shop.ask(text).message_id: None})
    assert shop.ask(text, tags={"product": "kettle"}).faq == "descale"
    assert shop.ask(text).outcome == "handoff"


def test_a_synonym_costs_one_click(shop):
    reply = shop.ask("How do I revoke my order?", "one")
    assert (reply.outcome, reply.candidates[0].faq) == ("clarify", "cancel")
    shop.choose(reply.message_id, 0, sender="one")
    shop.recluster()
    assert replies(shop, ["how do I revoke my order"]) == [("answer", "cancel")]


def test_wrong_marks_on_one_faq_leave_the_others_as_they_were(shop):
    wrong = [f"{opening} cancel my order" for opening in ["how can I", "can I", "please", "I need to", "help me"]]
    given = shop.ask_many([*wrong, *[SURE] * 20])
    assert {reply.faq for reply in given} == {"cancel", "password"}
    shop.quality.mark([(item.id, item.faq, item.faq == "password") for item in shop.quality.spot_check(25)])
    shop.recluster()
    assert replies(shop, ["I would like to cancel my order", SURE]) == [("clarify", None), ("answer", "password")]
    assert "Errors gather on that FAQ" in shop.explain("I would like to cancel my order").why


def test_a_clarification_offers_only_plausible_choices_that_can_be_told_apart(bot):
    question = "How do I get a refund?"
    rows = [("a", question, "By post."), ("b", question, "By post."), ("c", question, "In the shop.")]
    bot.faqs.import_files([write_csv("faqs.csv", "key,question,answer", [*rows, ("d", "When are you open?", "Now.")])])
    reply = bot.ask(question)
    assert [each.question for each in reply.candidates] == [f"{question} (By post.)", f"{question} (In the shop.)"]
    assert bot.choose(reply.message_id, 1).faq == "c"
    assert [each.faq for each in bot.ask("When are you closed?").candidates] == ["d"]


def test_more_labels_than_a_patch_takes_hold_at_once_too(shop, monkeypatch):
    monkeypatch.setattr(refresher, "_SMALL", 0)
    monkeypatch.setattr(refresher, "_MANY_LABELS", 2)
    monkeypatch.setattr(shop._workspace.refresher._worker, "start", lambda again=False: None)
    assert shop.quality.label({reply.message_id: "refund" for reply in shop.ask_many(VAGUE)}) == {}
    assert set(replies(shop, VAGUE)) == {("answer", "refund")}


def test_a_negation_that_means_the_faq_is_learnt_from_two_clicks_but_not_from_one(bot):
    rows = [("quit", "How do I cancel my membership?", "Under Account."), ("hours", "When are you open?", "Daily.")]
    bot.faqs.import_files([write_csv("faqs.csv", "key,question,answer", rows)])
    text, opposite = "I don't want my membership any more", "I do not want to cancel my membership"
    for sender, is_doubted in ("one", True), ("two", False):
        click(bot, text, sender, "quit")
        bot.recluster()
        assert ("opposite" in bot.ask(text, store=False).reason) == is_doubted
    assert "opposite" in bot.ask(opposite, store=False).reason


def test_an_answer_that_was_marked_wrong_is_not_given_to_that_message_again(shop):
    given = shop.ask(SURE)
    assert shop.quality.mark([(given.message_id, "password", False)]).notes == []
    reply = shop.ask(SURE.upper() + "?")
    assert reply.outcome != "answer"
    assert "password" not in [each.faq for each in reply.candidates]
    shop.quality.undo([given.message_id])
    assert replies(shop, [SURE]) == [("answer", "password")]
