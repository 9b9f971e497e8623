from concurrent.futures import ThreadPoolExecutor

import pytest

from faqcluster.errors import Conflict, InvalidInput, NotFound
from tests.support import read_csv
from tests.workflows.traffic import GIFT_CARDS, JOBS, MORE_GIFT_CARDS, about, send, texts_of


@pytest.fixture
def gifts(shop):
    send(shop, GIFT_CARDS + JOBS)
    shop.recluster()
    return about(shop, "gift")


def test_an_approved_topic_is_answered_and_counted(shop, gifts):
    done = shop.proposals.approve(gifts.id, "Yes, in any amount.", question="Do you have gift vouchers?", by="support")
    assert shop.ask(MORE_GIFT_CARDS[0]).answer == "Yes, in any amount."
    faq = shop.faqs.show(done.faq)
    assert (faq.question, faq.answered, len(faq.wordings)) == ("Do you have gift vouchers?", 1, done.wordings)
    [decision] = shop.proposals.decisions()
    assert (decision.kind, decision.actor, decision.faq) == ("approve", "support", done.faq)
    shop.recluster()
    assert all(proposal.title in JOBS for proposal in shop.proposals.list())


def test_a_new_faq_needs_an_answer_or_a_free_key(shop, gifts):
    with pytest.raises(InvalidInput, match="--answer"):
        shop.proposals.approve(gifts.id)
    with pytest.raises(Conflict, match="refund"):
        shop.proposals.approve(gifts.id, "Yes.", key="refund")
    with pytest.raises(NotFound):
        shop.proposals.add_to(gifts.id, "nothing")
    shop.proposals.approve(gifts.id, key="gifts")
    reply = shop.ask(gifts.title)
    assert (reply.faq, reply.answer) == ("gifts", None)


def test_members_can_be_left_out_and_the_title_with_them(shop, gifts):
    title, *others = shop.proposals.members(gifts.id)
    faq = shop.faqs.show(shop.proposals.approve(gifts.id, "Yes.", without=[title.id]).faq)
    assert title.text == gifts.title != faq.question
    assert set(faq.wordings) == {member.text for member in others}


def test_an_approval_keeps_a_bounded_set_of_wordings(shop):
    send(shop, [f"{text} {ending}" for text in GIFT_CARDS for ending in ("", "please", "thanks", "today", "now", "?")])
    shop.recluster(granularity=-10)
    largest = shop.proposals.list()[0]
    assert largest.size > 31 >= shop.proposals.approve(largest.id, "Yes.").wordings


def test_an_approval_and_an_addition_can_be_undone(shop, gifts):
    before = shop.faqs.list()
    for decide in (
        lambda: shop.proposals.approve(gifts.id, "Yes.", key="gifts"),
        lambda: shop.proposals.add_to(gifts.id, "price"),
    ) * 2:
        assert decide().faq == shop.ask(gifts.title, store=False).faq
        assert shop.proposals.undo(gifts.id) == gifts
        assert shop.faqs.list() == before
        assert shop.ask(gifts.title, store=False).faq is None
    with pytest.raises(Conflict, match="nothing to undo"):
        shop.proposals.undo(gifts.id)


@pytest.mark.parametrize("fields", [{"question": "Something else?"}, {"tags": {"shop": "de"}}])
def test_an_addition_does_not_silently_drop_a_question_or_tags(shop, gifts, fields):
    with pytest.raises(InvalidInput, match="keeps its own question and tags"):
        shop.proposals.approve(gifts.id, key="price", **fields)
    assert shop.proposals.get(gifts.id) == gifts


def test_of_two_admins_the_second_is_told(shop, gifts):
    with ThreadPoolExecutor(2) as threads:
        tries = [threads.submit(shop.proposals.approve, gifts.id, name, by=name) for name in ("early", "late")]
    [told] = [str(attempt.exception()) for attempt in tries if attempt.exception()]
    assert f"already approved by {shop.ask(gifts.title).answer}" in told


def test_a_dismissed_topic_stays_dismissed_until_it_is_restored(shop, gifts):
    shop.proposals.dismiss(gifts.id)
    send(shop, MORE_GIFT_CARDS)
    shop.recluster()
    assert [proposal.title in JOBS for proposal in shop.proposals.list()] == [True]
    shop.proposals.undo(gifts.id)
    shop.recluster()
    assert texts_of(shop, gifts) & set(MORE_GIFT_CARDS)


def test_a_merge_lasts_and_a_split_parts_the_topics_again(shop, gifts):
    parts = [texts_of(shop, proposal) for proposal in shop.proposals.list()]
    merged = shop.proposals.merge(*(proposal.id for proposal in shop.proposals.list()))
    shop.recluster()
    assert [(proposal.id, proposal.size) for proposal in shop.proposals.list()] == [(gifts.id, merged.size)]
    assert [texts_of(shop, half) for half in shop.proposals.split(merged.id)] == parts


def test_a_split_lasts(shop, gifts):
    halves = {half.id: texts_of(shop, half) for half in shop.proposals.split(gifts.id)}
    shop.recluster()
    assert {p.id: texts_of(shop, p) for p in shop.proposals.list() if p.id in halves} == halves


def test_a_preview_counts_what_is_gained_and_taken_and_changes_nothing(shop, gifts):
    assert shop.proposals.preview(gifts.id).taken == []
    shop.faqs.edit("price", add_wordings=["Can I buy a gift card for cash?"])
    shop.faqs.add("Do you sell presents?", key="presents", wordings=["do you sell any gift cards"])
    preview = shop.proposals.preview(gifts.id)
    before = shop.ask_many(GIFT_CARDS + JOBS, store=False)
    key = shop.proposals.approve(gifts.id, "Yes.").faq
    gained = [old for old, new in zip(before, shop.ask_many(GIFT_CARDS + JOBS), strict=True) if new.faq == key]
    assert preview.answered == len(gained) >= gifts.size
    assert sum(taken.messages for taken in preview.taken) == sum(old.faq is not None for old in gained) > 0


def test_export(shop, gifts):
    shop.proposals.export("proposals.csv")
    first = read_csv("proposals.csv")[0]
    assert (first["id"], first["title"], first["size"]) == (str(gifts.id), gifts.title, str(gifts.size))
