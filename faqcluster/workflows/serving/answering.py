"""Replying to messages, and recording the clicks, thumbs and agents' replies that follow."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import chain, takewhile
from pathlib import Path
from time import time
from typing import Any, NamedTuple

import numpy as np

from faqcluster import limits
from faqcluster.concurrency import Batcher, LocalPool, usable_cores
from faqcluster.errors import InvalidInput, NotFound, TooLarge
from faqcluster.records import NO_FAQ_ID, UNSAID, Message, Tags, Unsaid
from faqcluster.results import Health, Reply
from faqcluster.store import agent_replies, messages
from faqcluster.store.messages import MessageRow
from faqcluster.store.statements import chunks
from faqcluster.text.dialogue_acts import Act, whole_act
from faqcluster.text.fingerprints import fingerprint
from faqcluster.text.normalising import normalise
from faqcluster.vectors import Vectors
from faqcluster.workflows.embedding import Embedder, packed
from faqcluster.workflows.serving.buffer import RoutedMessage, WriteBuffer
from faqcluster.workflows.serving.conversation import Conversation, Feedback, Step, Turn
from faqcluster.workflows.serving.history import LIFETIME, Exchange, History, message_of
from faqcluster.workflows.serving.intake import IncomingMessage, Query, tags_json
from faqcluster.workflows.serving.replying import SMALL_TALK_REASON, Response, respond
from faqcluster.workflows.serving.snapshot import Snapshot
from faqcluster.workflows.workspace import Workspace

log = logging.getLogger("faqcluster")

_NO_SUCH_MESSAGE = "There is no such message. Use the message_id of a reply that was stored."


def route_messages(snapshot: Snapshot, batch: Sequence[IncomingMessage], vectors: Vectors) -> list[RoutedMessage]:
    """What is stored of messages that are part of no conversation. `vectors` has one row for each."""
    responses, now = respond(snapshot, [message.query for message in batch], vectors), time()
    return [
        RoutedMessage(_row(snapshot, message, response, now), snapshot.embedder.id, vector)
        for message, response, vector in zip(batch, responses, packed(vectors), strict=True)
    ]


def _row(snapshot: Snapshot, message: IncomingMessage, response: Response, now: float) -> MessageRow:
    reply, act = response
    is_small_talk = reply.reason == SMALL_TALK_REASON
    return MessageRow(
        id=message.id,
        source=message.source,
        text=message.query.text,
        text_id=fingerprint(message.query.form),
        sender=message.sender,
        tags=tags_json(message.query.tags),
        sent_at=now if message.sent_at is None else message.sent_at,
        stored_at=now,
        handled=message.handled or bool(act),
        act=None if message.handled or not act else reply.faq if is_small_talk else act.value,
        outcome=reply.outcome,
        faq_id=snapshot.ids[reply.faq] if reply.faq and not is_small_talk else None,
        confidence=reply.confidence,
        candidates=" ".join(str(snapshot.ids[candidate.faq]) for candidate in reply.candidates),
        reason=reply.reason,
        feedback=None,
        chosen_id=None,
        turns=None,
    )


class _Encoded(NamedTuple):
    message: IncomingMessage
    embedder: Embedder
    vector: Vectors


class Answering:
    """The methods of `FaqBot` that a chatbot calls."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._intake, self._refresher = workspace, workspace.intake, workspace.refresher
        self._buffer = WriteBuffer(workspace.quick_db, self._refresher.outage)
        self._history = History(workspace.quick_db, self._refresher.outage, self._buffer)
        # One batch is encoded while the last is routed and stored. Large ones would take turns instead.
        self._batcher: Batcher[IncomingMessage, Reply] = Batcher(
            self._encode, size=4 * usable_cores(), then=Batcher(self._answer, size=64)
        )

    def warm_up(self) -> None:
        """Load all that a reply needs. From then on the bot answers even without its database."""
        self._intake.sender("anyone")
        self._refresher.fresh()
        self._preview([self._intake.query("Call +44 20 7946 0958 about card 4111 1111 1111 1111")])

    def ask(self, batch: Sequence[Message], *, store: bool = True) -> list[Reply]:
        if len(batch) > limits.BATCH_MESSAGES:
            raise TooLarge(f"A batch may have {limits.BATCH_MESSAGES:,} messages, and this has {len(batch):,}.")
        if store:
            return self._answer(self._encode([self._intake.accept(message) for message in batch]))
        return self._preview([self._intake.query(message.text, message.tags) for message in batch])

    def submit(self, message: Message) -> Future[Reply]:
        return self._batcher.submit(self._intake.accept(message))

    def ask_file(self, path: Path, tags: Tags, reading: Mapping[str, Any]) -> Iterator[tuple[str, Reply]]:
        from faqcluster.formats.messages import read_questions

        def reply_to(batch: Sequence[Message]) -> Iterator[tuple[str, Reply]]:
            replies = self._preview([self._intake.query(message.text, {**tags, **message.tags}) for message in batch])
            return zip((message.text for message in batch), replies, strict=True)

        batches = chunks(read_questions(path, **reading), limits.BATCH_MESSAGES)
        return chain.from_iterable(LocalPool().map(reply_to, zip(batches)))

    def _preview(self, queries: Sequence[Query]) -> list[Reply]:
        snapshot = self._refresher.current()
        vectors = snapshot.embedder.encode([query.form for query in queries])
        return [response.reply for response in respond(snapshot, queries, vectors)]

    def _encode(self, batch: Sequence[IncomingMessage]) -> list[_Encoded]:
        embedder = self._refresher.current().embedder
        vectors = embedder.encode([message.query.form for message in batch])
        return [_Encoded(message, embedder, vector) for message, vector in zip(batch, vectors, strict=True)]

    def _answer(self, encoded: Sequence[_Encoded]) -> list[Reply]:
        if not encoded:
            return []
        snapshot, batch = self._refresher.current(), [each.message for each in encoded]
        if any(each.embedder.id != snapshot.embedder.id for each in encoded):  # The encoder was changed just now.
            return self._answer(self._encode(batch))
        queries, vectors = [message.query for message in batch], np.array([each.vector for each in encoded])
        responses = respond(snapshot, queries, vectors)
        recent = self._history.recent({message.sender for message in batch if message.sender is not None})
        steps, routed = [], []
        for message, alone, vector in zip(batch, responses, packed(vectors), strict=True):
            turns = [] if message.sender is None else recent[message.sender]
            steps.append(step := _hear(snapshot, message, alone, turns))
            turns.append(step.turn)
            row = _row(snapshot, message, Response(step.reply, step.act), step.turn.at)
            row["turns"] = self._history.begin(row, step.turn)
            routed.append(RoutedMessage(row, snapshot.embedder.id, vector))
        stored = self._buffer.send(routed, surely_new=not any(message.repeatable for message in batch))
        for message, step in zip(batch, steps, strict=True):
            step.reply.message_id, step.reply.stored = message.id, message.id in stored
            if step.feedback:
                self._record(step.feedback)
        return [step.reply for step in steps]

    def feedback(self, id: str, helpful: bool | None, chose: str | Unsaid | None, sender: str | None) -> None:
        if (helpful is None) == (chose is UNSAID):
            raise InvalidInput("Give either helpful (true or false), or chose (a key, or none for 'none of these').")
        exchange, turns = self._find(id, sender)
        if isinstance(chose, Unsaid):
            turn, kind, chosen_id = turns[-1], "helpful" if helpful else "unhelpful", None
            turn.thumbed_down = not helpful
        else:
            snapshot = self._refresher.current()
            turn = turns[0]
            kind = "none" if chose is None else "chose"
            offered = [*exchange.candidates, *turn.candidates]
            known = (snapshot.merged.get(id) or snapshot.faqs.get(id) for id in offered)
            chosen_id = NO_FAQ_ID if chose is None else next((f.id for f in known if f and f.key == chose), None)
            if chosen_id is None:
                raise InvalidInput(f"'{chose}' was not among the candidates for this message.")
            others = [other for other in turn.others if other[0] != chosen_id]
            exchange.add(Turn(turn.id, about=turn.about, answered=chosen_id, others=others), turn)
        if turn.about:
            self._buffer.send_feedback(turn.about, kind, chosen_id)
        if exchange.sender is not None:
            self._history.save(exchange)

    def choose(self, id: str, position: int | None, sender: str | None) -> Reply:
        exchange, turns = self._find(id, sender)
        return self._take(self._resume(exchange, sender).choose(turns[0], position), exchange, turns[0])

    def reject(self, id: str, sender: str | None) -> Reply:
        exchange, turns = self._find(id, sender)
        return self._take(self._resume(exchange, sender).reject(turns[-1]), exchange, turns[-1])

    def agent_reply(self, id: str, text: str) -> None:
        """Store an agent's reply with the question that it answers. The same reply to one question is stored once.

        A hand-over often follows a message that asks nothing, such as "none of these" or "a person, please". The agent
        then answers the question before it.
        """
        if not (reply := self._intake.agent_reply(text)):
            raise InvalidInput("The reply is blank. Send what the agent wrote.")
        with self._workspace.quick_db.writing(catalog=False, messages=True) as connection:
            if not (row := messages.find(connection, message_of(id))):
                raise NotFound(_NO_SUCH_MESSAGE)
            asks_nothing = row["act"] == Act.CHOICE or whole_act(normalise(row["text"]))
            earlier = messages.question_before(connection, row, LIFETIME) if asks_nothing else None
            agent_replies.add(connection, [(earlier or row["id"], reply)])

    def _find(self, id: str, sender: str | None) -> tuple[Exchange, list[Turn]]:
        """The turns with this id. The first made the offer, and any later ones answered clicks on it."""
        exchange = self._history.find(message_of(id))
        turns = [turn for turn in exchange.turns if turn.id == id] if exchange else []
        if not exchange or not turns or (sender is not None and exchange.sender != self._intake.sender(sender)):
            raise NotFound(_NO_SUCH_MESSAGE)
        return exchange, turns

    def _resume(self, exchange: Exchange, sender: str | None) -> Conversation:
        if exchange.sender != self._intake.sender(sender):
            raise NotFound("That choice was not offered to this sender.")
        return Conversation(self._refresher.current(), exchange.tags)

    def _take(self, step: Step, exchange: Exchange, clicked: Turn) -> Reply:
        """Store the step that a click led to."""
        exchange.add(step.turn, clicked)
        is_recorded = not step.feedback or self._record(step.feedback)
        step.reply.message_id, step.reply.stored = step.turn.id, self._history.save(exchange) and is_recorded
        return step.reply

    def _record(self, feedback: Feedback) -> bool:
        try:
            return self._buffer.send_feedback(*feedback)
        except NotFound as error:
            log.warning("The feedback on message %s is not recorded. %s", feedback.message_id, error)
            return False

    def health(self) -> Health:
        self._refresher.current()
        degraded = self._refresher.outage.active or len(self._buffer)
        return Health("degraded" if degraded else "ok", len(self._buffer), self._buffer.dropped)

    def close(self) -> None:
        self._batcher.wait()
        self._buffer.close()


def _hear(snapshot: Snapshot, message: IncomingMessage, alone: Response, turns: list[Turn]) -> Step:
    # A message that is delivered again meets the conversation as it was the first time.
    earlier = list(takewhile(lambda turn: turn.id != message.id, turns))
    # What the host bot handled, such as a "yes" to its own question, says nothing of our earlier replies.
    conversation = Conversation(snapshot, message.query.tags, [] if message.handled else earlier)
    step = conversation.hear(message.id, message.query.form, alone)
    step.turn.unsaid = message.handled
    return step
