"""The conversation and the bot's phrases over HTTP and on the pages."""

from playwright.sync_api import expect

from tests.web.test_browser import sign_in

RENEW = "Renew it"


def add_renewals(bot):
    for place in ("gym", "library"):
        bot.faqs.add(f"Renewing the {place}", f"At the {place}.", key=place, wordings=[RENEW])


def test_a_conversation_over_http_and_its_messages_for_whoever_takes_over(site):
    add_renewals(site.bot)
    asker = site.client("ask")
    asked, chosen = (asker.post("/api/ask", json={"text": text, "sender": 7}).json() for text in (RENEW, "2"))
    assert chosen["faq"] == asked["candidates"][1]["faq"]
    assert asker.post("/api/reject", json={"message_id": chosen["message_id"]}).status_code == 404
    other = asker.post("/api/reject", json={"message_id": chosen["message_id"], "sender": 7}).json()
    assert other["candidates"][0] == asked["candidates"][0]
    found = site.client("admin").get("/api/messages", params={"sender": 7}).json()["messages"]
    assert [(message["text"], message["feedback"]) for message in found] == [("2", None), (RENEW, "unhelpful")]


def test_phrases_over_http(site):
    admin = site.client("admin")
    assert admin.put("/api/phrases/handoff", json={"text": "Moment.", "tags": {"language": "de"}}).is_success
    assert admin.patch("/api/hand-over-phrases", json={"add": ["password"]}).json() == ["password"]
    reply = admin.post("/api/ask", json={"text": "How do I reset my password?", "tags": {"language": "de"}}).json()
    assert (reply["outcome"], reply["phrase"]) == ("handoff", "Moment.")
    admin.put("/api/phrases/handoff", json={"text": None, "tags": {"language": "de"}})
    assert not any(phrase["reworded"] for phrase in admin.get("/api/phrases").json())
    assert admin.put("/api/phrases/nothing", json={"text": "x"}).status_code == 422


def test_an_admin_rewords_a_phrase_and_chats_with_the_real_buttons(site, page):
    add_renewals(site.bot)
    before, last = len(site.bot.messages.list()), page.locator(".bubble").last
    sign_in(page, site)
    page.goto(f"{site.url}/phrases")
    page.get_by_label("Add some").fill("lawyer")
    with page.expect_navigation():
        page.get_by_role("button", name="Save the list").click()
    page.get_by_role("textbox", name="A greeting").fill("Welcome!")
    with page.expect_navigation():
        page.keyboard.press("Enter")

    def write(text, reply):
        page.keyboard.type(text)
        page.keyboard.press("Enter")
        expect(last).to_contain_text(reply)

    page.goto(f"{site.url}/try")
    expect(page.get_by_label("A customer writes")).to_be_focused()
    write("hi", "Welcome!")
    write(RENEW, "Did you mean")
    page.get_by_role("button", name="Renewing the library").click()
    expect(last).to_have_text("At the library.")
    write("no, that's not it", "Did you mean")
    write("my lawyer will call", "pass you to a person")
    expect(page.locator(".why")).to_contain_text("always hands over")
    assert len(site.bot.messages.list()) == before
