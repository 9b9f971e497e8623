"""The page that uploads and downloads FAQ files."""

import os

import pytest
from playwright.sync_api import expect

from tests.web.test_browser import sign_in


def test_download_edit_check_save_again_and_import(site, page, tmp_path):
    old, path = site.bot.faqs.show("price").answer, tmp_path / "faqs.csv"
    sign_in(page, site)
    page.goto(f"{site.url}/files")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    download.value.save_as(path)
    site.bot.faqs.edit("price", add_wordings=["a colleague's wording"], by="colleague")

    path.write_bytes(path.read_bytes().replace(old.encode(), b"It is <b>free</b>."))
    chooser, report = page.locator("input[type=file]"), page.locator("#report")
    chooser.set_input_files(path)
    page.get_by_role("button", name="Check what would change").click()
    expect(report).to_contain_text("0 FAQs added, 1 changed")
    expect(report.locator("del, ins")).to_have_text([old, "It is <b>free</b>."])

    path.write_bytes(path.read_bytes().replace(b"<b>free</b>", b"free"))
    os.utime(path, (0, path.stat().st_mtime + 10))
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("alert")).to_contain_text("faqs.csv was saved again")
    expect(report).to_be_empty()
    chooser.set_input_files(path)
    page.get_by_role("button", name="Import").click()
    expect(report).to_contain_text("Imported")
    price = site.bot.faqs.show("price")
    assert (price.answer, price.wordings[-1]) == ("It is free.", "a colleague's wording")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f.csv", "Thema,Inhalt\nOur shop,Open all day\n", "no question column"),
        ("f.csv", "question\nWhere?\n", "no answer or key column"),
        ("f.csv", "key,question,answer\nk,one,A\nk,two,B\n", "another answer"),
        ("f.docx", "x", "no known extension"),
        ("f.json", "{}", "holds no FAQs"),
        ("f.yml", "nlu:\n- intent: hi\n  examples: '- hi'\n", "ordinary intent"),
        ("f.tsv", "Question\tAnswer\tMetadata\nWhere?\tHere.\ta:b\n", "metadata was left out"),
    ],
)
def test_errors_and_notes_give_no_advice_for_the_command_line(empty_site, name, content, cause):
    shown = empty_site.admin().submit("/files", {"files": (name, content)}, dry_run=1).text
    assert cause in shown
    assert " --" not in shown


def test_an_empty_inbox_waits_for_a_run_that_has_no_record_yet(empty_site, page, monkeypatch):
    empty_site.bot.ask("Do you sell gift cards?")
    monkeypatch.setattr("faqcluster.web.scheduler.Nightly.running", True)
    sign_in(page, empty_site)
    expect(page.locator("h1")).to_have_text("A run is in progress")
    monkeypatch.setattr("faqcluster.web.scheduler.Nightly.running", False)
    expect(page.locator("h1")).to_have_text("No proposals yet")


def test_a_log_with_many_customers_names_is_told_apart_by_the_teams(empty_site):
    log = {"files": ("chat.txt", "[10:01] Jo: Do you ship?\n[10:02] Mia: We do.\n[10:03] Ed: Any gift cards?\n")}
    assert "Stored 2 messages" in empty_site.admin().submit("/logs", log, agents="Mia").text
