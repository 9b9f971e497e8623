"""Changing FAQs in Chromium, by one admin and by two, and the start of a new bot."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import CASES, write_csv
from tests.web.test_browser import answer_box, sign_in
from tests.workflows.traffic import GIFT_CARDS


@pytest.fixture
def colleague(browser):
    """A second admin's browser."""
    with browser.new_context() as context:
        yield context.new_page()


def click(page, name, within=None):
    """A button or link that leads to another page."""
    with page.expect_navigation():
        (within or page).locator("button, a").get_by_text(name, exact=True).first.click()


def expect_refusal(page, *words):
    for word in words:
        expect(page.get_by_role("alert")).to_contain_text(word)
    assert all("409" in error for error in page.errors)
    page.errors.clear()


def expect_accessible(page):
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []


def test_the_second_of_two_admins_sees_the_firsts_change(site_on_each_engine, page, colleague):
    site = site_on_each_engine
    sign_in(page, site)
    colleague.goto(site.bot.access.login("colleague"))
    colleague.wait_for_url(f"{site.url}/")
    for each in page, colleague:
        each.goto(f"{site.url}/edit?key=price")
    answer_box(colleague).fill("Delivery is free.")
    colleague.get_by_label("More wordings").fill("What does shipping cost?")
    click(colleague, "Save")

    page.get_by_role("button", name="Remove this FAQ").click()
    expect_refusal(page, "colleague changed")
    page.reload()
    answer_box(colleague).fill("Delivery is free this week.")
    click(colleague, "Save")
    answer_box(page).fill("Delivery is 5 euros.")
    page.get_by_role("button", name="Save").click()
    expect_refusal(page, "colleague changed", "Delivery is free this week.")
    assert site.bot.faqs.show("price").answer == "Delivery is free this week."
    click(page, "Save")
    saved = site.bot.faqs.show("price")
    assert (saved.answer, saved.wordings[-1]) == ("Delivery is 5 euros.", "What does shipping cost?")


def test_a_restored_draft_does_not_cover_a_newer_answer(site, page):
    sign_in(page, site)
    page.goto(f"{site.url}/edit?key=price")
    answer_box(page).fill("Half written")
    site.bot.faqs.edit("price", answer="Delivery is free.", by="colleague")
    page.reload()
    expect(answer_box(page)).to_have_value("Half written")
    page.get_by_role("button", name="Save").click()
    expect_refusal(page, "Delivery is free.")
    assert site.bot.faqs.show("price").answer == "Delivery is free."


def test_a_wording_is_removed_and_put_back_and_a_merge_is_undone(site_on_each_engine, page):
    site = site_on_each_engine
    before = site.bot.faqs.show("track")
    site.bot.faqs.add("Where is my oven?", "Call the carrier.", key="oven", tags={"product": "oven"})
    sign_in(page, site)
    page.goto(f"{site.url}/edit?key=track")
    page.get_by_role("checkbox", name=before.wordings[-1]).check()
    click(page, "Save")
    expect(page.locator("#history del")).to_have_text(before.wordings[-1])
    click(page, "Undo")
    assert site.bot.faqs.show("track") == before

    page.goto(f"{site.url}/edit?key=oven")
    page.get_by_label("A duplicate to take over").fill("order where")
    click(page, "Compare")
    expect(page.locator("ins")).to_have_text(before.wordings)
    expect_accessible(page)
    page.get_by_label("Serve everyone").check()
    click(page, "Merge them")
    assert site.bot.ask(before.question, store=False).faq == "oven"
    expect_accessible(page)
    click(page, "Undo")
    assert (site.bot.faqs.show("track"), site.bot.faqs.show("oven").tags) == (before, {"product": "oven"})


def test_warnings_are_acted_on_and_then_gone(site, page):
    stray, forbidden = "I forgot my password and need to reset it", "parcel status"
    site.bot.faqs.edit("track", add_wordings=[stray, forbidden])
    site.bot.faqs.edit_counter_examples(add=[forbidden])
    sign_in(page, site)
    page.goto(f"{site.url}/warnings")
    expect_accessible(page)
    click(page, "Move it", page.get_by_role("listitem").filter(has_text=stray))
    assert stray in site.bot.faqs.show("password").wordings
    click(page, "Remove it from track")
    for text in stray, forbidden:
        expect(page.locator("#warnings")).not_to_contain_text(text)
    assert site.bot.faqs.show("track").wordings == ["Where is my order?", "When will my parcel arrive?"]


def test_a_new_owner_is_led_from_an_upload_to_teach(empty_site, page, monkeypatch):
    runs = []
    monkeypatch.setattr(empty_site.app.state.nightly, "run_now", lambda: runs.append("run"))
    sign_in(page, empty_site)
    page.get_by_label("Your FAQs").set_input_files(CASES / "faqs.csv")
    page.get_by_role("button", name="Upload FAQs").click()
    expect(page.locator("#steps")).to_contain_text("FAQs added")
    page.get_by_label("A customer writes").fill("Where is my order?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("blockquote")).to_have_text("Open Orders and choose Track.")

    page.get_by_label("A log").set_input_files(write_csv("log.csv", "ours,theirs", [["Hi", t] for t in GIFT_CARDS]))
    page.get_by_role("button", name="Upload the log").click()
    expect(page.get_by_role("alert")).to_contain_text("no text column")
    page.errors.clear()
    page.get_by_text("If it is misread").click()
    page.get_by_label("The column with the messages").fill("theirs")
    page.get_by_role("button", name="Upload the log").click()
    expect(page.locator("#log-report")).to_contain_text(f"Stored {len(GIFT_CARDS)} messages")
    assert runs == ["run"]
    expect_accessible(page)
    click(page, "Next: teach the bot")
    expect(page.locator("main")).to_contain_text("gift card")
