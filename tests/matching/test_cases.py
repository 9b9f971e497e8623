"""Kinds of input that have broken FAQ bots. The examples are model-written."""

import csv

import pytest

from tests.matching.desk import Desk
from tests.support import CASES

with (CASES / "messages.csv").open(encoding="utf-8") as lines:
    ROWS = [(row["text"], row["expect"], row["faq"]) for row in csv.DictReader(lines)]

MORE = [
    ("disable notifications", "answer", "alerts_off"),
    ("enable notifications please", "answer", "alerts_on"),
    ("how do I turn notifications back on", "answer", "alerts_on"),
    ("I can't cancel my order", "answer", "cancel"),
    ("I don't want a refund", "not", "refund"),
    ("please don't cancel my order", "not", "cancel"),
    ("I no longer want to cancel my order", "not", "cancel"),
    ("I did not forget my password", "not", "password"),
    ("error e-41 on the display", "offer", "error_e41"),
    ("what does error E14 mean", "none", ""),
    ("what does error 500 mean", "none", ""),
    ("hw do i get a refnd", "offer", "refund"),
    ("wher is my ordr", "offer", "track"),
    ("cancle my ordr", "offer", "cancel"),
    ("opning huors?", "offer", "hours"),
    ("do yuo shp abraod", "offer", "abroad"),
    ("the box was crushed and the vase is in bits", "offer", "damaged"),
    ("Where is my mother?", "none", ""),
    ("how do I reset my\x00 password\ud800", "answer", "password"),
]
OFF_TOPIC = [
    "What is the capital of Peru?",
    "How do I bake sourdough bread?",
    "Who won the football last night?",
    "Tell me a joke",
    "asdkjh qwpoei",
]
STORY = " ".join(
    f"On {day} we {deed}, and {remark}."
    for day in ["Monday", "Tuesday", "Thursday", "Friday", "Saturday", "Sunday"]
    for deed, remark in [
        ("drove along the coast with the children", "the weather was lovely all afternoon"),
        ("had lunch with my aunt in her garden", "she told us about her years at sea"),
        ("walked up the hill behind the village", "the dog ran after every rabbit"),
        ("played cards by the fire until midnight", "my brother lost every single game"),
    ]
)


@pytest.mark.parametrize(("text", "expect", "key"), ROWS + MORE, ids=ascii)
def test_hard_message(shop, text, expect, key):
    reply = shop.ask(text)
    right = {"answer": reply.answer == key, "offer": reply.offers(key), "not": reply.answer != key}
    assert right.get(expect, reply.answer is None), reply


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("keys", [[], ["password"], ["refund"], ["hours", "track"], ["alerts_on", "alerts_off"]])
def test_the_smallest_lists_answer_their_own_and_hand_over_the_rest(shop_faqs, keys, plain):
    desk = Desk({key: shop_faqs[key] for key in keys}, plain=plain)
    assert [desk.ask(text).outcome for text in OFF_TOPIC] == ["handoff"] * len(OFF_TOPIC)
    for key in keys:
        assert desk.ask(shop_faqs[key][0]).answer == key
        assert desk.ask(f"please, {shop_faqs[key][0]}").offers(key)


def test_one_wording_holds_its_own_beside_fifty():
    many = [
        f"{opening} {thing}"
        for opening in ["where is", "I am waiting for", "can I track", "what happened to", "when do I get"]
        for thing in [
            f"{whose} {what}" for whose in ["my", "the"] for what in ["order", "parcel", "package", "box", "goods"]
        ]
    ]
    desk = Desk({"track": many, "change": ["Can I change my order?"]})
    assert desk.ask("Can I change my order?").answer == "change"
    assert desk.ask("is it possible to change my order").answer == "change"
    assert desk.ask("where has my parcel got to").answer == "track"


def test_a_wording_under_two_keys_gets_a_clarification(shop_faqs):
    reply = Desk(shop_faqs | {"twin": ["How do I get a refund", "Return an item"]}).ask("how do I get a refund?")
    assert (reply.outcome, set(reply.candidates)) == ("clarify", {"refund", "twin"})


def test_signs_that_carry_meaning_are_not_punctuation():
    desk = Desk({"sharp": ["Do you teach C#?"], "plus": ["Do you teach C++?"]})
    assert [desk.ask(text).answer for text in ["do you teach c#", "do you teach c++"]] == ["sharp", "plus"]


@pytest.mark.parametrize(("text", "reason"), [("", "empty"), (" \t\n", "empty"), ("附近有药店吗", "cannot read")])
def test_what_cannot_be_read_is_handed_over_with_the_reason(shop, text, reason):
    reply = shop.ask(text)
    assert (reply.outcome, reply.candidates) == ("handoff", [])
    assert reason in reply.reason


def test_an_unreadable_wording_still_answers_itself(shop_faqs):
    desk = Desk(shop_faqs | {"chemist": ["附近有药店吗？"]})
    assert desk.ask("附近有药店吗").answer == "chemist"
    assert desk.ask("今天天气怎么样").outcome == "handoff"
    assert desk.ask("how can I reset my password").answer == "password"


@pytest.mark.parametrize(
    "text",
    [
        f"{STORY} How do I get a refund?",
        f"{STORY} Can I have my money back? {STORY}",
        f"{STORY} so how do i get a refund".replace(".", "").replace(",", ""),
    ],
    ids=["at the end", "in the middle", "without punctuation"],
)
def test_a_question_is_found_in_a_story(shop, text):
    assert len(STORY.split()) >= 400
    assert shop.ask(text).offers("refund")


def test_a_story_alone_or_with_a_refusal_is_not_answered(shop):
    assert shop.ask(STORY).answer is None
    assert shop.ask(f"{STORY} I do not want to cancel my order.").answer is None


def test_a_counter_example_stops_messages_like_it(shop, shop_faqs):
    desk = Desk(shop_faqs | {"oos": ["How do I reset my wifi password?", "Tell me a joke"]})
    for text in ["how do I reset my WiFi password", "how can I reset the wifi password"]:
        assert shop.ask(text).answer == "password"
        assert desk.ask(text).outcome == "handoff"
    assert desk.ask("how can I reset my password").answer == "password"


def test_counter_examples_alone_answer_nothing():
    assert Desk({"oos": ["Tell me a joke"]}).ask("tell me a joke").outcome == "handoff"


def test_a_state_does_not_contradict_the_request_that_undoes_it():
    desk = Desk({"unlock": ["How do I unlock my account?"], "hours": ["When are you open?"]})
    assert desk.ask("my account is locked").answer == "unlock"
    assert desk.ask("how do I lock my account?").outcome == "clarify"
