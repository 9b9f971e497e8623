"""The FAQs' pages without scripts, and their API."""

import html
import re

from tests.web.test_pages import words


def form_of(page, action):
    """The fields of the page's first form with this action, as a browser would send them."""
    form = re.search(rf'<form[^>]*action="[^"]*/{action}".*?</form>', page.text, re.S)[0]
    fields = re.findall(r'<input (?:type="hidden" )?name="(\w+)" value="([^"]*)"', form)
    fields += re.findall(r'<textarea name="(\w+)"[^>]*>(.*?)</textarea>', form, re.S)
    return {name: html.unescape(value) for name, value in fields if name != "csrf"}


def test_a_stale_save_is_refused_and_a_second_keeps_the_colleagues_other_change(site):
    admin = site.admin()
    form = form_of(admin.get("/edit?key=price"), "edit") | {
        "key": "a/b & c",
        "more": "What does shipping cost?\r\n\r\n",
    }
    newer = site.bot.faqs.edit("price", answer="Delivery is free.", by="colleague")
    refusal = admin.submit("/edit", **form)
    assert (refusal.status_code, site.bot.faqs.show("price")) == (409, newer)
    assert "colleague changed" in words(refusal)
    page = admin.submit("/edit", **form | {"version": newer.version})
    saved = site.bot.faqs.show("a/b & c")
    assert (saved.answer, saved.wordings[-1]) == ("Delivery is free.", "What does shipping cost?")
    assert "answer Delivery is 4 euros. Delivery is free." in words(page)


def test_a_save_says_what_it_did(site):
    admin = site.admin()
    form = form_of(admin.get("/edit?key=price"), "edit")
    assert "Nothing was changed." in words(admin.submit("/edit", **form))
    page = admin.submit("/edit", **form | {"answer": ""})
    assert "It has no answer now" in words(page)
    assert "Undone: price is as before in: answer." in words(
        admin.submit("/undo-change", **form_of(page, "undo-change"))
    )
    assert site.bot.faqs.show("price").answer == "Delivery is 4 euros."


def test_one_wording_is_put_back_without_the_rest_of_its_edit(site):
    admin, before = site.admin(), site.bot.faqs.show("track")
    site.bot.faqs.edit("track", answer="Soon.", remove_wordings=before.wordings[-1])
    admin.submit("/mend", **form_of(admin.get("/edit?key=track"), "mend"), action="add")
    after = site.bot.faqs.show("track")
    assert (after.answer, after.wordings) == ("Soon.", before.wordings)


def test_follow_ups_are_picked_by_words_and_put_in_order(site):
    admin = site.admin()
    page = admin.get("/edit?key=price")
    for typed in "my order where", "refund":
        page = admin.submit("/edit", **form_of(page, "edit") | {"follow_up": typed})
    assert site.bot.faqs.show("price").follow_ups == ["track", "refund"]
    admin.submit("/edit", **form_of(page, "edit") | {"follow_ups": "refund\r\ntrack", "context_only": "on"})
    saved = site.bot.faqs.show("price")
    assert (saved.follow_ups, saved.context_only) == (["refund", "track"], True)


def test_a_duplicate_is_warned_of_merged_and_restored(site):
    admin = site.admin()
    assert "twin" not in words(admin.get("/warnings"))
    admin.submit("/new-faq", question="How do I reset my password?", answer="Ask us.", key="twin")
    assert "Conflict password and twin" in words(admin.get("/warnings?key=twin"))
    preview = admin.submit("/choose-duplicate", key="password", duplicate="twin")
    assert "Ask us." in words(preview)
    admin.submit("/merge-faqs", **form_of(preview, "merge-faqs"))
    assert "twin" not in words(admin.get("/warnings"))
    assert "Merged into password Ask us." in words(admin.get("/faqs?removed=1"))
    page = admin.submit("/restore-faq", **form_of(admin.get("/edit?key=twin&removed=1"), "restore-faq"))
    assert "Restored" in words(page)
    assert "Removed" in words(admin.submit("/remove-faq", **form_of(page, "remove-faq")))


def test_each_of_two_removed_faqs_of_one_key_has_its_own_page(site):
    admin, first = site.admin(), site.bot.faqs.show("track")
    site.bot.faqs.remove("track")
    site.bot.faqs.remove(site.bot.faqs.add("Can I follow the van?", "Yes.", key="track").key)
    links = re.findall(r'href="\.(/edit\?[^"]*)"', admin.get("/faqs?removed=1").text)
    page = admin.get(html.unescape(links[0]))
    assert all(wording in words(page) for wording in first.wordings)
    admin.submit("/restore-faq", **form_of(page, "restore-faq"))
    assert site.bot.faqs.show("track") == first


def test_counter_examples_are_edited_and_put_back(site):
    admin = site.admin()
    admin.submit("/counter-examples", more="one thing\r\nanother thing")
    page = admin.submit("/counter-examples", remove=["one thing"])
    assert site.bot.faqs.counter_examples()[-1:] == ["another thing"]
    assert "one thing" not in site.bot.faqs.counter_examples()
    admin.submit("/undo-change", **form_of(page, "undo-change"))
    assert "one thing" in site.bot.faqs.counter_examples()


def test_the_api_refuses_a_stale_change_with_the_difference_and_undoes_any(site):
    api = site.client("admin")
    seen = api.get("/api/faqs/price").json()["version"]
    newer = api.patch("/api/faqs/price", json={"answer": "Free.", "follow_ups": ["track"], "version": seen}).json()
    for refusal in (
        api.patch("/api/faqs/price", json={"answer": "5 euros.", "version": seen}),
        api.delete("/api/faqs/price", params={"version": seen}),
    ):
        assert (refusal.status_code, refusal.json()["version"]) == (409, newer["version"])
        assert refusal.json()["changes"] == [
            {"field": "answer", "old": "Delivery is 4 euros.", "new": "Free."},
            {"field": "follow_ups", "old": None, "new": "track"},
        ]
    entry = api.get("/api/history/price").json()[0]
    assert api.post(f"/api/changes/{entry['id']}/undo").status_code == 200
    assert site.bot.faqs.show("price").answer == "Delivery is 4 euros."

    wordings = site.bot.faqs.show("track").wordings
    assert api.post("/api/faqs/price/preview-merge", json={"duplicates": ["track"]}).json()["wordings"] == wordings
    moved = api.post("/api/faqs/track/move", json={"wordings": wordings[1:], "to": "price"}).json()
    assert moved["wordings"][-1] == wordings[-1]
    assert "thin" in {flaw["kind"] for flaw in api.get("/api/warnings").json()}
