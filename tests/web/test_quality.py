"""Teaching over HTTP, and the pages that show its effect, in Chromium."""

from datetime import UTC, datetime, timedelta

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from faqcluster import FaqBot, Message
from faqcluster.store import examples
from tests.web.serving import eventually
from tests.web.test_browser import sign_in
from tests.workflows.traffic import GIFT_CARDS

PASSWORD = "How do I reset my password?"


def texts(bot, key):
    return [example.text for example in bot.quality.learnt(key).examples]


def test_teaching_through_the_api(site):
    client = site.client("admin")
    lesson = client.get("/api/teach?count=4").json()
    gifts, jobs, _, check = lesson["items"]
    assert 0 < lesson["answered"] < 1 and gifts["text"] in GIFT_CARDS
    assert client.post("/api/labels", json={"labels": {gifts["id"]: None, jobs["id"]: "nothing"}}).status_code == 404
    assert client.post("/api/labels", json={"labels": {gifts["id"]: None, jobs["id"]: "hours"}}).is_success
    assert client.get("/api/examples?faq=hours").json()["counts"] == {"label": 1}
    assert client.post("/api/labels/undo", json={"ids": [jobs["id"]]}).json() == {"taken_back": 1}
    assert client.post("/api/examples/take-back", json={"ids": [gifts["id"]]}).json() == {"taken_back": 1}
    assert client.post("/api/labels/skip", json={"ids": [check["id"]]}).is_success
    [drawn] = client.get("/api/spot-check?count=1").json()
    assert drawn["id"] != check["id"]
    rate = client.post("/api/marks", json={"marks": [{"id": drawn["id"], "faq": drawn["faq"], "right": False}]}).json()
    assert (rate["rate"], rate["wrong"], rate["needed"]) == (None, 1, 49)
    assert site.client("ask").get("/api/teach").status_code == 403


def test_the_metric_appears_once_it_is_measured(site):
    site.bot.ask_many([PASSWORD] * 50)
    site.bot.quality.mark([(each.id, each.faq, n > 1) for n, each in enumerate(site.bot.quality.spot_check(50))])
    assert 'faqcluster_wrong_answer_ratio{basis="measured"} 0.04' in site.client("admin").get("/metrics").text


def test_a_lesson_by_keyboard(site, page):
    bot, asked = site.bot, page.locator(".asked")
    lesson = bot.quality.lesson()
    first, second, third, check, fifth = lesson.items[:5]
    sign_in(page, site)
    page.get_by_role("link", name="Teach", exact=True).first.click()
    expect(page.locator("#lesson form")).to_be_focused()
    page.keyboard.press("1")
    expect(asked).to_have_text(second.text)
    page.keyboard.press("u")
    expect(asked).to_have_text(first.text)
    page.keyboard.press("n")
    page.keyboard.press("/")
    page.keyboard.type("hours opening")
    page.keyboard.press("Enter")
    expect(asked).to_have_text(third.text)
    page.keyboard.press("s")
    expect(page.locator("#lesson")).to_contain_text("Was the answer right?")
    page.keyboard.press("w")
    expect(asked).to_have_text(fifth.text)
    eventually(lambda: texts(bot, None) and texts(bot, "hours") and bot.quality.wrong_rate().wrong)
    assert (texts(bot, None), texts(bot, "hours")) == ([first.text], [second.text])
    assert not bot.quality.learnt(check.answered_by).examples[0].fits

    page.get_by_role("button", name="Finish").click()
    expect(page.locator("#lesson")).to_contain_text(f"of last week's messages (was {lesson.answered:.0%})")
    expect(page.locator("#lesson")).to_contain_text("49 more marks are needed")


def test_on_a_phone_a_label_that_fails_comes_back_and_says_why(site, page):
    page.set_viewport_size({"width": 360, "height": 740})
    first, second = site.bot.quality.to_label()[:2]
    sign_in(page, site)
    page.goto(f"{site.url}/teach")
    expect(page.locator("#lesson form")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert Axe().run(page).violations_count == 0
    with FaqBot(site.bot.settings.db) as another_admin:
        another_admin.faqs.remove(first.candidates[0].faq)
    page.locator(".choices button").first.click()
    expect(page.locator("#last-said")).to_contain_text("not saved")
    expect(page.locator(".asked")).to_have_text(second.text)
    page.get_by_role("button", name="No FAQ").click()
    expect(page.get_by_role("alert")).to_contain_text("This was not saved. There is no FAQ")
    expect(page.locator(".asked")).to_have_text(first.text)
    page.errors.clear()


def test_the_page_says_when_a_wording_outranks_a_label(empty_site, page):
    empty_site.bot.faqs.add(PASSWORD, "Use the link.", key="password")
    empty_site.bot.ask(PASSWORD)
    sign_in(page, empty_site)
    page.goto(f"{empty_site.url}/teach")
    expect(page.locator("#lesson form")).to_be_focused()
    page.keyboard.press("n")
    expect(page.locator(".banner.warn")).to_contain_text("the FAQ 'password' still answers this")
    page.keyboard.press("u")
    expect(page.locator(".banner.warn")).to_have_count(0)


def test_an_faqs_page_shows_what_was_learnt_and_takes_it_back(site, page):
    for sender, text in enumerate([PASSWORD, "I forgot my password"]):
        site.bot.feedback(site.bot.ask(text, str(sender)).message_id, chose="password")
    site.bot.quality.label({site.bot.ask("locked out, help").message_id: "password"})
    examples.collect(site.bot._workspace.db)
    sign_in(page, site)
    page.goto(f"{site.url}/edit?key=password")
    learnt = page.locator("#learnt")
    expect(learnt).to_contain_text("2 clicks")
    learnt.get_by_label("I forgot my password").check()
    learnt.get_by_role("button", name="Take back the ticked").click()
    expect(learnt).to_contain_text("1 click")
    learnt.get_by_role("button", name="Take back all from customers").click()
    eventually(lambda: texts(site.bot, "password") == ["locked out, help"])


def test_a_tile_opens_its_own_messages_and_a_correction_stays_on_its_row(site, page):
    off_topic, long_ago = "What is the capital of Peru?", datetime.now(UTC) - timedelta(20)
    site.bot.ask_many([Message(off_topic, sent_at=long_ago), Message(off_topic), Message("hello")])
    unanswered = site.bot.insights.overview(7).handed_over
    assert 0 < unanswered < site.bot.insights.overview(30).handed_over
    sign_in(page, site)
    page.goto(f"{site.url}/overview?days=7")
    page.locator(".tiles a", has_text="Handed over").click()
    expect(page.locator(".message")).to_have_count(unanswered)
    row = page.locator(".message").first
    row.get_by_text("Another…").click()
    row.get_by_label("The FAQ that should answer it").fill("opening hours")
    row.get_by_role("button", name="Correct").click()
    expect(row).to_contain_text("Learnt: hours answers this.")
    page.reload()
    expect(row.locator(".facts", has_text="Corrected")).to_contain_text("What are your opening hours?")


def test_date_filters_go_by_the_readers_own_days(site, browser):
    site.bot.ask_many([Message("late at night", sent_at=datetime(2024, 3, 1, 23, 30, tzinfo=UTC))])
    with browser.new_context(timezone_id="Asia/Tokyo") as context:
        sign_in(page := context.new_page(), site)
        for day, count in ("2024-03-02", 1), ("2024-03-01", 0):
            page.goto(f"{site.url}/messages?first={day}&last={day}")
            expect(page.locator(".message")).to_have_count(count)


def test_the_whole_overview_is_fresh_after_a_run(site, page):
    sign_in(page, site)
    page.goto(f"{site.url}/overview")
    page.route("**/running", lambda route: route.fulfill(json=True))  # so the page outwaits even a quick run
    page.get_by_role("button", name="Run now").click()
    expect(page.locator("#run")).to_contain_text("in progress")
    site.bot.ask_many([PASSWORD] * 70)
    eventually(lambda: len(runs := site.bot.runs()) == 2 and all(run.ended_at for run in runs), timeout=240)
    page.unroute("**/running")
    expect(page.locator(".tiles a").first).to_contain_text(str(site.bot.insights.overview().messages))
    expect(page.locator("#run")).to_contain_text("The last run")


def test_one_sitting_of_checks_measures_the_rate(site):
    site.bot.ask_many([PASSWORD] * 60)
    assert "1 of 50" in site.admin().get("/teach?checks=1").text


def test_the_search_tells_apart_faqs_that_differ_by_their_tags(site):
    for town in "leeds", "york":
        site.bot.faqs.add("Where can I park?", f"In {town}.", key=town, tags={"town": town})
    titles = [title for _, title in site.admin().get("/faq-choices?typed=can+I+park").json()]
    assert titles == ["Where can I park? (town=leeds)", "Where can I park? (town=york)"]


def test_undoing_a_skip_leaves_a_colleagues_label(site, page):
    first, second = site.bot.quality.to_label()[:2]
    sign_in(page, site)
    page.goto(f"{site.url}/teach")
    expect(page.locator("#lesson form")).to_be_focused()
    site.bot.quality.label({first.id: "hours"})
    for key in "ssuu":
        with page.expect_response("**/teach"):
            page.keyboard.press(key)
    assert texts(site.bot, "hours") == [first.text]
    assert second.id in [item.id for item in site.bot.quality.to_label()]
