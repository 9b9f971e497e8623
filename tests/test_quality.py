"""Routing and proposals on the example shop, through the public API and with no public data.

`cases/shop_topics.csv` has the shop's messages, less its small talk, with model-labelled topics. Eight of the topics
have no FAQ, and `oos` marks one-offs. The floors lie a few messages under what is measured.
"""

from collections import Counter

import pytest

from faqcluster import FaqBot, Message
from tests.support import CASES, ROOT, read_csv

FAQS = ROOT / "examples" / "shop" / "faqs.csv"
TRAFFIC = read_csv(CASES / "shop_topics.csv")
KNOWN = {row["key"] for row in read_csv(FAQS)}
MISSING = {row["label"] for row in TRAFFIC} - KNOWN - {"oos"}


def routing(bot):
    """How many messages are answered rightly, are answered wrongly, and get their FAQ as the answer or a choice."""
    tally = Counter()
    for row, reply in zip(TRAFFIC, bot.ask_many([row["text"] for row in TRAFFIC], store=False), strict=True):
        offered = [candidate.faq for candidate in reply.candidates] if reply.outcome == "clarify" else [reply.faq]
        tally["reached"] += row["label"] in offered
        tally["needless questions"] += reply.outcome == "clarify" and row["label"] not in KNOWN
        if reply.outcome == "answer":
            tally["right" if reply.faq == row["label"] else "wrong"] += 1
    return tally


def click_on_every_other_clarification(bot):
    messages = [Message(row["text"], f"sender {number}") for number, row in enumerate(TRAFFIC)]
    for row, message, reply in list(zip(TRAFFIC, messages, bot.ask_many(messages), strict=True))[1::2]:
        if reply.outcome == "clarify":
            positions = {candidate.faq: position for position, candidate in enumerate(reply.candidates)}
            bot.choose(reply.message_id, positions.get(row["label"]), sender=message.sender)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """The routing before and after a night, and the labels of the messages in each of that night's new topics."""
    with FaqBot(tmp_path_factory.mktemp("quality") / "faq.db") as bot:
        bot.faqs.import_files([FAQS])
        before = routing(bot)
        replies = bot.ask_many([row["text"] for row in TRAFFIC])
        labels = {reply.message_id: row["label"] for row, reply in zip(TRAFFIC, replies, strict=True)}
        bot.recluster()
        topics = [
            Counter(labels[message["id"]] for message in bot.proposals.show(proposal.id).messages)
            for proposal in bot.proposals.list()
            if proposal.kind == "new"
        ]
        after = routing(bot)
        click_on_every_other_clarification(bot)
        bot.recluster()
        return {"first day": before, "after a night": after, "after clicks": routing(bot), "topics": topics}


@pytest.mark.parametrize(
    ("when", "right", "reached", "needless"),
    [("first day", 124, 192, 42), ("after a night", 128, 189, 16), ("after clicks", 168, 192, 8)],
)
def test_known_topics_are_answered_and_others_are_not(measured, when, right, reached, needless):
    """The bot asks back about much that it would get right, until clicks show it that it would."""
    tally = measured[when]
    assert sum(row["label"] in KNOWN for row in TRAFFIC) == 199
    assert tally["right"] >= right
    assert tally["reached"] >= reached
    assert tally["wrong"] <= 2
    assert tally["needless questions"] <= needless


def test_missing_topics_are_proposed_and_little_else_is(measured):
    leading = [(*labels.most_common(1)[0], labels.total()) for labels in measured["topics"]]
    useful = [(label, count) for label, count, size in leading if label in MISSING and count >= 0.8 * size]
    found = {label for label, _ in useful}
    assert useful[0][0] == "gift_wrapping"
    assert len(found) >= 6
    assert len(leading) - len(found) <= 2
    assert sum(count for _, count in useful) >= 68
