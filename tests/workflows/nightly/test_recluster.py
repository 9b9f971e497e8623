import random

import pytest

from faqcluster import FaqBot, Message
from faqcluster.errors import Conflict
from faqcluster.store.database import Database
from tests.production.actors import TOPICS, sql, traffic
from tests.support import CASES, write_csv
from tests.workflows.traffic import GIFT_CARDS, JOBS, MORE_GIFT_CARDS, about, send, texts_of


def test_missing_topics_are_proposed_by_the_people_that_they_would_help(shop):
    send(shop, [*JOBS, *GIFT_CARDS, "What is the capital of Peru?", "I forgot my password"])
    run = shop.recluster()
    gifts, jobs = shop.proposals.list()
    assert (run.messages, run.proposals) == (18, 2)
    assert (gifts.kind, jobs.kind, gifts.faq, gifts.size) == ("new", "new", None, gifts.senders)
    assert gifts.title in GIFT_CARDS
    assert "gift" in " ".join(gifts.keywords)
    assert texts_of(shop, gifts) <= set(GIFT_CARDS)
    assert texts_of(shop, jobs) <= set(JOBS)


@pytest.mark.parametrize(
    "texts",
    [
        [],
        ["Are you hiring?"],
        ["Are you hiring?", "Is it raining?"],
        ["the", "of the", "and"],
        ["👍", "🎉", "👍👍"],
        [""] * 5,
    ],
    ids=["none", "one", "two", "stop words", "emoji", "blank"],
)
def test_a_run_that_proposes_nothing_says_why(shop, texts):
    send(shop, texts)
    run = shop.recluster()
    assert run.proposals == 0
    assert [note for note in run.notes if "Wrong answers" not in note]


def test_ten_thousand_identical_messages_are_one_proposal(shop):
    shop.messages.import_files([write_csv("log.csv", "text", [["Are you hiring?"]] * 10_000)])
    shop.recluster()
    assert [(proposal.title, proposal.size) for proposal in shop.proposals.list()] == [("Are you hiring?", 10_000)]


def test_unrelated_topics_of_small_rewordings_stay_apart(shop):
    shop.ask_many(traffic())
    shop.recluster()
    assert sorted(topic for topic in TOPICS for each in shop.proposals.list() if topic in each.title) == sorted(TOPICS)


def test_one_sender_who_repeats_ranks_below_ten_who_ask_once(shop):
    send(shop, ["Are you hiring?"] * 500, sender="one")
    send(shop, GIFT_CARDS)
    shop.recluster()
    assert shop.proposals.list()[0].title in GIFT_CARDS


@pytest.mark.parametrize(("sender", "proposals"), [("one", 0), (None, 1)])
def test_people_are_counted_for_a_topic_and_not_for_each_text(shop, sender, proposals):
    shop.ask_many([Message(f"{text} {ending}", sender) for text in GIFT_CARDS for ending in ("", "please", "today")])
    assert shop.recluster().proposals == proposals


def test_placeholders_and_small_talk_make_no_topic(shop, db):
    send(shop, [f"{opening} 020 7946 087{n}" for opening in ("", "my number is", "it's") for n in range(4)])
    shop.ask_many([Message(text, f"{n}") for text in ("hello", "thanks", "the second one", "2") for n in range(5)])
    sql(db, "UPDATE @messages SET handled = false")  # as release 0.1.0 stored them
    assert shop.recluster().proposals == 0


@pytest.mark.parametrize("complaints", [1, 30])
def test_complaints_about_an_answer_do_not_make_its_question_a_new_topic(shop, complaints):
    texts = ["How do I get a refund?", "how can I get a refund", "How do I get my refund?"] * 10
    for reply in shop.ask_many([Message(text, f"{n}") for n, text in enumerate(texts)])[:complaints]:
        shop.feedback(reply.message_id, helpful=False)
    shop.recluster()
    assert "new" not in [proposal.kind for proposal in shop.proposals.list()]


@pytest.mark.parametrize(("chose", "kind"), [("payment_methods", "extend"), (None, "new")])
def test_what_customers_choose_tells_more_wordings_from_a_new_topic(db, chose, kind):
    with FaqBot(db, pin_calibration=True) as bot:  # Otherwise it learns the choice, and has nothing to propose.
        bot.faqs.import_files([CASES / "faqs.csv"])
        bot.faqs.add("Which payment methods do you accept?", "Cards.", key="payment_methods")
        for reply in bot.ask_many([Message("Do you take PayPal?", f"{n}") for n in range(30)]):
            bot.feedback(reply.message_id, chose=chose)
        bot.recluster()
        found = [(p.kind, p.same_as, p.chosen_by) for p in bot.proposals.list()]
        assert found == [(kind, chose, 30 * bool(chose))]


def test_bad_feedback_ranks_a_topic_up(shop):
    send(shop, GIFT_CARDS)
    for reply in send(shop, JOBS):
        shop.feedback(reply.message_id, helpful=False)
    shop.recluster()
    first = shop.proposals.list()[0]
    assert first.title in JOBS
    assert first.complaints == first.senders


def test_the_order_of_messages_and_a_second_run_change_nothing(tmp_path):
    texts, results = [*GIFT_CARDS, *JOBS, *(text.upper() for text in GIFT_CARDS + JOBS)], []
    for seed in range(2):
        random.Random(seed).shuffle(texts)
        with FaqBot(tmp_path / f"{seed}.db") as bot:
            bot.faqs.import_files([CASES / "faqs.csv"])
            send(bot, texts)
            for _ in range(2):
                bot.recluster()
                results.append([(proposal, texts_of(bot, proposal)) for proposal in bot.proposals.list()])
    assert results[0]
    assert all(result == results[0] for result in results)


def test_a_topic_keeps_its_id_as_it_grows(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    before = about(shop, "gift")
    send(shop, [*JOBS, *MORE_GIFT_CARDS])
    assert texts_of(shop, before) <= set(GIFT_CARDS)
    shop.recluster()
    assert about(shop, "gift").id == before.id
    assert about(shop, "gift").size > before.size


def test_what_is_answered_by_now_is_not_proposed(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    shop.faqs.add(GIFT_CARDS[0], "Yes, in any amount.", wordings=GIFT_CARDS)
    assert shop.recluster().proposals == 0


def test_what_the_host_bot_handled_is_not_proposed(shop):
    shop.ask_many([Message(text, handled=True) for text in GIFT_CARDS])
    run = shop.recluster()
    assert run.proposals == 0
    assert "host bot" in run.notes[0]


def test_a_log_with_old_dates_is_included_and_shows_a_trend(shop):
    rows = [(text, "2019-05-01") for text in GIFT_CARDS[:2]] + [(text, "2019-05-14") for text in GIFT_CARDS * 2]
    shop.messages.import_files([write_csv("old.csv", "text,time", rows)])
    assert shop.recluster().messages == 22
    assert about(shop, "gift").trend == "rising"


def test_messages_stored_before_the_window_are_left_out_with_a_note(shop, db):
    send(shop, GIFT_CARDS)
    sql(db, "UPDATE @messages SET stored_at = 1e9")
    run = shop.recluster()
    assert run.messages == 0
    assert "window_days" in run.notes[0]


def test_messages_outside_an_faqs_scope_need_an_faq_of_their_own(shop):
    shop.faqs.add(GIFT_CARDS[0], "Ja.", wordings=MORE_GIFT_CARDS, tags={"shop": "de"})
    shop.ask_many([Message(text, tags={"shop": "fr"}) for text in GIFT_CARDS])
    shop.recluster()
    assert about(shop, "gift").kind == "new"


def test_runs_never_overlap(shop, db):
    other = Database(db)
    with other.alone("run"), pytest.raises(Conflict, match="in progress"):
        shop.recluster()
    other.close()
    assert shop.recluster().error is None


def test_a_failed_run_is_recorded_and_leaves_the_proposals(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    before = shop.proposals.list()

    def fail(step, done, total):
        if step == "Describing proposals":
            raise MemoryError

    with pytest.raises(MemoryError):
        shop.recluster(progress=fail)
    assert [run.error for run in shop.runs()] == ["MemoryError", None]
    assert shop.proposals.list() == before


def test_a_decision_made_during_a_run_stands(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    gifts = about(shop, "gift")
    shop.recluster(progress=lambda step, *_: step == "Describing proposals" and shop.proposals.dismiss(gifts.id))
    assert shop.proposals.list() == []
