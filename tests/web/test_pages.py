"""The pages as a browser without scripts sees them."""

import html
import re

import pytest

from tests.workflows.traffic import JOBS, about

PAGES = [
    *(
        "/",
        "/decided",
        "/left",
        "/faqs",
        "/faqs?removed=1",
        "/new-faq",
        "/try",
        "/warnings",
        "/counter-examples",
        "/files",
    ),
    *("/messages", "/teach", "/teach?checks=1", "/taught", "/learnt", "/overview", "/map", "/map?drawn=1"),
    *("/phrases", "/start", "/logs"),
]


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def ticked(bot, proposal):
    return [member.id for member in bot.proposals.members(proposal.id)]


def test_every_page_opens_and_loads_nothing_from_elsewhere(site_on_each_engine):
    admin = site_on_each_engine.admin()
    for path in [*PAGES, "/edit?key=password", "/tree?id=1", "/?page=9", "/faqs?page=9&search=%00"]:
        response = admin.get(path)
        assert response.status_code == 200, path
        assert not re.search(r'(src|href|action)="(\w+:|//)', response.text), path


def test_an_empty_bot_says_what_to_do_next(empty_site):
    admin = empty_site.admin()
    assert [path for path in PAGES if admin.get(path).status_code != 200] == []
    assert "Upload FAQs" in words(admin.get("/"))
    assert "estimated" not in words(admin.get("/overview"))
    empty_site.bot.ask("Are you hiring?")
    assert "Run now" in words(admin.get("/"))
    assert "Are you hiring?" in words(admin.get("/map?drawn=1"))


def test_a_mistyped_address_gets_a_page_that_says_so(site_on_each_engine):
    admin = site_on_each_engine.admin()
    for path in (
        *("/nowhere", "/?id=999", f"/?id={10**30}", "/?id=x", "/?page=0", "/edit?key=%00", "/tree?id=-1"),
        *("/messages?after=x", "/messages?first=soon", "/messages?faq=none", "/overview?days=0", "/download?format=x"),
    ):
        response = admin.get(path)
        assert response.status_code in (404, 422), path
        assert "Go to the inbox" in response.text
    assert admin.get("/messages?first=0001-01-01&last=9999-12-31&after=nan_1").status_code == 200


def test_only_ticked_messages_are_learnt_and_the_question_is_the_admins(site):
    admin, gifts = site.admin(), about(site.bot, "gift")
    members = site.bot.proposals.members(gifts.id)
    fields = {"id": gifts.id, "question": "Gift cards?", "answer": "Yes.\r\nOnline.", "key": "gifts", "tags": "a=b"}
    assert "Tick at least one" in words(admin.submit("/decide", **fields))
    assert "The FAQ gifts is live" in words(admin.submit("/decide", **fields, only=[m.id for m in members[1:3]]))
    faq = site.bot.faqs.show("gifts")
    assert (faq.answer, faq.tags) == ("Yes.\nOnline.", {"a": "b"})
    assert set(faq.wordings) == {"Gift cards?", members[1].text, members[2].text}
    assert "is live" not in words(admin.get("/"))


def test_a_conflict_names_the_colleague_and_shows_what_was_typed(site):
    admin, gifts = site.admin(), about(site.bot, "gift")
    site.admin("night shift").submit("/dismiss", id=gifts.id)
    response = admin.submit("/decide", id=gifts.id, only=ticked(site.bot, gifts), question="Q?", answer="A long answer")
    assert response.status_code == 409
    assert "dismissed by night shift" in words(response)
    assert "A long answer" in words(response)


def test_add_merge_split_dismiss_and_restore(site):
    admin, (gifts, jobs) = site.admin(), site.bot.proposals.list()[:2]
    merged = admin.submit("/decide", mode="merge", id=gifts.id, others=[jobs.id])
    assert f"now has {gifts.size + jobs.size} messages" in words(merged)
    assert f"the other, with {jobs.size} messages" in words(admin.submit("/split", id=gifts.id))
    choice = {"mode": "add", "id": gifts.id, "only": ticked(site.bot, gifts)}
    assert "Choose the FAQ" in words(admin.submit("/preview", **choice))
    assert "Delivery is 4 euros" in words(admin.submit("/preview", **choice, faq="price"))
    assert "wordings to price" in words(admin.submit("/decide", **choice, faq="price"))
    admin.submit("/undo", id=gifts.id)
    admin.submit("/dismiss", id=gifts.id)
    title = site.bot.proposals.get(gifts.id).title
    assert title in words(admin.get("/decided?dismissed=1"))
    admin.submit("/undo", id=gifts.id)
    assert title not in words(admin.get("/decided?dismissed=1"))
    assert re.search("Split off from .* Merged into .* has been split since", words(admin.get("/decided")))


def test_an_upload_can_be_tried_first(site):
    admin, count = site.admin(), len(site.bot.faqs.list())
    file = {"files": ("C:\\Documents\\new faqs.csv", "question,answer\nWhere can I park?,Behind the shop.\n")}
    assert "Nothing is changed yet. An import would give: 1 FAQ added" in words(admin.submit("/files", file, dry_run=1))
    assert len(site.bot.faqs.list()) == count
    assert "Imported 1 FAQ added" in words(admin.submit("/files", file))
    assert "Imported from new faqs.csv" in words(admin.get("/edit?key=where_can_i_park"))
    assert "notes.xlsx" in words(admin.submit("/files", {"files": ("notes.xlsx", "no spreadsheet")}))


@pytest.mark.parametrize("format", ["xlsx", "csv", "json", "yaml", "md", "rasa"])
def test_a_download_can_be_uploaded(site, empty_site, format):
    download = site.admin().get("/download", params={"format": format})
    name = re.search(r'filename="(.*)"', download.headers["content-disposition"])[1]
    empty_site.admin().submit("/files", {"files": (name, download.content)})
    assert {faq.answer for faq in empty_site.bot.faqs.list()} == {faq.answer for faq in site.bot.faqs.list()}


def test_messages_are_filtered_and_corrected(site):
    admin, [message] = site.admin(), site.bot.messages.list(search=JOBS[1])
    site.bot.feedback(message.id, helpful=False)
    day = f"{message.time:%Y-%m-%d}"
    page = words(admin.get("/messages", params={"feedback": "unhelpful", "first": day, "last": day, "outcome": ""}))
    assert JOBS[1] in page
    assert JOBS[0] not in page
    assert "No message fits" in words(admin.get("/messages?last=2001-01-01&first="))
    admin.submit("/correct", id=message.id, never=1)
    assert JOBS[1] in site.bot.faqs.counter_examples()
