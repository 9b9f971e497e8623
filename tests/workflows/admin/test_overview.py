from datetime import UTC, datetime, time, timedelta
from pathlib import Path

import pytest

from faqcluster import FaqBot, Message
from faqcluster.web.scheduler import Nightly
from tests.web.serving import eventually
from tests.web.stock import propose
from tests.workflows.traffic import GIFT_CARDS, JOBS

PASSWORD, PRICE = "How do I reset my password?", "What is the price of delivery?"


def sent(bot, texts, days_ago, **tags):
    day = datetime.now(UTC).date() - timedelta(days_ago)
    return bot.ask_many([Message(text, tags=tags, sent_at=datetime.combine(day, time.min, UTC)) for text in texts])


def test_a_topic_without_an_faq_counts_the_periods_unanswered_messages(shop):
    sent(shop, GIFT_CARDS, 20)
    sent(shop, [PRICE] * 4, 1)
    gifts = propose(shop, [*GIFT_CARDS, PRICE])
    for days, count in (7, 10), (30, 20):
        top = shop.insights.overview(days).top
        assert [(topic.proposal, topic.faq, topic.messages) for topic in top] == [
            (gifts.id, None, count),
            (None, "price", 5),
        ]


def test_a_period_without_messages_says_that_it_shows_an_earlier_one(shop):
    sent(shop, [PRICE], 10)
    assert (shop.insights.overview(7).is_past, shop.insights.overview(30).is_past) == (True, False)


def test_a_message_in_the_last_moment_of_a_day_counts_for_that_day(shop):
    yesterday = datetime.now(UTC).date() - timedelta(1)
    shop.ask_many([Message(PRICE, tags={"plan": "pro"}, sent_at=datetime.combine(yesterday, time.max, UTC))])
    for tags in {}, {"plan": "pro"}:
        assert [day.answered for day in shop.insights.overview(2, tags=tags).days] == [1, 0]


def test_nothing_rises_until_a_whole_week_came_before(shop):
    sent(shop, [PRICE] * 2, 8)
    sent(shop, [PRICE] * 14, 1)
    found = shop.insights.overview()
    assert (found.has_two_weeks, found.rising) == (False, [])
    sent(shop, [PASSWORD], 13)
    assert [topic.faq for topic in shop.insights.overview().rising] == ["price"]


def test_a_sharp_fall_names_the_faq_that_was_removed(shop):
    for days_ago in 3, 2:
        sent(shop, [PRICE] * 20 + [PASSWORD] * 10 + JOBS[:days_ago], days_ago)
    assert shop.insights.overview().changes == []
    shop.faqs.remove("price")
    sent(shop, [PRICE] * 20 + [PASSWORD] * 10, 0)
    [change] = shop.insights.overview().changes
    assert str(change).endswith("the share answered fell from 92% to 33%.")
    assert change.causes[0] == "1 FAQ was removed: price."
    assert change.causes[-1] == "The answers fell most for price (no longer in use)."


def test_a_sharp_change_for_one_tag_is_not_explained_by_other_messages(shop):
    sent(shop, [PRICE] * 30, 2, plan="pro")
    sent(shop, [PASSWORD] * 30, 2)
    sent(shop, JOBS * 3, 1, plan="pro")
    [change] = shop.insights.overview(tags={"plan": "pro"}).changes
    assert change.causes[-1] == "The answers fell most for price."


def test_a_sharp_fall_names_a_topic_that_surged(shop):
    sent(shop, [PRICE] * 30, 3)
    sent(shop, [PRICE] * 20 + GIFT_CARDS * 3, 2)
    shop.ask_many([PRICE] * 5)
    propose(shop, GIFT_CARDS)
    [change] = shop.insights.overview().changes
    assert change.causes[0] == f"30 more messages were on a topic without an FAQ: “{GIFT_CARDS[0]}”"


@pytest.mark.parametrize(
    ("settings", "cause"), [("max_wrongg = 0.1", "max_wrongg"), ('redact = ["("]', "redact"), ("[", "Cannot read")]
)
def test_a_run_that_fails_as_it_starts_is_recorded_once(cli, settings, cause):
    with FaqBot("faq.db") as bot:
        bot.recluster()
        Path("faqcluster.toml").write_text(settings)
        cli("--db", "faq.db", "recluster", code=1)
        assert cause in bot.insights.overview().runs.warning
        assert len(bot.runs()) == 2


def test_a_servers_run_that_dies_before_it_can_say_so_is_recorded(monkeypatch):
    with FaqBot("faq.db") as bot:
        monkeypatch.setenv("PYTHONHASHSEED", "not a number")
        nightly = Nightly(bot.settings)
        nightly.run_now()
        eventually(lambda: not nightly.running)
        assert "ended with code 1" in bot.insights.run_status().warning
