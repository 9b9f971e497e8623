from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from faqcluster import FaqBot, Message
from faqcluster.errors import InvalidInput
from faqcluster.store import runs, tables
from tests.support import CASES
from tests.web.stock import propose
from tests.workflows.traffic import GIFT_CARDS, JOBS, send

PASSWORD, PRICE = "How do I reset my password?", "What is the price of delivery?"


def sent(bot, text, days_ago, count=1, **more):
    return bot.ask_many([Message(text, sent_at=datetime.now(UTC) - timedelta(days_ago), **more)] * count)


def test_outcomes_by_day_with_top_and_rising_topics(shop):
    sent(shop, PRICE, 10, 20)
    sent(shop, PRICE, 2, 19)
    sent(shop, PRICE, 40, 5)
    shop.feedback(sent(shop, PASSWORD, 2, 12)[0].message_id, helpful=False)
    sent(shop, "", 2)
    sent(shop, "hi", 2, handled=True)
    found = shop.insights.overview()
    assert (found.messages, found.answered, found.handed_over, found.unhelpful) == (52, 51, 1, 1)
    assert [(day.answered, day.handed_over, day.handled) for day in found.days[-3:-1]] == [(31, 1, 1), (0, 0, 0)]
    assert [(topic.faq, topic.messages) for topic in found.top] == [("price", 39), ("password", 12)]
    assert [(topic.faq, topic.week_before, topic.last_week) for topic in found.rising] == [("password", 0, 12)]
    assert shop.insights.overview(7).messages == 32


def test_an_old_log_is_shown_in_place_of_an_empty_month(shop):
    sent(shop, PRICE, 400, 3)
    assert shop.insights.overview().days[-1].answered == 3


def test_an_approvals_gain_is_counted_until_it_is_undone(shop):
    gifts = propose(shop, GIFT_CARDS)
    assert [topic.proposal for topic in shop.insights.overview().top] == [gifts.id]
    shop.proposals.approve(gifts.id, "Yes.", key="gifts")
    send(shop, GIFT_CARDS[:4])
    [gain] = shop.insights.overview().gains
    assert (gain.decision.faq, gain.answered_since, gain.answered_before) == ("gifts", 4, 0)
    shop.proposals.undo(gifts.id)
    assert shop.insights.overview().gains == shop.proposals.decided() == []


def test_runs_that_stop_fail_or_die_are_warned_of(shop):
    db = shop._workspace.db
    shop.recluster()
    assert shop.insights.run_status().warning is None
    with db.writing() as connection:
        connection.execute(sa.update(tables.runs).values(ended_at=datetime.now(UTC) - timedelta(3)))
    assert "3 days ago" in shop.insights.run_status().warning
    with db.alone("run"):
        with db.writing() as connection:
            run = runs.start(connection)
        assert shop.insights.run_status().running
    assert "stopped before it finished" in shop.insights.run_status().warning
    with db.writing() as connection:
        runs.finish(connection, run.id, error="The disk is full.")
    assert "The disk is full." in shop.insights.run_status().warning


@pytest.mark.parametrize(
    "where", [{}, {"search": "GIFT card"}, {"outcome": "answer"}, {"faq": "price", "feedback": "helpful"}], ids=str
)
def test_paging_finds_each_message_once_in_bounded_steps(shop, monkeypatch, where):
    monkeypatch.setattr("faqcluster.workflows.admin.messages._SEARCHED", 5)
    send(shop, [*GIFT_CARDS, *JOBS, PASSWORD])  # all at one moment
    for reply in sent(shop, PRICE, 3, 12)[::4]:
        shop.feedback(reply.message_id, helpful=True)
    pages = [shop.insights.messages(2, **where)]
    while pages[-1].older:
        pages.append(shop.insights.messages(2, pages[-1].older, **where))
    assert len(pages) > 1
    assert [m.id for page in pages for m in page.messages] == [m.id for m in shop.messages.list(100, **where)]


def test_search_ignores_letter_case_in_any_script(shop):
    send(shop, ["ГДЕ мой заказ", "Where is it"])
    assert [message.text for message in shop.insights.messages(search="Заказ где").messages] == ["ГДЕ мой заказ"]
    with pytest.raises(InvalidInput):
        shop.insights.messages(after="yesterday")


def test_the_map_colours_all_of_a_proposals_messages(shop):
    texts = GIFT_CARDS + JOBS
    propose(shop, texts)
    found = shop.insights.map()
    [landmark] = found.landmarks
    assert sorted(found.texts[row] for row in landmark.rows) == sorted(texts)
    assert landmark.medoid in landmark.rows


def test_the_map_keeps_a_topic_together_and_stands_still_between_runs(shop):
    send(shop, [PRICE, PASSWORD])
    shop.recluster()
    gifts, _ = propose(shop, GIFT_CARDS), propose(shop, JOBS)
    found = shop.insights.map()
    assert {landmark.faq for landmark in found.landmarks} == {None, "price", "password"}
    [rows] = [landmark.rows for landmark in found.landmarks if landmark.proposal == gifts.id]
    distances = np.linalg.norm(found.points - found.points[rows].mean(axis=0), axis=1)
    assert distances[rows].mean() < distances[[found.texts.index(text) for text in JOBS]].mean()
    send(shop, ["Something new"])
    assert shop.insights.map().points is found.points
    assert shop.insights.tree(gifts.id).linkage.shape == (gifts.size - 1, 4)


def test_flaws_are_worked_out_again_only_after_a_change(shop, db):
    flaws = shop.insights.flaws()
    assert shop.insights.flaws()[0] is flaws[0]
    with FaqBot(db) as elsewhere:
        elsewhere.faqs.add(PASSWORD, "Ask us.", key="twin")
    assert any("twin" in (flaw.faq, flaw.other) for flaw in shop.insights.flaws())


def test_stats_prints_the_overview(cli):
    with FaqBot("faqcluster.db") as bot:
        bot.faqs.import_files([CASES / "faqs.csv"])
        send(bot, [PRICE, ""])
    assert {"messages": 2, "answered": 1, "handed_over": 1}.items() <= cli("stats", "--json").json.items()
    shown = cli("stats").out
    assert "Answered: 50%" in shown
    assert "not measured yet" in shown


def test_figures_and_lists_show_tags_and_are_filtered_by_them(shop):
    german = {"Shop": "DE", "città": "köln_100%"}
    [reply, *_] = shop.ask_many([Message(PRICE, "a", german), Message(JOBS[0], "b", german)])
    shop.ask_many([Message(PRICE, "c", {"shop": "de-ch"}), Message(PASSWORD, "d")])
    shop.feedback(reply.message_id, helpful=True)
    everything = shop.insights.overview()
    assert [(t.tag, t.messages, t.share_answered) for t in everything.by_tag] == [
        ("città=köln_100%", 2, 0.5),
        ("shop=de", 2, 0.5),
        ("shop=de-ch", 1, 1),
    ]
    for tags in german, {"shop": "de"}:
        found = shop.insights.overview(tags=tags)
        assert (found.messages, found.answered, found.helpful, found.days[-1].answered) == (2, 1, 1, 1)
        assert [(topic.faq, topic.messages) for topic in found.top] == [("price", 1)]
        assert [message.text for message in shop.messages.list(tags=tags)] == [PRICE, JOBS[0]]
        assert [message.tags["shop"] for message in shop.insights.messages(tags=tags).messages] == ["de", "de"]
