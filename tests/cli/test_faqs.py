"""Versions, history, merges and checks on the command line."""

import pytest

from tests.support import CASES, write_csv


@pytest.fixture
def faqs(cli):
    cli("faqs", "import", CASES / "faqs.csv")
    return lambda *arguments, **expected: cli("faqs", *arguments, **expected)


def test_a_stale_edit_prints_the_difference_and_a_change_is_undone(faqs):
    seen = faqs("show", "price", "--json").json["version"]
    assert "It has no answer now" in faqs("edit", "price", "--answer", "", "--version", seen).err
    refusal = faqs("edit", "price", "--answer", "Free.", "--version", seen, code=1).err
    assert "- answer: Delivery is 4 euros." in refusal
    assert "- answer: Delivery is 4 euros." in faqs("history", "price").out
    faqs("undo", faqs("history", "price", "--json").json[0]["id"])
    assert "Answer:   Delivery is 4 euros." in faqs("show", "price").out


def test_a_merge_is_previewed_and_asks_for_its_scope(faqs):
    faqs("add", "Where is my oven?", "--key", "oven", "--tag", "product=oven", "--follow-up", "refund")
    assert "track serves messages without the tags" in faqs("merge", "oven", "track", "--dry-run").out
    assert "--no-tags" in faqs("merge", "oven", "track", code=1).err
    merged = faqs("merge", "oven", "track", "--no-tags", "--json").json
    assert (merged["tags"], merged["follow_ups"]) == ({}, ["refund"])
    assert "track (merged into oven)" in faqs("list", "--removed").out


def test_a_tag_with_two_values_is_refused(faqs):
    assert "given twice" in faqs("edit", "price", "--tag", "lang=en", "--tag", "Lang=fr", code=1).err
    assert faqs("show", "price", "--json").json["tags"] == {}


def test_check_gives_thin_faqs_one_line(cli):
    topics = ["parking", "invoices", "allergies", "passwords", "careers", "batteries", "weddings"]
    cli("faqs", "import", write_csv("thin.csv", "question,answer", [[topic, f"On {topic}."] for topic in topics]))
    assert cli("faqs", "check").out.splitlines()[-1].startswith("7 FAQs have few wordings: parking, ")
    assert len(cli("faqs", "check", "--json").json) == 7
