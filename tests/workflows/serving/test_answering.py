import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from faqcluster import FaqBot, Message, limits
from faqcluster.errors import Conflict, InvalidInput, NotFound, TooLarge
from tests.support import CASES, read_csv

HARD = read_csv(CASES / "messages.csv")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    with FaqBot(tmp_path_factory.mktemp("cases") / "faq.db") as bot:
        bot.faqs.import_files([CASES / "faqs.csv"])
        yield bot


def offered(reply):
    return [reply.faq] if reply.outcome == "answer" else [c.faq for c in reply.candidates if reply.outcome == "clarify"]


@pytest.fixture
def ambiguous(shop):
    """A stored clarification between two FAQs."""
    shop.faqs.add("Where is my order?", "Ask the shop that you ordered from.", key="marketplace")
    reply = shop.ask("Where is my order?", "u1")
    assert reply.outcome == "clarify"
    return reply


@pytest.mark.parametrize("case", HARD, ids=[case["kind"] for case in HARD])
def test_hard_cases(cases, case):
    reply = cases.ask(case["text"])
    assert {
        "answer": reply.faq == case["faq"],
        "offer": case["faq"] in offered(reply),
        "not": reply.faq != case["faq"],
        "none": reply.outcome != "answer" or reply.faq.startswith("smalltalk/"),
    }[case["expect"]], reply


@pytest.mark.parametrize(
    "text",
    [
        "What is the price of gold?",
        "Where do your employees come from?",
        "How do I turn off the lights?",
        "I forgot my username",
        "I never wanted to cancel my order",
    ],
)
def test_a_wording_with_its_subject_swapped_is_not_answered(cases, text):
    assert cases.ask(text).outcome != "answer"


@pytest.mark.parametrize(
    ("text", "key"),
    [("Where is my parcel?", "track"), ("what are your hours", "hours"), ("i forgot the password", "password")],
)
def test_a_wording_with_a_harmless_change_is_answered(cases, text, key):
    assert cases.ask(text).faq == key


def test_a_message_gets_the_same_reply_alone_in_a_batch_and_from_a_file(cases):
    texts = [case["text"] for case in HARD]
    alone = [(reply.outcome, reply.faq) for reply in (cases.ask(text, store=False) for text in texts)]
    futures = [cases.submit(Message(text)) for text in texts]
    for replies in (
        cases.ask_many(texts),
        [reply for _, reply in cases.ask_file(CASES / "messages.csv")],
        [future.result() for future in futures],
    ):
        assert [(reply.outcome, reply.faq) for reply in replies] == alone
    cases.messages.import_files([CASES / "messages.csv"])
    assert [(message.outcome, message.faq) for message in cases.messages.list()[-len(texts) :]] == alone


@pytest.mark.parametrize("text", ["", " \n\t"])
def test_a_blank_message_is_handed_over(cases, text):
    reply = cases.ask(text)
    assert (reply.outcome, reply.stored) == ("handoff", True)
    assert "empty" in reply.reason


def test_the_end_of_a_long_story_is_read(cases):
    story = "We spent the weekend at the lake with the children, and the weather was lovely all day long. " * 23
    assert "password" in offered(cases.ask(story + "Anyway, how do I reset my password?"))


def test_an_oversized_message_is_handed_over_and_kept_short(shop):
    reply = shop.ask("How do I reset my password? " * 1000)
    assert (reply.outcome, reply.stored) == ("handoff", True)
    assert "too long" in reply.reason
    assert len(shop.messages.list()[0].text) < 1000


def test_an_oversized_batch_is_refused(cases):
    with pytest.raises(TooLarge):
        cases.ask_many(["hi"] * (limits.BATCH_MESSAGES + 1))


def test_routing_works_with_no_one_and_two_faqs(bot):
    assert bot.ask("Where is my order?").outcome == "handoff"
    for key, question in [("track", "Where is my order?"), ("hours", "What are your opening hours?")]:
        bot.faqs.add(question, key=key)
        assert bot.ask(question).faq == key
        assert bot.ask("What is the capital of Peru?").outcome == "handoff"


def test_a_message_is_committed_when_its_reply_returns(shop, db):
    reply = shop.ask("I forgot my password", sender="u1")
    assert (reply.faq, reply.stored) == ("password", True)
    with FaqBot(db) as other:
        [stored] = other.messages.list()
    assert (stored.id, stored.outcome, stored.faq) == (reply.message_id, "answer", "password")
    assert stored.sender != "u1"


def test_nothing_is_stored_when_storing_is_off(shop):
    assert "message_id" not in shop.ask("I forgot my password", store=False).to_dict()
    assert shop.messages.list() == []


def test_nul_and_lone_surrogates_are_routed_and_stored(shop):
    reply = shop.ask("I forgot my\x00 password\ud83d", "\x00\udc00", tags={"a\x00": "\ud800"}, id="\x00\ud800")
    assert (reply.faq, reply.stored) == ("password", True)
    assert shop.messages.list()[0].text == "I forgot my\ufffd password\ufffd"


def test_a_redelivery_is_stored_once_and_a_real_repeat_twice(shop):
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: shop.ask("I forgot my password", "u1", id="m1"), range(8)))
    assert len({reply.message_id for reply in replies}) == 1
    shop.ask("Another text under that id", "u1", id="m1")
    shop.ask_many(["I forgot my password"] * 2)
    assert len(shop.messages.list()) == 4
    assert shop.faqs.show("password").answered == 3


def test_changes_reach_another_bot_within_two_seconds(shop, db):
    with FaqBot(db) as other:
        assert other.ask("How do I get a refund?").faq == "refund"
        shop.faqs.edit("hours", answer="Always.")
        shop.faqs.remove("refund")
        shop.faqs.add("Do you sell gift cards?", "Yes, in any amount.", key="gifts")
        time.sleep(2)
        assert other.ask("What are your opening hours?").answer == "Always."
        assert "refund" not in [candidate.faq for candidate in other.ask("How do I get a refund?").candidates]
        assert other.ask("Do you sell gift cards?").faq == "gifts"


def test_an_faq_serves_only_its_scope(shop):
    for product in "oven", "fridge":
        shop.faqs.add("How do I clean it?", f"See the {product} manual.", key=product, tags={"product": product})
    assert shop.ask("How do I clean it?", tags={"Product": "Oven", "language": "en"}).faq == "oven"
    assert shop.ask("How do I clean it?", tags={"product": "fridge"}).faq == "fridge"
    assert not {"oven", "fridge"} & {candidate.faq for candidate in shop.ask("How do I clean it?").candidates}
    assert shop.ask("I forgot my password", tags={"product": "oven"}).faq == "password"


def test_a_draft_is_never_served(shop):
    shop.faqs.edit("refund", draft=True)
    assert "refund" not in [candidate.faq for candidate in shop.ask("How do I get a refund?").candidates]
    shop.faqs.edit("refund", draft=False)
    assert shop.ask("How do I get a refund?").faq == "refund"


def test_a_corrected_message_is_answered_as_the_admin_said(shop):
    reply = shop.ask("i can't remember my password")
    assert reply.candidates[0].faq == "password"
    shop.messages.correct(reply.message_id, None)
    assert shop.ask("I can't remember my password").outcome == "handoff"
    shop.messages.correct(reply.message_id, "hours")
    assert shop.ask("I can't remember my password").faq == "hours"
    assert shop.faqs.counter_examples() == []


def test_explain_names_the_wording_that_matched(cases):
    found = cases.explain("i forgot the password")
    assert (found.nearest[0].faq, found.nearest[0].wording) == ("password", "i forgot my password")
    assert "5%" in found.why


def test_the_plain_centroid_is_a_setting(shop, db):
    with FaqBot(db, matcher="centroid") as plain:
        mine, theirs = (bot.ask("so when will my parcel arrive") for bot in (shop, plain))
    assert mine.candidates[0].faq == theirs.candidates[0].faq == "track"
    assert mine.confidence != theirs.confidence


def test_feedback_is_counted_once_and_changes_no_faq(shop):
    reply, before = shop.ask("I forgot my password", "u1"), shop.faqs.show("password").wordings
    for helpful in True, False, False:
        shop.feedback(reply.message_id, helpful=helpful)
    faq = shop.faqs.show("password")
    assert (faq.helpful, faq.unhelpful, faq.wordings) == (0, 1, before)
    with pytest.raises(NotFound):
        shop.feedback(reply.message_id, helpful=True, sender="u2")
    with pytest.raises(NotFound):
        shop.feedback("nothing", helpful=True)
    with pytest.raises(InvalidInput):
        shop.feedback(reply.message_id)


def test_feedback_on_a_clarification(shop, ambiguous):
    for chose, recorded in ("track", "chose"), (None, "none"):
        shop.feedback(ambiguous.message_id, chose=chose)
        assert shop.messages.list()[0].feedback == recorded
    with pytest.raises(InvalidInput, match="not among"):
        shop.feedback(ambiguous.message_id, chose="nothing")


def test_a_choice_counts_only_for_the_sender_who_was_offered_it(shop, db, ambiguous):
    with FaqBot(db) as other:
        assert other.choose(ambiguous.message_id, 1, sender="u1").faq == ambiguous.candidates[1].faq
        assert other.choose(ambiguous.message_id, None, sender="u1").outcome == "handoff"
        for position, sender in (0, "u2"), (0, None), (3, "u1"), (-1, "u1"):
            with pytest.raises(NotFound):
                other.choose(ambiguous.message_id, position, sender=sender)


def test_vectors_of_another_encoder_are_never_mixed_in(shop, db):
    with FaqBot(db, encoder="ngrams") as other, pytest.raises(Conflict, match="faqcluster reencode ngrams"):
        other.ask("Where is my order?")


def test_another_hash_key_is_refused(db):
    with FaqBot(db, hash_key="one", encoder="ngrams") as bot:
        bot.ask("hello", "u1")
    for key in "two", None:
        with FaqBot(db, hash_key=key) as bot, pytest.raises(Conflict, match="hash_key"):
            bot.ask("hello", "u1")
