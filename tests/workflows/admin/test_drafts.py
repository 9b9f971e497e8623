"""Draft answers from agents' replies. All texts are model-written."""

import pytest

from faqcluster import FaqBot
from faqcluster.errors import InvalidInput, NotFound
from tests.web.serving import serving
from tests.web.stock import propose
from tests.workflows.traffic import GIFT_CARDS, JOBS, send

ANSWER = "Gift cards from £10 to £200 are under Gifts, and arrive by e-mail."
CANNED = "Your ticket has been escalated to our specialist team, who will respond shortly."


@pytest.fixture
def bot():
    with FaqBot("faq.db") as bot:
        yield bot


def shown(bot, replies):
    """A proposal on gift cards, whose first messages got these replies."""
    proposal = propose(bot, GIFT_CARDS)
    for message, turns in zip(bot.proposals.show(proposal.id).messages, replies, strict=False):
        for turn in turns.split("|"):
            bot.agent_reply(message["id"], turn)
    return bot.proposals.show(proposal.id)


def reply_to(bot, texts, reply):
    for sent in send(bot, texts, "someone else"):
        bot.agent_reply(sent.message_id, reply)


def test_the_draft_is_the_most_typical_informative_reply(bot):
    reply_to(bot, [*JOBS, "my lamp flickers"], CANNED)
    reply_to(bot, ["any gift cards for sale?", "sell gift cards?"], ANSWER)  # on the topic, but in no proposal
    proposal = shown(
        bot,
        [
            *[CANNED] * 4,
            f"@ann One moment please|Hi Ann, {ANSWER} {CANNED} ^TS",
            f"Thanks for waiting! {ANSWER}",
            "You can buy a gift card under Gifts.",
            "Our warehouse closes early on Fridays.",
            "Which gift card amount would you like?",
        ],
    )
    assert proposal.draft == ANSWER
    counts = {reply.text: reply.count for reply in proposal.agent_replies}
    assert (next(iter(counts)), counts[ANSWER], counts[CANNED]) == (ANSWER, 2, 4)


def test_what_is_said_on_every_topic_is_passed_over_in_any_language_and_wording(bot):
    reply_to(bot, JOBS, "Wir haben Ihre Anfrage erhalten und melden uns bald")
    assert shown(bot, ["Ihre Anfrage haben wir erhalten, wir melden uns bald bei Ihnen."] * 3).draft is None


@pytest.mark.parametrize("replies", [[], ["Thanks for waiting, let me look into that for you."] * 3])
def test_without_an_informative_reply_there_is_no_draft(bot, replies):
    assert shown(bot, replies).draft is None


def test_an_answer_in_several_turns_is_joined_and_one_about_a_single_order_comes_last(bot):
    replies = ["I added a gift card to order 48213.", "We sell gift cards online|They never expire or lose value."]
    assert shown(bot, replies).draft == "We sell gift cards online. They never expire or lose value."


def test_a_host_bot_sends_replies_which_are_redacted_and_erased(bot):
    proposal = propose(bot, GIFT_CARDS)
    first = bot.proposals.show(proposal.id).messages[0]
    body = {"message_id": first["id"], "text": "@ann To order gift cards, phone 020 7946 0958."}
    with serving(bot) as site:
        assert all(site.client("ask").post("/api/agent-reply", json=body).is_success for _ in range(2))
        found = site.client("admin").get(f"/api/proposals/{proposal.id}").json()
    assert found["draft"] == "To order gift cards, phone [phone]."
    assert found["agent_replies"] == [{"text": found["draft"], "count": 1}]

    with pytest.raises(InvalidInput, match="blank"):
        bot.agent_reply(first["id"], " @ann ")
    bot.messages.forget(f"sender of {first['text']}")
    assert bot.proposals.show(proposal.id).agent_replies == []
    with pytest.raises(NotFound):
        bot.agent_reply(first["id"], "Too late.")
