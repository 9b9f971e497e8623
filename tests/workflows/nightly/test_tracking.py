"""Proposals last from run to run, and so do admins' decisions. The messages are model-written."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from faqcluster import FaqBot, Message
from faqcluster.errors import InvalidInput
from faqcluster.workflows.nightly import tracking
from tests.production.actors import sql
from tests.support import ROOT
from tests.workflows.traffic import GIFT_CARDS, JOBS, MORE_GIFT_CARDS, about, send, texts_of

PICKUP = [
    "can I pick my parcel up at your store",
    "is collection from the shop possible",
    "do you do in store collection",
    "could I fetch my order from the store myself",
    "click and collect available?",
    "I'd like to collect my order in person",
]
POINTS = [
    "how many points do I have",
    "what is my points balance",
    "where do I see my points",
    "how do I use my points",
    "do my points run out",
    "how many points have I earned",
    "can I check my points",
    "what are my points worth",
]
STUDENTS = [
    "Is there a student discount?",
    "do students get a discount",
    "I am a student, can I get money off",
    "any discount for students",
    "how do I get the student discount",
    "do you offer student prices",
]


@pytest.fixture
def example(tmp_path):
    """The example shop after its first run."""
    with FaqBot(tmp_path / "shop.db") as bot:
        bot.faqs.import_files([ROOT / "examples" / "shop" / "faqs.csv"])
        bot.messages.import_files([ROOT / "examples" / "shop" / "messages.csv"])
        bot.recluster()
        yield bot


def held(bot, status="open"):
    """The ids of each proposal's messages."""
    return {p.id: {each["id"] for each in bot.proposals.show(p.id).messages} for p in bot.proposals.list(status)}


def holding(bot, *words):
    """The open proposals for new topics in which most texts have one of these words."""

    def share(proposal):
        texts = texts_of(bot, proposal)
        return sum(any(word in text.lower() for word in words) for text in texts) / len(texts)

    return [proposal for proposal in bot.proposals.list() if proposal.kind == "new" and share(proposal) > 0.5]


def test_each_missing_topic_of_the_example_shop_comes_once(example):
    topics = [
        ("wrap",),
        ("point", "loyal", "reward"),
        ("student",),
        ("match",),
        ("packag", "recycl"),
    ]
    assert [len(holding(example, *words)) for words in topics] == [1] * len(topics)


@pytest.mark.parametrize("texts", [JOBS, JOBS[:2] * 20], ids=["varied", "repeated"])
def test_a_topic_that_no_faq_is_near_is_new(example, texts):
    example.ask_many(texts)
    example.recluster()
    assert len(holding(example, "hiring", "job")) == 1


def test_more_demand_makes_a_proposal_grow_and_a_merged_one_stays_whole_and_new(example):
    pickup = holding(example, "collect", "pick")[0]
    [students] = holding(example, "student")
    before = held(example)
    send(example, PICKUP[2:5])
    example.recluster()
    assert before[pickup.id] < held(example)[pickup.id]

    others = [each for each in holding(example, "collect", "pick") if each.id != pickup.id]
    example.proposals.merge(pickup.id, students.id, *(other.id for other in others))
    before = held(example)
    send(example, PICKUP[:2] + PICKUP[5:] + STUDENTS)
    example.recluster()
    merged = example.proposals.get(pickup.id)
    assert (merged.status, merged.kind) == ("open", "new")
    assert before[pickup.id] < held(example)[pickup.id]
    assert merged.size >= len(before[pickup.id]) + 6
    assert all(each.id == merged.id for each in holding(example, "collect", "pick", "student"))


def test_dismissing_the_small_half_of_a_split_leaves_the_other(example):
    kept = []
    for proposal in [each for each in example.proposals.list() if each.kind == "new"]:
        larger, smaller = example.proposals.split(proposal.id)
        example.proposals.dismiss(smaller.id)
        kept.append(larger.id)
    before = held(example)
    example.recluster()
    assert len(kept) >= 6
    assert held(example) == before


def test_a_dismissed_topic_does_not_return_in_other_words_even_after_a_purge(example):
    [points] = holding(example, "point", "loyal", "reward")
    example.proposals.dismiss(points.id)
    for _ in range(2):
        send(example, POINTS)
        example.recluster()
        assert not holding(example, "point", "loyal", "reward")
        example.messages.purge(0)
        assert not example.messages.list()


def test_a_topic_that_only_resembles_a_dismissed_one_says_so(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    gifts = about(shop, "gift")
    shop.proposals.dismiss(gifts.id)
    shop.messages.purge(0)
    balance = ["what is my gift card balance", "how much is left on my gift card", "check gift card balance"]
    send(shop, [*balance, "how do I check the balance of my gift card", "remaining balance on my gift card", *POINTS])
    shop.recluster()
    assert {p.title in POINTS: p.resembles for p in shop.proposals.list()} == {True: None, False: gifts.id}


def test_a_purged_dismissal_survives_a_change_of_encoder(example):
    [wrapping] = holding(example, "wrap")
    texts = sorted(texts_of(example, wrapping))
    example.proposals.dismiss(wrapping.id)
    example.messages.purge(0)
    send(example, [f"{text} please" for text in texts] + STUDENTS + JOBS)
    example.reencode("ngrams")
    example.recluster()
    assert not holding(example, "wrap") and holding(example, "student")
    assert len(sql(example.settings.db, "SELECT 1 FROM @directions")) == 1


def test_erasing_a_sender_takes_their_part_of_a_kept_centre_and_their_tags(shop):
    long_ago = datetime.now(UTC) - timedelta(100)
    shop.ask_many([Message("my cat is asleep", sent_at=long_ago), Message(GIFT_CARDS[0], "jo", {"club": "gold"})])
    send(shop, GIFT_CARDS[1:])
    shop.recluster()
    gifts = about(shop, "gift")
    assert shop.proposals.list(tags={"club": "gold"}) == [gifts]
    shop.proposals.dismiss(gifts.id)
    shop.messages.purge(90)
    assert sql(shop.settings.db, "SELECT 1 FROM @directions")
    shop.messages.forget("jo")
    assert not sql(shop.settings.db, "SELECT 1 FROM @directions")
    assert not shop.proposals.list("dismissed", tags={"club": "gold"})


def test_a_proposal_leaves_with_its_reason_and_returns_under_its_id(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    gifts = about(shop, "gift")
    shop.faqs.add(GIFT_CARDS[0], "Yes.", key="gifts", wordings=GIFT_CARDS)
    assert "left the inbox" in shop.recluster().notes[-1]
    left = shop.proposals.get(gifts.id)
    assert (left.status, left.reason) == ("lapsed", tracking.ANSWERED)
    shop.faqs.remove("gifts")
    shop.recluster()
    assert [(p.id, p.reason) for p in shop.proposals.list()] == [(gifts.id, None)]


def test_more_messages_do_not_outdate_what_an_admin_has_seen(shop):
    send(shop, GIFT_CARDS)
    shop.recluster()
    gifts = about(shop, "gift")
    send(shop, MORE_GIFT_CARDS)
    shop.recluster()
    assert shop.proposals.approve(gifts.id, "Yes.", version=gifts.version).wordings > gifts.size


def test_a_merge_made_during_a_run_stands(shop):
    send(shop, GIFT_CARDS + JOBS)
    shop.recluster()
    ids, sizes = zip(*((proposal.id, proposal.size) for proposal in shop.proposals.list()), strict=True)
    shop.recluster(progress=lambda step, *_: step == "Describing proposals" and shop.proposals.merge(*ids))
    assert [(p.id, p.size) for p in shop.proposals.list()] == [(ids[0], sum(sizes))]


@pytest.mark.parametrize("seed", range(2))
def test_decisions_last_however_traffic_runs_and_purges_interleave(shop, seed):
    rng, topics = random.Random(seed), [GIFT_CARDS + MORE_GIFT_CARDS, JOBS, PICKUP, POINTS, STUDENTS]
    shaped, decided = set(), set()

    def traffic():
        texts = [text + rng.choice(["", " please", " today"]) for topic in rng.sample(topics, 3) for text in topic]
        sent_at = datetime.now(UTC) - timedelta(rng.choice([0, 0, 20]))
        shop.ask_many([Message(text, f"{rng.random()}", sent_at=sent_at) for text in rng.sample(texts, 14)])

    def run():
        before, earlier = held(shop), {p.id: p for p in shop.proposals.list()}
        dismissed = set().union(*held(shop, "dismissed").values()) - set().union(*before.values())
        shop.recluster()
        after = held(shop)
        for id, messages in before.items():
            now = shop.proposals.get(id)
            if id in after:
                assert messages <= after[id]
                assert id not in shaped or (now.kind, now.faq) == (earlier[id].kind, earlier[id].faq)
            else:
                assert now.reason and now.version > earlier[id].version
                assert id not in shaped or now.reason in (tracking.ANSWERED, tracking.NO_MESSAGES)
                assert now.status == "lapsed" or messages <= held(shop, "merged")[id]
        for id, messages in after.items():
            proposal, gained = shop.proposals.get(id), messages - before.get(id, set())
            assert proposal.size == len(messages) >= proposal.last_week
            assert not gained & dismissed and id not in decided
            assert not any(gained & others for other, others in after.items() if other != id)

    def purge():
        before = held(shop)
        shop.messages.purge(10)
        left, after = {message.id for message in shop.messages.list()}, held(shop)
        assert after == {id: messages & left for id, messages in before.items() if messages & left}
        assert all(shop.proposals.get(id).reason for id in before.keys() - after.keys())

    def decide():
        ids = [proposal.id for proposal in shop.proposals.list()]
        rng.shuffle(ids)
        choice = rng.choice(["merge", "split", "split", "dismiss", "approve", "undo"])
        if choice == "undo" and decided:
            decided.remove(id := rng.choice(sorted(decided)))
            shop.proposals.undo(id)
        elif choice == "merge" and len(ids) > 1:
            shaped.add(shop.proposals.merge(*ids[:2]).id)
        elif choice == "split" and ids:
            with suppress(InvalidInput):  # It has only one text.
                shaped.update(half.id for half in shop.proposals.split(ids[0]))
        elif ids:
            decided.add(ids[0])
            if choice == "approve":
                shop.proposals.approve(ids[0], key=f"topic_{ids[0]}", question=f"Question {ids[0]}?")
            else:
                shop.proposals.dismiss(ids[0])

    for step in [traffic, traffic, run, *rng.choices([traffic, run, purge, decide], [3, 3, 1, 4], k=24), run]:
        step()
    assert shaped or decided
