import pytest

from faqcluster import FaqBot, Message
from faqcluster.errors import Conflict, InvalidInput, NotFound
from faqcluster.store import examples
from tests.workflows.traffic import GIFT_CARDS, JOBS, send

PASSWORD, PRICE, HOURS = "How do I reset my password?", "What is the price of delivery?", "What are your opening hours?"


def answered(bot, **counts):
    """Have so many people ask each of these FAQs' questions."""
    texts = [bot.faqs.show(key).question for key, count in counts.items() for _ in range(count)]
    return bot.ask_many([Message(text, f"person {number}") for number, text in enumerate(texts)])


def test_the_queue_has_the_busiest_gaps_and_a_quarter_of_random_answers(shop):
    answered(shop, password=10)
    send(shop, [*GIFT_CARDS, *JOBS, "Who won the cup final?"])
    shop.ask_many([Message("my dog is called Rex", handled=True)] * 30 + [""] * 30)
    items = shop.quality.to_label(4)
    assert [item.answered_by for item in items] == [None, None, None, "password"]
    assert items[0].text in GIFT_CARDS and items[1].text in JOBS
    assert items[0].similar > items[1].similar > 0
    assert items[3].candidates[0].faq == "password"
    assert shop.quality.to_label(4) == items


def test_one_senders_flood_does_not_lead_the_queue(shop):
    send(shop, [text for text in JOBS for _ in range(20)], "flooder")
    send(shop, GIFT_CARDS)
    assert shop.quality.to_label(1)[0].text in GIFT_CARDS


def test_labelled_and_skipped_messages_leave_the_queue_until_that_is_undone(shop):
    send(shop, [GIFT_CARDS[0], GIFT_CARDS[0], JOBS[0]])
    gifts, jobs = shop.quality.to_label()
    shop.quality.label({gifts.id: None})
    shop.quality.skip(jobs.id)
    assert shop.quality.to_label() == []
    shop.quality.undo([gifts.id, jobs.id])
    assert [item.id for item in shop.quality.to_label()] == [gifts.id, jobs.id]


def test_labels_are_all_or_nothing_and_say_what_is_wrong(shop):
    shop.faqs.add("How do I clean it?", "With a cloth.", key="clean", tags={"product": "lamp"})
    good, other, blank = (reply.message_id for reply in send(shop, [*JOBS[:2], ""]))
    for bad, error, cause in [
        ({"no such id": "hours"}, NotFound, "no such message"),
        ({other: "no such key"}, NotFound, "no such key"),
        ({blank: "hours"}, InvalidInput, "blank"),
        ({other: "clean"}, Conflict, "product=lamp"),
    ]:
        with pytest.raises(error, match=cause):
            shop.quality.label({good: "hours"} | bad)
    assert shop.quality.learnt("hours").examples == []
    with pytest.raises(InvalidInput):
        shop.quality.to_label(-1)


def test_the_rate_is_the_share_of_marks_that_say_wrong_once_there_are_fifty(shop):
    answered(shop, password=40, price=30)
    send(shop, GIFT_CARDS)
    checks = shop.quality.spot_check(100)
    assert len(checks) == 70
    rate = shop.quality.mark([(check.id, check.faq, place >= 7) for place, check in enumerate(checks[:49])])
    assert (rate.measured, rate.rate, rate.low, rate.high, rate.needed) == (False, None, None, None, 1)
    assert "not measured yet; 1 more mark is needed" in str(rate)

    rate = shop.quality.mark([(checks[49].id, checks[49].faq, True)])
    assert (rate.measured, rate.rate, rate.wrong, rate.labels) == (True, 7 / 50, 7, 50)
    assert (round(rate.low, 3), round(rate.high, 3)) == (0.07, 0.262)
    assert rate.first == rate.last == shop.messages.list()[0].time.date()
    assert {check.id for check in shop.quality.spot_check(100)} == {check.id for check in checks[50:]}
    assert any("over its budget: 7 of 50" in check.finding for check in FaqBot.doctor(shop.settings.db))

    shop.messages.purge(0)
    assert shop.quality.wrong_rate().rate == 7 / 50
    shop.quality.undo(checks[0].id)
    assert shop.quality.wrong_rate().needed == 1


def test_labels_on_the_random_quarter_count_and_those_on_picked_answers_do_not(shop):
    picked = answered(shop, password=3)
    shop.quality.mark([(picked[0].message_id, "password", False)])
    shop.quality.label({picked[1].message_id: None})
    assert shop.quality.wrong_rate().labels == 0
    first, second, third = shop.quality.to_label()  # a verdict by hand does not take an answer out of the draw
    shop.quality.label({first.id: "password", second.id: "hours", third.id: None})
    rate = shop.quality.wrong_rate()
    assert (rate.labels, rate.wrong) == (3, 2)


def test_the_draw_is_even_over_more_messages_than_it_reads(shop, monkeypatch):
    monkeypatch.setattr("faqcluster.workflows.admin.teaching._SAMPLE", 100)
    shop.ask_many([PASSWORD, PRICE] * 200 + [HOURS] * 200)
    drawn = [item.answered_by for item in shop.quality.to_label(60)]
    assert all(10 <= drawn.count(key) <= 30 for key in ("password", "price", "hours"))


def test_the_faqs_on_which_wrong_marks_or_thumbs_gather_are_named(shop):
    replies = answered(shop, password=30, price=8, hours=8, abroad=20)
    checks = [check for check in shop.quality.spot_check(66) if check.faq != "hours"]
    shop.quality.mark([(check.id, check.faq, check.faq != "price") for check in checks])
    for reply in [replies[0], *replies[38:44]]:
        shop.feedback(reply.message_id, helpful=False)
    for reply in send(shop, [PASSWORD] * 30, "one grumbler"):
        shop.feedback(reply.message_id, helpful=False)
    assert [(each.faq, str(each)) for each in shop.insights.overview().troubled] == [
        ("price", "8 of 8 checked answers were wrong"),
        ("hours", "6 of 8 answers got a thumbs-down"),
    ]


def test_the_doctor_says_when_the_bot_is_mute_or_clicks_lack_senders(shop):
    for reply in shop.ask_many([PASSWORD] * 25):
        shop.feedback(reply.message_id, chose="password")
    shop.ask_many(JOBS * 50)
    warnings = " ".join(check.finding for check in FaqBot.doctor(shop.settings.db) if check.status == "warning")
    assert "answers almost nothing: 25 of the 325" in warnings
    assert "25 of the last 25 clicks came without a sender" in warnings


def test_a_label_holds_when_the_call_returns_and_until_it_is_undone(shop):
    text, wordings = "has the van set off with my things", [faq.wordings for faq in shop.faqs.list()]
    first, second = (shop.ask(text).message_id for _ in range(2))
    before = shop.ask(text, store=False)
    assert shop.quality.answered_share() == 0
    shop.quality.label({first: "track"})
    assert (shop.ask(text, store=False).faq, shop.quality.answered_share()) == ("track", 1)
    with FaqBot(shop.settings.db) as elsewhere:
        assert elsewhere.ask(text, store=False).faq == "track"
    shop.quality.label({second: "hours"})
    assert shop.ask(text, store=False).faq == "hours"
    shop.quality.undo([first, second])
    assert shop.ask(text, store=False) == before
    assert [faq.wordings for faq in shop.faqs.list()] == wordings


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("I forgot my password", "hours"),
        ("Oh no, I forgot my password", "hours"),
        ("Oh no, I forgot my password", None),
    ],
)
def test_a_label_against_an_answer_holds(shop, text, key):
    shop.quality.label({shop.ask(text).message_id: key})
    assert shop.ask(text).faq == key


def test_no_faq_on_an_faqs_own_wording_says_why_that_faq_still_answers(shop):
    wording, other = (reply.message_id for reply in send(shop, ["i forgot my password!", JOBS[0]]))
    obstacles = shop.quality.label({wording: None, other: None})
    assert list(obstacles) == [wording] and "'password' still answers this" in obstacles[wording]
    shop.faqs.edit("password", remove_wordings=["I forgot my password"])
    assert shop.quality.label({wording: None}) == {} and shop.ask("i forgot my password!").faq is None


def test_an_faq_that_is_added_later_answers_what_was_labelled_no_faq(shop):
    shop.quality.label({reply.message_id: None for reply in send(shop, GIFT_CARDS)})
    shop.faqs.add(GIFT_CARDS[0], "We do.", key="gifts", wordings=GIFT_CARDS[1:8])
    assert shop.ask(GIFT_CARDS[0]).faq == "gifts"
    assert shop.ask(GIFT_CARDS[9]).outcome != "handoff"


def test_a_correction_outranks_an_earlier_label_on_the_same_text(shop):
    first, second = (reply.message_id for reply in send(shop, [JOBS[0]] * 2))
    shop.quality.label({first: "price"})
    assert shop.messages.correct(second, "hours").obstacle is None


def test_thumbs_that_an_admin_took_back_or_overruled_no_longer_count_against_an_faq(shop):
    ids = [reply.message_id for reply in answered(shop, hours=4)]
    for id in ids:
        shop.feedback(id, helpful=False)
    examples.collect(shop._workspace.db)
    assert [each.unhelpful for each in shop.quality.troubled()] == [4]
    shop.quality.take_back(ids[0])
    assert [each.unhelpful for each in shop.quality.troubled()] == [3]
    shop.quality.label({ids[1]: "hours"})
    assert shop.quality.troubled() == []


def test_the_doctor_says_when_all_customers_have_one_id(shop):
    for number, reply in enumerate(send(shop, [PASSWORD] * 14, "default")):
        shop.feedback(reply.message_id, chose="password" if number % 2 else None)
    assert any(
        "14 of the last 14 clicks came from 1 sender" in each.finding for each in FaqBot.doctor(shop.settings.db)
    )


def test_a_mended_faq_is_no_longer_named_or_doubted_until_errors_gather_again(shop):
    def doubted():
        snapshot = shop._workspace.refresher.fresh()
        return {snapshot.faqs[id].key for id in snapshot.doubted}

    def complain(who):
        for reply in shop.ask_many([Message(HOURS, f"{who} {number}") for number in range(6)]):
            shop.feedback(reply.message_id, helpful=False)
        answered(shop, price=6, password=20)
        checks = [check for check in shop.quality.spot_check(50) if check.faq != "hours"]
        shop.quality.mark([(check.id, check.faq, check.faq != "price") for check in checks])

    complain("early")
    shop.faqs.edit("price", add_wordings=["what do you charge for postage"])
    assert doubted() == {"price", "hours"}
    shop.faqs.edit("price", answer="It is free now.")
    shop.faqs.edit("hours", question="When is the shop open?")
    assert (shop.quality.troubled(), doubted()) == ([], set())
    assert shop.quality.wrong_rate().wrong == 6
    complain("late")
    assert [(each.faq, each.wrong, each.unhelpful) for each in shop.quality.troubled()] == [
        ("price", 6, 0),
        ("hours", 0, 6),
    ]


def test_a_label_or_a_mark_that_does_not_take_effect_says_why(shop):
    shop.phrases.edit_hand_over_phrases(add="lawyer")
    texts = ["my lawyer forgot the password", f"{PASSWORD} {HOURS}", PRICE, "thanks"]
    lawyer, two, wording, thanks = (reply.message_id for reply in send(shop, texts))
    obstacles = shop.quality.label({lawyer: "password", two: None, thanks: None})
    assert obstacles.keys() == {lawyer, two}
    assert "always hands over" in obstacles[lawyer] and "several questions" in obstacles[two]
    [note] = shop.quality.mark([(wording, "price", False)]).notes
    assert "'price' still answers this" in note
    with pytest.raises(InvalidInput, match="Only an FAQ"):
        shop.quality.mark([(wording, "oos", False)])
