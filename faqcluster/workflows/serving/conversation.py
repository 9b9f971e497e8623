"""How earlier replies bear on a message: typed choices, clicks, rejections and follow-ups.

Nothing here reads or writes the database. Callers pass the earlier turns in, and store each step or keep it in memory.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import time
from typing import NamedTuple

from faqcluster.errors import NotFound
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.results import Candidate, Reply
from faqcluster.store.faqs import FaqRow
from faqcluster.text.dialogue_acts import Act, after_rejection, typed_position, whole_act
from faqcluster.text.normalising import bare, bare_form, normalise
from faqcluster.workflows.serving.replying import (
    SMALL_TALK_REASON,
    Response,
    answer,
    completed,
    hand_over,
    serves,
    small_talk,
)
from faqcluster.workflows.serving.snapshot import Snapshot

_PLAUSIBLE = 0.1
"""The least chance, given that the answer is wrong, at which another FAQ is offered in its place."""

Ranked = list[tuple[int, float]]
"""FAQ ids, each with its chance of being right."""


@dataclass
class Turn:
    """As much of a reply as later messages can refer to. It holds no text."""

    id: str
    """The reply's `message_id`."""
    at: float = field(default_factory=time)
    about: str | None = None
    """The id of the question that clicks and thumbs on this reply are recorded on. A follow-up has none."""
    answered: int = NO_FAQ_ID
    choices: list[int] = field(default_factory=list)
    """The FAQs on offer: a clarification's candidates, or an answer's follow-ups."""
    others: Ranked = field(default_factory=list)
    """The question's plausible FAQs, other than the one that was answered."""
    rejected: int = NO_FAQ_ID
    """An FAQ whose answer the sender turned down."""
    thumbed_down: bool = False
    """The sender gave this turn's own answer a thumbs-down."""
    aside: bool = False
    """Small talk, which leaves the turn before it open."""
    unsaid: bool = False
    """The host bot said something of its own instead, so no typed message refers to this reply."""

    @property
    def asks_back(self) -> bool:
        return bool(self.choices) and not self.answered

    @property
    def candidates(self) -> list[int]:
        """The choices of a clarification. An answer's follow-ups are none."""
        return self.choices if self.asks_back else []


class Feedback(NamedTuple):
    message_id: str
    kind: str
    chosen_id: int | None


@dataclass(slots=True)
class Step:
    reply: Reply
    turn: Turn
    act: Act | None = None
    """What the message did, if it was no question for the FAQs."""
    feedback: Feedback | None = None
    """What it said of an earlier reply."""


class Conversation:
    """One sender's conversation at one moment. `turns` are the recent ones, oldest first."""

    def __init__(self, snapshot: Snapshot, tags: Tags, turns: Sequence[Turn] = ()) -> None:
        self._snapshot, self._tags, self._turns = snapshot, tags, turns
        rejected = {turn.rejected for turn in turns} | {turn.answered for turn in turns if turn.thumbed_down}
        self._rejected = set(map(snapshot.successor, rejected)) - {NO_FAQ_ID}

    def hear(self, id: str, form: str, alone: Response) -> Step:
        """The step for a message. `form` is its normalised text, and `alone` the response to it without context."""
        last = next((turn for turn in reversed(self._turns) if turn.unsaid or not turn.aside), None)
        last = last if last and not last.unsaid else None
        step = self._react(last, form) if last else None
        if step and (alone.act is not Act.TRIGGER or step.reply.faq):  # A choice's own text may have such a phrase.
            step.turn.id = id
            return step
        if not (last and last.answered and after_rejection(form) is not None):
            return self._new_question(id, alone)
        rejection = self.reject(last)
        step = self._new_question(id, alone)
        step.turn.rejected, step.feedback = last.answered, rejection.feedback
        return step

    def choose(self, turn: Turn, position: int | None) -> Step:
        """A click on one of the turn's choices, counted from 0, or on "none of these"."""
        was_offered = turn.asks_back if position is None else position in range(len(turn.choices))
        if not was_offered:
            raise NotFound("That choice was not offered to this sender.")
        faq_id = NO_FAQ_ID if position is None else turn.choices[position]
        about = turn.about if turn.asks_back else None
        if faq := self._served(faq_id):
            reply = answer(Candidate(faq.key, faq.question, 1.0), self._snapshot, "chosen")
        else:
            reply = hand_over("the chosen FAQ was removed" if faq_id else "none of these")
        step = self._step(turn.id, about, reply, Act.CHOICE)
        if about:
            step.turn.others = [other for other in turn.others if other[0] != faq_id]
            step.feedback = Feedback(about, "chose" if faq_id else "none", faq_id)
        return step

    def reject(self, turn: Turn) -> Step:
        """A thumbs-down on the turn's answer, and the offer of the other candidates."""
        if not turn.answered:
            raise NotFound("That reply gave this sender no answer to reject.")
        self._rejected.add(self._snapshot.successor(turn.answered))
        step = self._step(turn.id, turn.about, self._offer(turn.others, "the answer was rejected"), Act.REJECTION)
        step.turn.rejected = turn.answered
        step.feedback = Feedback(turn.about, "unhelpful", None) if turn.about else None
        return step

    def _react(self, last: Turn, form: str) -> Step | None:
        """The step for a message that is a reaction to the last turn."""
        button, act, count = self._snapshot.button, whole_act(form), len(last.choices)
        if act in (Act.YES, Act.NO, Act.OK) and last is not self._turns[-1]:
            return None  # It answers the small talk since.
        titles = [button(id, last.candidates) if self._served(id) else "" for id in last.choices]
        position = typed_position(form, [normalise(title) for title in titles]) if count else None
        if form and position in range(count):
            return self.choose(last, position)
        if (act is Act.YES and (last.asks_back or count == 1)) or (act is Act.OK and last.asks_back and count == 1):
            return self.choose(last, 0)
        if last.asks_back:
            says_none = bare(form) == bare_form(self._snapshot.phrases.say("none_of_these", self._tags))
            if says_none or position == count or act in (Act.NO, Act.NONE_OF_THESE, Act.REJECTION):
                return self.choose(last, None)
            if act is Act.CHOICE:
                return self._step(last.id, last.about, self._offer(last.others, "there is no such choice"), act)
        elif last.answered and (act is Act.REJECTION or (act is Act.NO and not self._invites_a_no(last))):
            return self.reject(last)
        elif count and act is Act.NONE_OF_THESE and (reply := small_talk(self._snapshot, "ok", self._tags)):
            return self._step(last.id, None, reply, act)
        return None

    def _served(self, id: int) -> FaqRow | None:
        """The FAQ that answers now for one that an earlier reply named, if any does for a message with these tags."""
        id = self._snapshot.successor(id)
        return self._snapshot.faqs[id] if serves(self._snapshot, id, self._tags) else None

    def _invites_a_no(self, turn: Turn) -> bool:
        faq = self._served(turn.answered)
        return bool(turn.choices or (faq and (faq.answer or "").rstrip().endswith(("?", "？"))))

    def _new_question(self, id: str, alone: Response) -> Step:
        reply, act = alone
        if self._rejected and not act and reply.outcome != "handoff":
            reply = self._without_rejected(reply)
        return self._step(id, id, reply, act)

    def _without_rejected(self, reply: Reply) -> Reply:
        ids = self._snapshot.ids
        more = [further for further in reply.more if ids[further.faq] not in self._rejected]
        if reply.faq and ids[reply.faq] not in self._rejected:
            return replace(reply, more=more)
        if more:
            chosen = Candidate(more[0].faq, more[0].question, reply.confidence)
            return replace(answer(chosen, self._snapshot, reply.reason), more=more[1:])
        if self._rejected.isdisjoint(ids[candidate.faq] for candidate in reply.candidates):
            return reply
        return self._offer(self._others(reply), "the sender has rejected the nearest answer")

    def _offer(self, ranked: Ranked, reason: str) -> Reply:
        """Ask back with those FAQs that are still served and were not rejected. With none left, hand over."""
        faqs, button = self._snapshot.faqs, self._snapshot.button
        left: dict[int, float] = {}
        for id, chance in ranked:
            if (faq := self._served(id)) and faq.id not in self._rejected:
                left.setdefault(faq.id, chance)
        offered = [Candidate(faqs[id].key, button(id, list(left)), chance) for id, chance in left.items()]
        return Reply("clarify", None, None, offered[0].confidence, offered, reason) if left else hand_over(reason)

    def _others(self, reply: Reply) -> Ranked:
        ranked = [(self._snapshot.ids[candidate.faq], candidate.confidence) for candidate in reply.candidates]
        if reply.outcome == "clarify":
            return ranked
        return [(id, chance) for id, chance in ranked[1:] if chance > _PLAUSIBLE * (1 - reply.confidence)]

    def _step(self, id: str, about: str | None, reply: Reply, act: Act | None) -> Step:
        reply, ids = completed(self._snapshot, reply, self._tags, act), self._snapshot.ids
        turn = Turn(id, about=about)
        if reply.outcome == "clarify":
            turn.others = self._others(reply)
            turn.choices = [faq_id for faq_id, _ in turn.others]
        elif reply.reason == SMALL_TALK_REASON:
            turn.aside = True
        elif reply.faq:
            turn.answered, turn.others = ids[reply.faq], self._others(reply)
            turn.choices = [ids[follow_up.faq] for follow_up in reply.follow_ups]
        return Step(reply, turn, act)
