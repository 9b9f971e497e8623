"""A draft answer for a proposal: the most typical informative reply that agents gave to its messages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from faqcluster.store import agent_replies
from faqcluster.store.agent_replies import Exchange
from faqcluster.text.courtesies import substance
from faqcluster.text.keywords import is_filler, public_words
from faqcluster.text.normalising import bare_form, normalise
from faqcluster.text.redaction import PLACEHOLDER
from faqcluster.workflows.workspace import Workspace

if TYPE_CHECKING:
    from faqcluster.workflows.embedding import Embedder

_OWN_REPLIES = 120
_OTHER_REPLIES = 1_000
_SHOWN = 10
_COMMON = 0.05
"""Words and sentences that this share of the messages on other topics get in reply say nothing about a topic."""
_RELEVANCE = 0.25
"""The weight of a reply's similarity to the questions. It is small, or a reply that only echoes them would win."""
_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_ABOUT_ONE_CUSTOMER = re.compile(rf"{PLACEHOLDER.pattern}|\d{{5}}")


@dataclass(slots=True)
class AgentReply:
    text: str
    count: int
    """How many of the messages got this reply."""


@dataclass(slots=True)
class Suggestion:
    draft: str | None = None
    agent_replies: list[AgentReply] = field(default_factory=list)
    """The informative replies, the most typical first, and then the others."""


def suggest_answer(workspace: Workspace, message_ids: Iterable[str]) -> Suggestion:
    """Report what agents replied to these messages, which are on one topic, and choose a draft among the replies."""
    with workspace.db.reading() as connection:
        own = agent_replies.to_messages(connection, message_ids, _OWN_REPLIES)
        if not own:
            return Suggestion()
        latest = agent_replies.latest(connection, _OTHER_REPLIES)
    embedder = workspace.refresher.current().embedder
    boilerplate = _Boilerplate(_on_other_topics(embedder, own, latest))

    parts: defaultdict[int, list[str]] = defaultdict(list)  # in a chat, one answer often comes in several turns
    passed_over: Counter[str] = Counter()
    for exchange in own:
        text = substance(exchange.reply, boilerplate.is_canned)
        if boilerplate.is_informative(text):
            parts[exchange.message].append(text)
        else:
            passed_over[exchange.reply] += 1
    answers = Counter(_joined(turns) for turns in parts.values())
    ranked = _most_typical_first(embedder, answers, own) if answers else []
    shown = [*((text, answers[text]) for text in ranked), *passed_over.most_common()][:_SHOWN]
    return Suggestion(ranked[0] if ranked else None, [AgentReply(*reply) for reply in shown])


class _Boilerplate:
    """The words and the sentences that agents use whatever the topic, by document frequency."""

    def __init__(self, elsewhere: Sequence[Exchange]) -> None:
        self._words = _common((e.message, word) for e in elsewhere for word in _content_words(e.reply))
        self._sentences = _common((e.message, bare_form(s)) for e in elsewhere for s in _SENTENCE.findall(e.reply))

    def is_canned(self, sentence: str) -> bool:
        """A short one such as "Yes, we do." is used on every topic too, but belongs to the answer."""
        return bare_form(sentence) in self._sentences and len(_content_words(sentence)) > 1

    def is_informative(self, reply: str) -> bool:
        """Whether a reply states something in words that are specific to its topic. Asking back does not count."""
        statements = (sentence for sentence in _SENTENCE.findall(reply) if not sentence.endswith(("?", "？")))
        used = _content_words(" ".join(statements))
        return len(used - self._words) >= max(2, len(used) / 3)


def _common(uses: Iterable[tuple[int, str]]) -> set[str]:
    """Given pairs of a message and an item in its replies, return the items that many of the messages got."""
    distinct = set(uses)
    least = max(2, _COMMON * len({message for message, _ in distinct}))
    return {item for item, count in Counter(item for _, item in distinct).items() if count >= least}


def _content_words(text: str) -> set[str]:
    return {word for word in public_words(normalise(text)) if word.isdigit() or not is_filler(word)}


def _joined(turns: Sequence[str]) -> str:
    return " ".join(turn + "." if turn[-1].isalnum() and turn is not turns[-1] else turn for turn in turns[:3])


def _on_other_topics(embedder: "Embedder", own: Sequence[Exchange], candidates: Sequence[Exchange]) -> list[Exchange]:
    """Keep the exchanges whose message is less than half as similar to the topic as its own messages are.

    Not all messages on a topic are in its proposal, and the others get the same answer.
    """
    vectors = embedder.vectors([normalise(exchange.question) for exchange in [*own, *candidates]])
    similarities = vectors @ vectors[: len(own)].mean(axis=0)
    is_far = similarities[len(own) :] < similarities[: len(own)].mean() / 2
    members = {exchange.message for exchange in own}
    return [other for other, far in zip(candidates, is_far, strict=True) if far and other.message not in members]


def _most_typical_first(embedder: "Embedder", answers: Counter[str], own: Sequence[Exchange]) -> list[str]:
    """Rank by mean similarity to all the answers, which puts their medoid first, and to the questions.

    An answer with a customer's own details, such as an order number, comes after all that have none.
    """
    texts = list(answers)
    vectors = embedder.encode([normalise(text) for text in texts])
    questions = embedder.vectors([normalise(exchange.question) for exchange in own])
    typical = list(answers.values()) @ vectors / answers.total()
    scores = dict(zip(texts, vectors @ (typical + _RELEVANCE * questions.mean(axis=0)), strict=True))
    return sorted(
        texts, key=lambda text: (answers[text] == 1 and bool(_ABOUT_ONE_CUSTOMER.search(text)), -scores[text])
    )
