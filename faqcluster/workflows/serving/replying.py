"""The reply to a message on its own: the matcher's, unless it is small talk, asks for a person or has two questions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from faqcluster.records import SMALL_TALK_PREFIX, Tags
from faqcluster.results import Candidate, FollowUp, FurtherAnswer, Reply
from faqcluster.text.dialogue_acts import Act, after_rejection, dialogue_act, whole_act
from faqcluster.text.normalising import normalise
from faqcluster.text.splitting import separate_questions
from faqcluster.vectors import Vectors
from faqcluster.workflows.serving.intake import Query, comparable
from faqcluster.workflows.serving.phrasebook import SMALL_TALK
from faqcluster.workflows.serving.snapshot import Snapshot

SMALL_TALK_REASON = "small talk"

_SMALL_TALK_FOR = {
    Act.GREETING: "greeting",
    Act.HOW_ARE_YOU: "greeting",
    Act.THANKS: "thanks",
    Act.GOODBYE: "goodbye",
    Act.HELP: "help",
    Act.ARE_YOU_A_BOT: "bot",
    Act.OK: "ok",
    Act.YES: "ok",
    Act.NO: "ok",
    Act.NO_THANKS: "ok",
}
_LIKELY = 0.5
"""An FAQ that is more likely right than not is offered, even for a message that looks like small talk."""
_WORTH_OFFERING = 0.25
"""The least chance at which an FAQ is offered beside the answer to another question."""


class Response(NamedTuple):
    reply: Reply
    act: Act | None
    """What the message did, if it was no question for the FAQs."""


def respond(snapshot: Snapshot, queries: Sequence[Query], vectors: Vectors) -> list[Response]:
    """Reply to each query without regard to any conversation. `vectors` has the shape (n_queries, n_dimensions)."""
    matched = snapshot.replies(queries, snapshot.route(queries, vectors))
    acts = [Act.TRIGGER if snapshot.phrases.hands_over(query.form) else dialogue_act(query.form) for query in queries]
    parts = [[] if act else _parts(query, reply) for query, reply, act in zip(queries, matched, acts, strict=True)]
    replies_to_parts = iter(_match(snapshot, [part for some in parts for part in some]))
    responses = []
    for query, vector, reply, act, some in zip(queries, vectors, matched, acts, parts, strict=True):
        if act:
            reply, act = _reply_to_act(snapshot, query, vector, reply, act)
        elif some:
            reply = _joined(reply, list(islice(replies_to_parts, len(some))))
        responses.append(Response(completed(snapshot, reply, query.tags, act), act))
    return responses


def answer(chosen: Candidate, snapshot: Snapshot, reason: str, others: Iterable[Candidate] = ()) -> Reply:
    faq = snapshot.faqs[snapshot.ids[chosen.faq]]
    candidates = [chosen, *(other for other in others if other.faq != chosen.faq)][:3]
    return Reply("answer", faq.key, faq.answer, chosen.confidence, candidates, reason)


def hand_over(reason: str, nearest: Sequence[Candidate] = ()) -> Reply:
    return Reply("handoff", None, None, nearest[0].confidence if nearest else 0.0, list(nearest), reason)


def small_talk(snapshot: Snapshot, name: str, tags: Tags, nearest: Sequence[Candidate] = ()) -> Reply | None:
    """Return the reply to this kind of small talk, or None if the owner has turned it off."""
    if not (text := snapshot.phrases.say(name, tags)):
        return None
    key, question = SMALL_TALK_PREFIX + name, SMALL_TALK[name].meaning
    return Reply("answer", key, text, 1.0, list(nearest), SMALL_TALK_REASON, question=question)


def completed(snapshot: Snapshot, reply: Reply, tags: Tags, act: Act | None = None) -> Reply:
    """Add what follows from the outcome: the bot's own words, or the FAQ's question and follow-ups."""
    say = snapshot.phrases.say
    if reply.outcome == "handoff":
        reply.phrase = say("person" if act is Act.PERSON else "handoff", tags)
    elif reply.outcome == "clarify":
        reply.phrase = say("clarify_one" if len(reply.candidates) == 1 else "clarify", tags)
        reply.none_of_these = say("none_of_these", tags)
    elif reply.question is None:
        given = [snapshot.ids[key] for key in (reply.faq, *(further.faq for further in reply.more)) if key]
        unsure = [snapshot.ids[follow_up.faq] for follow_up in reply.follow_ups]
        leads_to = dict.fromkeys([*unsure, *(id for each in given for id in snapshot.faqs[each].follow_ups)])
        offered = [snapshot.faqs[id] for id in leads_to if id not in given and serves(snapshot, id, tags)]
        reply.question = snapshot.faqs[given[0]].question
        reply.follow_ups = [FollowUp(faq.key, faq.question) for faq in offered]
    return reply


def serves(snapshot: Snapshot, id: int, tags: Tags) -> bool:
    return id in snapshot.faqs and comparable(snapshot.faqs[id].tags).items() <= tags.items()


def _match(snapshot: Snapshot, queries: Sequence[Query]) -> list[Reply]:
    if not queries:
        return []
    return snapshot.replies(queries, snapshot.route(queries, snapshot.embedder.encode([q.form for q in queries])))


def is_exact(reply: Reply) -> bool:
    """Whether the matcher's reply is to a text that is word for word a wording or a labelled message."""
    return reply.outcome == "answer" and reply.confidence == 1


def _parts(query: Query, reply: Reply) -> list[Query]:
    """Return the parts to match beside the whole text: its separate questions, or what follows a rejection."""
    if is_exact(reply):
        return []
    rest = after_rejection(query.form)
    by_lines = normalise("; ".join(query.text.splitlines())) if "\n" in query.text and query.form else query.form
    return [replace(query, form=form) for form in separate_questions(rest or by_lines) or filter(None, [rest])]


def _joined(whole: Reply, parts: list[Reply]) -> Reply:
    """Answer each question that can be answered, and offer the nearest FAQ for each that is in doubt."""
    if len(parts) == 1:
        return parts[0]
    answered = {part.faq: part for part in reversed(parts) if part.faq}
    unsure = [part.candidates[0] for part in parts if part.outcome == "clarify" and part.confidence >= _WORTH_OFFERING]
    topics = {*answered, *(candidate.faq for candidate in unsure)}
    # One question in two sentences is best read whole, and so is a text that only makes sense whole.
    if not answered or len(topics) < 2 or (whole.faq and whole.faq not in topics):
        return whole
    first, *rest = reversed(answered.values())
    first.reason = "several questions"
    first.more = [FurtherAnswer(part.candidates[0].faq, part.candidates[0].question, part.answer) for part in rest]
    first.follow_ups = [FollowUp(candidate.faq, candidate.question) for candidate in unsure]
    return first


def _reply_to_act(snapshot: Snapshot, query: Query, vector: Vectors, matched: Reply, act: Act) -> Response:
    """The owner's own FAQ wins over the bot's reply to small talk, or to a request for a person."""
    if act is Act.TRIGGER:
        return Response(hand_over("has a phrase that always hands over", matched.candidates), act)
    # In "can I talk to someone about my refund?", the matcher sees only the refund.
    if is_exact(matched) or (matched.faq and (act is not Act.PERSON or whole_act(query.form))):
        return Response(matched, None)
    if act is not Act.PERSON and act not in _SMALL_TALK_FOR:
        return Response(matched, act)
    id = _own_faq(snapshot, query, vector, act)
    is_likely = matched.outcome == "clarify" and matched.confidence >= _LIKELY
    # An FAQ that is small talk itself is given for its own kind, and is not offered for another.
    if is_likely and act is not Act.PERSON and snapshot.ids[matched.candidates[0].faq] not in {id, *snapshot.acts}:
        return Response(matched, None)
    if id:
        chosen = Candidate(snapshot.faqs[id].key, snapshot.faqs[id].question, 1.0)
        others = [replace(other, confidence=0.0) for other in matched.candidates]
        return Response(answer(chosen, snapshot, "the FAQ for messages of this kind", others), None)
    if act is Act.PERSON:
        return Response(hand_over("asked for a person", matched.candidates), act)
    return Response(small_talk(snapshot, _SMALL_TALK_FOR[act], query.tags, matched.candidates) or matched, act)


def _own_faq(snapshot: Snapshot, query: Query, vector: Vectors, act: Act) -> int | None:
    """Find the owner's FAQ for an act: a near one whose closest wording is that act, or any whose question is."""
    nearest = snapshot.matcher.explain(query.form, vector, query.tags, snapshot.embedder.encode)
    ids = [near.faq for near in nearest if whole_act(near.wording) is act]
    ids += [id for id, its_act in snapshot.acts.items() if its_act is act]
    return next((id for id in ids if serves(snapshot, id, query.tags)), None)
