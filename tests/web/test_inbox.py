"""The inbox and Decided in Chromium, with a second admin where it takes two."""

import pytest
from playwright.sync_api import expect

from faqcluster import Message
from faqcluster.store import proposals
from tests.web.stock import propose
from tests.web.test_browser import answer_box, press, sign_in
from tests.web.test_pages import ticked, words
from tests.workflows.traffic import GIFT_CARDS, JOBS, MORE_GIFT_CARDS


@pytest.fixture
def colleague(browser):
    with browser.new_context() as context:
        yield context.new_page()


def click(page, name):
    """A button that leads to another page."""
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def expect_refusal(page, text):
    expect(page.get_by_role("alert")).to_contain_text(text)
    page.errors[:] = [error for error in page.errors if not error.startswith("Failed to load resource")]


def revise(bot, id, **columns):
    """Change a proposal as a run would."""
    with bot._workspace.db.writing() as connection:
        proposals.revise(connection, id, **columns)


def test_stale_pages_of_one_admin_cannot_undo_the_work_of_another(site_on_each_engine, page, colleague):
    site, bot = site_on_each_engine, site_on_each_engine.bot
    gifts, jobs = bot.proposals.list()
    sign_in(page, site)
    colleague.goto(bot.access.login("night shift"))
    answer_box(page).fill("Yes, in any amount.")

    colleague.get_by_role("radio", name="Merge").check()
    colleague.get_by_role("checkbox", name=jobs.title).check()
    click(colleague, "Merge")
    page.get_by_role("button", name="Approve").click()
    expect_refusal(page, f"merged with another by night shift{jobs.title} (6 messages)")
    assert bot.proposals.get(gifts.id).status == "open"
    click(page, "Show it as it is now")
    expect(page.get_by_role("checkbox", name=JOBS[1])).to_be_checked()
    expect(answer_box(page)).to_have_value("Yes, in any amount.")

    click(page, "Dismiss")
    expect(page.get_by_role("status")).to_contain_text(f"Dismissed “{bot.proposals.get(gifts.id).title}”")
    page.get_by_role("link", name="Decided").click()
    colleague.goto(f"{site.url}/decided")
    click(colleague, "Restore")
    answer_box(colleague).fill("Ask us.")
    click(colleague, "Approve")
    page.get_by_role("button", name="Restore").click()
    expect_refusal(page, "approved by night shift")
    assert bot.ask(GIFT_CARDS[0]).answer == "Ask us."

    click(page, "Show it as it is now")
    expect(page.locator("main li").first).to_contain_text("If undone: The FAQ")
    click(page, "Undo")
    expect(page.get_by_role("status")).to_contain_text("goes to Removed FAQs")
    assert [faq.answer for faq in bot.faqs.list(removed=True)] == ["Ask us."]


def test_a_half_written_answer_is_found_after_a_merge_and_after_a_lapse(site, page):
    bot, (gifts, jobs) = site.bot, site.bot.proposals.list()
    sign_in(page, site)
    answer_box(page).fill("Half an answer")
    bot.proposals.merge(jobs.id, gifts.id)
    page.reload()
    expect(answer_box(page)).to_have_value("Half an answer")

    revise(bot, jobs.id, status="lapsed", reason="The bot answers these messages now.")
    page.goto(site.url)
    page.get_by_text("Your unfinished answers (1)").click()
    expect(page.locator("#unfinished")).to_contain_text("Half an answer")
    page.get_by_role("link", name="Left the inbox").click()
    expect(page.locator("main li")).to_contain_text("The bot answers these messages now.")
    page.locator("main li a").click()
    expect(answer_box(page)).to_have_value("Half an answer")
    click(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("is live")
    expect(page.locator("#unfinished")).to_be_hidden()


def test_an_unticked_title_in_another_case_does_not_become_the_question(site, page):
    bot, gifts = site.bot, site.bot.proposals.list()[0]
    revise(bot, gifts.id, title=GIFT_CARDS[0].upper())
    sign_in(page, site)
    page.get_by_role("checkbox", name=GIFT_CARDS[0]).uncheck()
    expect(page.get_by_role("textbox", name="Question")).to_have_value(GIFT_CARDS[1])

    title = {"title": GIFT_CARDS[0].upper(), "question": GIFT_CARDS[0].upper()}
    site.admin().submit("/decide", id=gifts.id, **title, answer="Yes.", key="gifts", only=ticked(bot, gifts)[1:])
    assert bot.faqs.show("gifts").question == GIFT_CARDS[1]


def test_a_taken_key_or_question_is_refused_and_the_last_notice_goes(site, page):
    before = site.bot.faqs.show("price").wordings
    sign_in(page, site)
    press(page, "d")
    page.get_by_text("More", exact=True).click()
    page.get_by_role("textbox", name="Key").fill("price")
    page.get_by_role("button", name="Approve").click()
    expect_refusal(page, "already an FAQ with the key 'price'")
    expect(page.locator("#notice")).to_have_count(0)
    page.get_by_role("textbox", name="Question").fill("what is the price of delivery")
    expect(page.locator("#preview")).to_contain_text("has this question already")
    assert site.bot.faqs.show("price").wordings == before


def test_the_keys_cross_pages_and_merges_are_searched_and_undone(site, page, monkeypatch):
    monkeypatch.setattr("faqcluster.web.proposals._LISTED", 2)
    gifts, jobs, more = *site.bot.proposals.list(), propose(site.bot, MORE_GIFT_CARDS)
    sign_in(page, site)
    for key, proposal in zip("jjkk", (jobs, more, jobs, gifts), strict=True):
        press(page, key)
        expect(page.locator(".queue [aria-current] .title")).to_have_text(proposal.title)

    page.keyboard.press("m")
    expect(page.locator("#alike span")).to_have_text([more.title, jobs.title])
    page.get_by_role("searchbox").fill("apply")
    expect(page.locator("#alike span")).to_have_text([jobs.title])
    page.locator("#alike").get_by_role("checkbox").check()
    page.get_by_role("searchbox").fill("sale")
    expect(page.locator("#alike span")).to_have_text([jobs.title, more.title])
    page.locator("#alike").get_by_role("checkbox").last.check()
    press(page, "Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("now has 20 messages")
    press(page, "u")
    assert {p.id: p.size for p in site.bot.proposals.list()} == {p.id: p.size for p in (gifts, jobs, more)}


def test_agents_replies_give_a_draft_that_waits_for_the_admin(site, page):
    bot, gifts = site.bot, site.bot.proposals.list()[0]
    answer, other = "Gift cards from 10 to 200 euros are in the shop under Presents.", "One moment, please."
    ids = [message["id"] for message in bot.proposals.show(gifts.id).messages]
    for id, reply in zip(ids, [answer, answer, other], strict=False):
        bot.agent_reply(id, reply)
    assert site.client("admin").get(f"/api/proposals/{gifts.id}").json()["draft"] == answer
    assert site.client("admin").post(f"/api/proposals/{gifts.id}/approve").status_code == 422
    sign_in(page, site)
    expect(answer_box(page)).to_have_value(answer)
    page.locator(".replies li", has_text=other).get_by_role("button", name="Use").click()
    expect(answer_box(page)).to_have_value(other)


def test_the_inbox_asks_about_a_chosen_faq_and_names_a_dismissed_likeness(site):
    bot, admin, (gifts, jobs) = site.bot, site.admin(), site.bot.proposals.list()
    bot.proposals.dismiss(jobs.id)
    revise(bot, gifts.id, faq_id=1, chosen_by=7, resembles=jobs.id)
    question = bot.faqs.show(bot.proposals.get(gifts.id).same_as).question
    page = admin.get("/")
    assert f"Is this the same as “{question.rstrip('?')}”? 7 people chose" in words(page)
    assert f"resembles a topic that was dismissed: {jobs.title}" in words(page)
    assert page.text.index('value="add"') < page.text.index('value="new"')


def test_tags_filter_the_pages_and_the_api(site):
    bot, admin, api, jobs = site.bot, site.admin(), site.client("admin"), site.bot.proposals.list()[1]
    bot.ask_many([Message("Wo ist mein Paket?", "a", {"shop": "de"})])
    revise(bot, jobs.id, tag_counts={"shop": {"de": jobs.size}})
    assert admin.get("/?tag=shop=de").text.count('<span class="title"') == 1
    assert admin.get("/messages?tags=shop=de").text.count('class="message"') == 1
    assert "shop=de" in words(admin.get("/overview"))
    assert [each["id"] for each in api.get("/api/proposals?tag=shop=de").json()] == [jobs.id]
    assert [each["tags"] for each in api.get("/api/messages?tag=shop=de").json()["messages"]] == [{"shop": "de"}]
    assert api.get("/api/stats?tag=shop=de").json()["messages"] == 1
    assert api.get("/api/stats?tag=shop").status_code == 422


def test_the_api_refuses_a_stale_version_with_the_difference(site):
    api, (gifts, jobs) = site.client("admin"), site.bot.proposals.list()
    api.post(f"/api/proposals/{gifts.id}/merge", json={"others": [jobs.id], "version": gifts.version})
    refusal = api.post(f"/api/proposals/{gifts.id}/dismiss", json={"version": gifts.version})
    assert (refusal.status_code, refusal.json()["changes"][0]["new"]) == (409, f"{jobs.title} (6 messages)")
    [merge] = api.get("/api/decided").json()
    undone = api.post(f"/api/proposals/{merge['proposal']}/undo", json={"version": merge["version"]})
    assert undone.json()["effect"] == "The proposals are apart again."


def test_only_the_api_gives_advice_for_the_command_line(site):
    assert "faqcluster proposals" not in words(site.admin().get("/?id=999"))
    assert "faqcluster proposals list" in site.client("admin").get("/api/proposals/999").json()["error"]
