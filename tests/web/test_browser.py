"""The pages in Chromium."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from faqcluster import FaqBot
from tests.support import write_csv
from tests.web.serving import proxy, serving
from tests.web.stock import propose
from tests.web.test_pages import PAGES
from tests.workflows.traffic import GIFT_CARDS, JOBS, MORE_GIFT_CARDS, about, send

MARKUP = '</textarea></title>"><b id="markup">bold</b><img src="x">{{ 7 * 7 }}'


def sign_in(page, site):
    page.goto(site.bot.access.login("support"))
    page.wait_for_url(f"{site.url}/")


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def answer_box(page):
    return page.get_by_role("textbox", name="Answer", exact=True)


def test_an_admins_morning(site, page):
    bot, (gifts, jobs) = site.bot, site.bot.proposals.list()[:2]
    stray = bot.proposals.members(gifts.id)[0].text
    sign_in(page, site)
    expect(page.get_by_role("heading", level=1)).to_have_text(gifts.title)
    expect(page.locator("#preview")).to_contain_text(re.compile(r"would answer \d+ messages"))
    press(page, "j")
    expect(page.get_by_role("heading", level=1)).to_have_text(jobs.title)
    press(page, "k")

    with page.expect_response(
        lambda r: r.url.endswith("/preview") and r.request.post_data.count('"only"') < gifts.size
    ):
        page.get_by_role("checkbox", name=stray).uncheck()
    expect(page.get_by_role("textbox", name="Question")).not_to_have_value(stray)
    page.get_by_role("textbox", name="Question").fill("Do you have gift vouchers?")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.keyboard.type("Yes, sold in the shop.")  # it holds the letters of several shortcuts
    press(page, "Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("is live")
    expect(page.get_by_role("heading", level=1)).to_have_text(jobs.title)
    reply = bot.ask("Can I buy gift cards?")
    assert (reply.answer, reply.candidates[0].question) == ("Yes, sold in the shop.", "Do you have gift vouchers?")
    assert stray not in bot.faqs.show(reply.faq).wordings
    assert bot.faqs.history(reply.faq)[0].actor == "support"

    press(page, "u")
    expect(answer_box(page)).to_have_value("Yes, sold in the shop.")
    expect(page.get_by_role("checkbox", name=stray)).not_to_be_checked()
    assert bot.ask("Can I buy gift cards?").faq != reply.faq

    press(page, "d")
    page.get_by_role("link", name="Decided").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("status")).to_contain_text("open again")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in with a link")


def test_a_typed_answer_survives_errors_a_run_and_a_conflict(site, page):
    gifts, alert = about(site.bot, "gift"), page.get_by_role("alert")
    sign_in(page, site)
    page.get_by_role("button", name="Approve").click()
    expect(alert).to_contain_text("Write an answer first")
    answer_box(page).fill("Hard-won words.")

    page.context.set_offline(True)
    page.get_by_role("button", name="Approve").click()
    expect(alert).to_contain_text("cannot be reached")
    page.context.set_offline(False)

    send(site.bot, MORE_GIFT_CARDS)
    site.bot.recluster()
    site.bot.access.revoke("support")
    page.get_by_role("button", name="Approve").click()
    expect(alert).to_contain_text("not signed in")
    sign_in(page, site)
    page.goto(f"{site.url}/?id={gifts.id}")
    expect(answer_box(page)).to_have_value("Hard-won words.")

    site.bot.proposals.dismiss(gifts.id, by="night shift")
    page.get_by_role("button", name="Approve").click()
    expect(alert).to_contain_text("dismissed by night shift")
    expect(answer_box(page)).to_have_value("Hard-won words.")
    page.errors[:] = [error for error in page.errors if not error.startswith("Failed to load resource")]


def test_adding_and_merging_by_keyboard(site, page):
    gifts, jobs = site.bot.proposals.list()[:2]
    sign_in(page, site)
    page.keyboard.press("m")
    page.get_by_role("checkbox", name=jobs.title).last.check()
    press(page, "Control+Enter")
    assert site.bot.proposals.get(jobs.id).status == "merged"
    expect(page.get_by_role("radio", name="New FAQ")).to_be_checked()
    press(page, "s")
    page.keyboard.press("e")
    page.get_by_role("combobox", name="FAQ").fill("price deliv")
    expect(page.locator("#faq-choices option")).to_have_attribute("value", "price")
    page.get_by_role("combobox", name="FAQ").fill("price")
    expect(page.locator("#preview")).to_contain_text("Delivery is 4 euros.")
    press(page, "Enter")
    assert gifts.title in site.bot.faqs.show("price").wordings


def test_single_keys_can_be_turned_off(site, page):
    sign_in(page, site)
    page.keyboard.press("?")
    page.get_by_label("Use single-key shortcuts").uncheck()
    page.reload()
    page.keyboard.press("m")
    expect(page.get_by_role("radio", name="New FAQ")).to_be_checked()


def test_an_unsaved_faq_comes_back_until_it_is_saved_or_discarded(site, page):
    sign_in(page, site)
    page.goto(f"{site.url}/edit?key=price")
    answer_box(page).fill("Half written")
    page.reload()
    expect(answer_box(page)).to_have_value("Half written")
    page.get_by_role("button", name="Discard them").click()
    expect(answer_box(page)).to_have_value("Delivery is 4 euros.")
    answer_box(page).fill("Delivery is free.")
    press(page, "Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert site.bot.faqs.show("price").answer == "Delivery is free."


def test_upload_try_search_correct_check_and_run(site, page, monkeypatch):
    sign_in(page, site)
    page.goto(f"{site.url}/files")
    page.get_by_label("Files A spreadsheet").set_input_files(
        write_csv("new.csv", "question,answer", [["Parking?", "Yes."]])
    )
    page.get_by_role("button", name="Check what would change").click()
    expect(page.locator("#report")).to_contain_text("Nothing is changed yet")
    page.get_by_role("button", name="Import").click()
    page.locator("#report").get_by_role("link", name="Try a question").click()
    page.get_by_label("A customer writes").fill("Parking?")
    page.keyboard.press("Enter")
    expect(page.locator("#result")).to_contain_text("The chance that the nearest FAQ is right")

    monkeypatch.setattr("faqcluster.workflows.admin.messages._SEARCHED", 4)
    page.goto(f"{site.url}/messages?search=hiring")
    expect(page.locator(".message .title")).to_have_text([JOBS[-1], JOBS[0]])
    page.get_by_role("button", name="No FAQ").last.click()
    expect(page.get_by_role("status")).to_contain_text("Learnt")
    assert JOBS[0] in site.bot.faqs.counter_examples()

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_role("status")).to_contain_text("has started")
    expect(page.locator("#run")).to_contain_text("The last run")
    assert len(site.bot.runs()) == 2

    page.get_by_role("link", name="Map").click()
    page.locator(".cloud circle", has_text=GIFT_CARDS[1]).dispatch_event("pointerover")
    expect(page.locator("#pointed")).to_have_text(GIFT_CARDS[1])


def test_markup_stays_text(site, page):
    bot = site.bot
    bot.faqs.add(f"Parking? {MARKUP}", MARKUP, key=MARKUP, tags={MARKUP: "x"}, by=MARKUP)
    bot.faqs.add(f"Bicycles? {MARKUP}", MARKUP, key="bicycles")
    bot.faqs.edit_counter_examples(add=[MARKUP])
    id = propose(bot, [f"Vouchers? {MARKUP}", f"Coupons? {MARKUP}"]).id
    sign_in(page, site)

    def shows_it_as_text(shown=MARKUP):
        expect(page.locator("main")).to_contain_text(shown)
        assert page.locator("#markup").count() == 0

    for path in (f"/?id={id}", "/messages", "/faqs", "/counter-examples", "/overview", "/map", f"/tree?id={id}"):
        page.goto(site.url + path)
        shows_it_as_text()
    page.goto(f"{site.url}/faqs?search=parking")
    page.get_by_role("link", name="Parking?").click()
    expect(answer_box(page)).to_have_value(MARKUP)
    shows_it_as_text()
    page.goto(f"{site.url}/try")
    page.get_by_label("A customer writes").fill(f"Bicycles? {MARKUP}")
    page.keyboard.press("Enter")
    shows_it_as_text()
    page.goto(f"{site.url}/?id={id}")
    page.keyboard.press("e")
    page.get_by_role("combobox", name="FAQ").fill(MARKUP)
    expect(page.locator("#preview")).to_contain_text(MARKUP)
    press(page, "Enter")
    shows_it_as_text(f"to {MARKUP}")


@pytest.mark.parametrize(
    ("which", "scheme", "width"), [("site", "light", 1366), ("site", "dark", 360), ("empty_site", "light", 768)]
)
def test_every_page_is_accessible_and_fits_the_window(page, request, which, scheme, width):
    site, paths = request.getfixturevalue(which), [*PAGES, "/login"]
    if which == "site":
        site.bot.proposals.approve(site.bot.proposals.list()[1].id, "Not now.")
        paths += ["/edit?key=password", "/tree?id=1"]
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    sign_in(page, site)
    findings = []
    for path in paths:
        page.goto(site.url + path, wait_until="networkidle")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        findings += [
            (path, violation["id"], violation["nodes"][0]["html"])
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] != "minor"
        ]
    assert findings == []


@pytest.mark.parametrize(("strips", "is_told"), [(True, True), (False, True), (True, False)])
def test_behind_a_proxy_under_a_prefix(page, file, strips, is_told):
    with (
        proxy("/help/faq", strips=strips) as front,
        FaqBot(file, public_url=front.url if is_told else None) as bot,
        serving(bot) as site,
    ):
        front.upstream = site.url
        page.goto(bot.access.login("support") if is_told else f"{front.url}/login?token={site.token()}")
        expect(page.locator("#preview")).to_contain_text("would answer")
        press(page, "d")
        press(page, "u")
        page.get_by_role("link", name="FAQs").click()
        page.get_by_role("link", name="What is the price of delivery?").click()
        expect(page.locator("#warnings .rows")).to_be_visible()
        assert page.url == f"{front.url}/edit?key=price"
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/help/faq"] * 2  # session and time zone
        assert front.strays == []
