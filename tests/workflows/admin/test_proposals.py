from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from faqcluster import Message
from faqcluster.errors import Conflict, InvalidInput, NotFound, Stale
from tests.support import read_csv
from tests.web.stock import propose
from tests.workflows.traffic import GIFT_CARDS, JOBS, MORE_GIFT_CARDS, about, send, texts_of


@pytest.fixture
def gifts(shop):
    propose(shop, JOBS)
    return propose(shop, GIFT_CARDS)


def contents(bot):
    return {faq.key: (faq.answer, faq.wordings) for faq in bot.faqs.list()}


def test_an_approved_topic_is_answered_and_counted(shop, gifts):
    done = shop.proposals.approve(gifts.id, "Yes, in any amount.", question="Do you have gift vouchers?", by="support")
    assert shop.ask(MORE_GIFT_CARDS[3]).answer == "Yes, in any amount."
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
    endings = "", "please", "thanks", "today", "now", "?"
    largest = propose(shop, [f"{text} {ending}" for text in GIFT_CARDS for ending in endings])
    assert largest.size > 31 >= shop.proposals.approve(largest.id, "Yes.").wordings


def test_an_approval_and_an_addition_can_be_undone(shop, gifts):
    before = contents(shop)
    for decide in (
        lambda: shop.proposals.approve(gifts.id, "Yes.", key="gifts"),
        lambda: shop.proposals.add_to(gifts.id, "price"),
    ) * 2:
        assert decide().faq == shop.ask(gifts.title, store=False).faq
        assert shop.proposals.undo(gifts.id).status == "open"
        assert shop.proposals.get(gifts.id) == gifts
        assert contents(shop) == before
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
    assert [proposal for proposal in shop.proposals.list() if proposal.title not in JOBS] == []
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


@pytest.fixture
def jobs(shop, gifts):
    return next(proposal for proposal in shop.proposals.list() if proposal.title in JOBS)


def test_a_new_faq_never_takes_anothers_key_or_question(shop, gifts):
    with pytest.raises(Conflict, match="already an FAQ with the key 'price'"):
        shop.proposals.approve(gifts.id, key="price", new=True)
    question = "what is the PRICE of delivery"
    assert shop.proposals.preview(gifts.id, question=question).duplicate == "price"
    with pytest.raises(Conflict, match="'price' has this question already"):
        shop.proposals.approve(gifts.id, "Free.", question=question)
    assert shop.proposals.approve(gifts.id, "Free.", question=question, tags={"shop": "de"}).created


def test_decisions_on_a_stale_version_are_refused_with_the_difference(shop, gifts, jobs):
    proposals = shop.proposals
    proposals.merge(gifts.id, jobs.id, by="colleague")
    for decide in (
        lambda: proposals.approve(gifts.id, "Yes.", version=gifts.version),
        lambda: proposals.add_to(gifts.id, "price", version=gifts.version),
        lambda: proposals.dismiss(gifts.id, version=gifts.version),
        lambda: proposals.split(gifts.id, version=gifts.version),
    ):
        with pytest.raises(Stale, match="merged with another by colleague") as refusal:
            decide()
        assert [change.new for change in refusal.value.changes] == [f"{jobs.title} ({jobs.size} messages)"]

    proposals.dismiss(gifts.id, version=refusal.value.version)
    dismissal = proposals.decided()[0]
    proposals.undo(gifts.id, by="colleague")
    key = proposals.approve(gifts.id, "Yes.", by="colleague").faq
    with pytest.raises(Stale, match="approved by colleague"):
        proposals.undo(dismissal.proposal, version=dismissal.version)
    assert shop.faqs.show(key).answer == "Yes."


def test_merges_and_splits_are_decisions_with_an_undo(shop, gifts, jobs):
    proposals, before, texts = shop.proposals, shop.proposals.list(), texts_of(shop, jobs)
    proposals.merge(gifts.id, jobs.id)
    [merge] = proposals.decided()
    assert (merge.kind, merge.proposal, merge.other) == ("merge", jobs.id, gifts.id)
    _, half = proposals.split(gifts.id)
    proposals.dismiss(half.id)
    assert [(each.kind, each.can_undo) for each in proposals.decided()] == [
        ("dismiss", True),
        ("split", False),
        ("merge", False),
    ]
    with pytest.raises(Conflict, match="has been split since"):
        proposals.undo(jobs.id)
    for _ in range(3):
        last = proposals.decided()[0]
        proposals.undo(last.proposal, version=last.version)
    assert proposals.decided() == proposals.left() == []
    assert [(p.id, p.size, p.last_week) for p in proposals.list()] == [(p.id, p.size, p.last_week) for p in before]
    assert texts_of(shop, jobs) == texts


def test_weeks_are_counted_from_the_same_day_after_a_merge_and_a_split(shop):
    long_ago = datetime.now(UTC) - timedelta(10)
    jobs, gifts = propose(shop, JOBS, long_ago), propose(shop, GIFT_CARDS)
    weeks = [(gifts.size, 0), (0, jobs.size)]
    merged = shop.proposals.merge(gifts.id, jobs.id)
    assert (merged.last_week, merged.week_before) == (gifts.size, jobs.size)
    assert [(p.last_week, p.week_before) for p in shop.proposals.split(merged.id)] == weeks


def test_an_undone_faq_is_among_the_removed_and_can_be_approved_again_after_a_purge(shop, gifts):
    shop.proposals.approve(gifts.id, "Yes.", key="gifts")
    wordings = set(shop.faqs.show("gifts").wordings)
    shop.messages.purge(timedelta(0))
    assert "'gifts' goes to Removed FAQs" in shop.proposals.decided()[0].effect
    undone = shop.proposals.undo(gifts.id)
    assert "'gifts' goes to Removed FAQs" in undone.effect
    assert undone.title in wordings
    assert [(faq.key, set(faq.wordings)) for faq in shop.faqs.list(removed=True)] == [("gifts", wordings)]
    shop.recluster()
    shop.proposals.approve(gifts.id, "Yes, again.", key="gifts", only=[m.id for m in shop.proposals.members(gifts.id)])
    assert set(shop.faqs.show("gifts").wordings) == wordings


def test_undoing_an_approval_keeps_what_a_later_proposal_added(shop, gifts, jobs):
    shop.proposals.approve(gifts.id, "Ask us.", key="other", question="Anything else?")
    shop.proposals.add_to(jobs.id, "other")
    assert "stays in use" in shop.proposals.undo(gifts.id).effect
    assert set(shop.faqs.show("other").wordings) == {"Anything else?", *texts_of(shop, jobs)}
    assert [(each.kind, each.faq) for each in shop.proposals.decided()] == [("extend", "other")]


def test_undoing_an_approval_follows_a_merged_faq(shop, gifts):
    before = contents(shop)
    shop.proposals.approve(gifts.id, "Yes.", key="gifts")
    shop.faqs.merge("price", "gifts")
    assert shop.proposals.decided()[0].faq == "price"
    assert "'price', which took over 'gifts', loses the wordings" in shop.proposals.undo(gifts.id).effect
    assert contents(shop) == before


def test_proposals_to_merge_come_nearest_first_and_can_be_searched(shop, gifts, jobs):
    _, half = shop.proposals.split(gifts.id)
    assert [each.id for each in shop.proposals.alike(gifts.id)] == [half.id, jobs.id]
    assert [each.id for each in shop.proposals.alike(gifts.id, search="HIRING you")] == [jobs.id]


def test_proposals_show_their_tags_and_are_filtered_by_them(shop):
    shop.ask_many([Message(text, text, {"Shop": "DE"}) for text in GIFT_CARDS])
    shop.recluster()
    propose(shop, JOBS)
    [found] = shop.proposals.list(tags={"shop": "De"})
    assert found.title in GIFT_CARDS
    assert (found.tags, found.commonest_tags()) == ({"shop": "de"}, [("shop=de", found.size)])


def test_the_inbox_pages_through_the_ranking_even_where_scores_tie(shop):
    for text in GIFT_CARDS[:5]:
        propose(shop, [text])
    ids = [each.id for each in shop.proposals.list()]
    for place, id in enumerate(ids):
        inbox = shop.proposals.inbox(2, id)
        assert [each.id for each in inbox.listed] == ids[place // 2 * 2 :][:2]
        assert [inbox.previous, id, inbox.following] == [0, *ids, 0][place : place + 3]
        assert (inbox.page, inbox.has_more) == (place // 2 + 1, place < 4)
    assert shop.proposals.inbox(2, page=9, tags={"shop": "none"}).proposal.id == ids[-1]

    shop.proposals.dismiss(*ids)
    assert shop.proposals.inbox(2) is None
    assert shop.proposals.inbox(2, ids[0]).listed == []


def test_a_topic_rises_only_against_a_whole_week_before(shop):
    now = datetime.now(UTC)
    shop.ask_many([Message(GIFT_CARDS[0], "early", sent_at=now - timedelta(8))])
    send(shop, GIFT_CARDS)
    shop.recluster()
    assert about(shop, "gift").trend == "new"
    shop.ask_many([Message("What is the price of delivery?", "first", sent_at=now - timedelta(20))])
    assert about(shop, "gift").trend == "rising"
