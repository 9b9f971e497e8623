"""Replying to messages, and recording clicks and thumbs on the replies."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from itertools import chain
from pathlib import Path
from time import time
from typing import Any

from faqcluster import limits
from faqcluster.concurrency import Batcher, LocalPool
from faqcluster.errors import InvalidInput, NotFound, TooLarge
from faqcluster.records import NO_FAQ_ID, UNSAID, Message, Tags, Unsaid
from faqcluster.results import Candidate, Explanation, Health, Nearby, Reply
from faqcluster.store import messages
from faqcluster.store.messages import MessageRow
from faqcluster.store.statements import chunks
from faqcluster.text.fingerprints import fingerprint
from faqcluster.text.normalising import storable
from faqcluster.vectors import Vectors
from faqcluster.workflows.embedding import packed
from faqcluster.workflows.serving.buffer import RoutedMessage, WriteBuffer
from faqcluster.workflows.serving.intake import IncomingMessage, Query, tags_json
from faqcluster.workflows.serving.snapshot import Snapshot
from faqcluster.workflows.workspace import Workspace

log = logging.getLogger("faqcluster")

_REMEMBERED_OFFERS = 1_000


def route_messages(
    snapshot: Snapshot, batch: Sequence[IncomingMessage], vectors: Vectors
) -> tuple[list[Reply], list[RoutedMessage]]:
    """The reply to each message, and what is stored of it. `vectors` has one row for each message."""
    queries = [message.query for message in batch]
    routes = snapshot.route(queries, vectors)
    replies, routed, now = snapshot.replies(queries, routes), [], time()
    for message, reply, ids, vector in zip(batch, replies, routes.faqs.tolist(), packed(vectors), strict=True):
        reply.message_id = message.id
        row = MessageRow(
            id=message.id,
            source=message.source,
            text=message.query.text,
            text_id=fingerprint(message.query.form),
            sender=message.sender,
            tags=tags_json(message.query.tags),
            sent_at=now if message.sent_at is None else message.sent_at,
            stored_at=now,
            handled=message.handled,
            outcome=reply.outcome,
            faq_id=ids[0] if reply.faq else None,
            confidence=reply.confidence,
            candidates=" ".join(str(id) for id in ids if id > 0),
            reason=reply.reason,
            feedback=None,
            chosen_id=None,
        )
        routed.append(RoutedMessage(row, snapshot.embedder.id, vector))
    return replies, routed


class Answering:
    """The methods of `FaqBot` that a chatbot calls."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._intake, self._refresher = workspace, workspace.intake, workspace.refresher
        self._buffer = WriteBuffer(workspace.quick_db, self._refresher.outage)
        self._offers: dict[str, MessageRow] = {}
        """The latest clarifications, so that a click is answered even while the database is down."""
        self._batcher = Batcher(self._answer, size=64)

    def warm_up(self) -> None:
        """Load all that a reply needs. From then on the bot answers even without its database."""
        self._intake.sender("anyone")
        self._preview([self._intake.query("Call +44 20 7946 0958 about card 4111 1111 1111 1111")])

    def ask(self, batch: Sequence[Message], *, store: bool = True) -> list[Reply]:
        if len(batch) > limits.BATCH_MESSAGES:
            raise TooLarge(f"A batch may have {limits.BATCH_MESSAGES:,} messages, and this has {len(batch):,}.")
        if store:
            return self._answer([self._intake.accept(message) for message in batch])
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
        return snapshot.replies(queries, snapshot.route(queries, snapshot.embedder.encode([q.form for q in queries])))

    def _answer(self, batch: Sequence[IncomingMessage]) -> list[Reply]:
        if not batch:
            return []
        snapshot = self._refresher.current()
        vectors = snapshot.embedder.encode([message.query.form for message in batch])
        replies, routed = route_messages(snapshot, batch, vectors)
        stored = self._buffer.send(routed, surely_new=not any(message.repeatable for message in batch))
        for reply, message in zip(replies, routed, strict=True):
            reply.stored = message.row["id"] in stored
            if reply.outcome == "clarify":
                self._remember(message.row)
        return replies

    def _remember(self, offer: MessageRow) -> None:
        self._offers[offer["id"]] = offer
        if len(self._offers) > 2 * _REMEMBERED_OFFERS:
            self._offers = dict(list(self._offers.items())[-_REMEMBERED_OFFERS:])

    def explain(self, text: str, tags: Tags | None = None) -> Explanation:
        query, snapshot = self._intake.query(text, tags), self._refresher.current()
        vectors = snapshot.embedder.encode([query.form])
        [reply] = snapshot.replies([query], snapshot.route([query], vectors))
        confidences = {candidate.faq: candidate.confidence for candidate in reply.candidates}
        nearest = []
        for near in snapshot.matcher.explain(query.form, vectors[0], query.tags, snapshot.embedder.encode):
            faq = snapshot.faqs[near.faq]
            nearest.append(Nearby(faq.key, faq.question, confidences.get(faq.key, 0), near.wording, near.similarity))
        return Explanation(reply, query.form, nearest, _why(reply, snapshot.max_wrong))

    def feedback(self, id: str, helpful: bool | None, chose: str | Unsaid | None, sender: str | None) -> None:
        if (helpful is None) == (chose is UNSAID):
            raise InvalidInput("Give either helpful (true or false), or chose (a key, or none for 'none of these').")
        row = self._find(id, sender)
        if isinstance(chose, Unsaid):
            self._buffer.send_feedback(id, "helpful" if helpful else "unhelpful", None)
        elif chose is None:
            self._buffer.send_feedback(id, "none", NO_FAQ_ID)
        else:
            served = self._refresher.current().faqs
            offered = {served[each].key: each for each in map(int, row["candidates"].split()) if each in served}
            if chose not in offered:
                raise InvalidInput(f"'{chose}' was not among the candidates for this message.")
            self._buffer.send_feedback(id, "chose", offered[chose])

    def choose(self, id: str, position: int | None, sender: str | None) -> Reply:
        row = self._find(id, sender)
        offered = [int(faq_id) for faq_id in row["candidates"].split()]
        is_own = row["sender"] == self._intake.sender(sender)
        if not is_own or row["outcome"] != "clarify" or position not in (None, *range(len(offered))):
            raise NotFound("That choice was not offered to this sender.")
        chosen_id, stored = NO_FAQ_ID if position is None else offered[position], False
        try:
            stored = self._buffer.send_feedback(id, "none" if position is None else "chose", chosen_id)
        except NotFound as error:
            log.warning("The choice made on message %s is not recorded. %s", id, error)
        if faq := self._refresher.current().faqs.get(chosen_id):
            return Reply(
                "answer", faq.key, faq.answer, 1.0, [Candidate(faq.key, faq.question, 1.0)], "chosen", id, stored
            )
        reason = "none of these" if position is None else "the chosen FAQ was removed"
        return Reply("handoff", None, None, 0.0, [], reason, id, stored)

    def _find(self, id: str, sender: str | None) -> MessageRow:
        row = self._offers.get(id) or self._buffer.find(id)
        if not row:
            with self._workspace.quick_db.reading() as connection:
                row = messages.find(connection, storable(str(id)))
        if not row or (sender is not None and row["sender"] != self._intake.sender(sender)):
            raise NotFound("There is no such message. Use the message_id of a reply that was stored.")
        return row

    def health(self) -> Health:
        self._refresher.current()
        degraded = self._refresher.outage.active or len(self._buffer)
        return Health("degraded" if degraded else "ok", len(self._buffer), self._buffer.dropped)

    def close(self) -> None:
        self._batcher.wait()
        self._buffer.close()


def _why(reply: Reply, max_wrong: float) -> str:
    verdict = {"answer": "Answered", "clarify": "Asked back", "handoff": "Handed over"}[reply.outcome]
    if not reply.candidates:
        return f"{verdict}: {reply.reason}."
    budget = f"the budget of {max_wrong * 100:g}% wrong answers"
    fits = f"That fits {budget}." if reply.outcome == "answer" else f"It is not answered within {budget}."
    return f"{verdict}: {reply.reason}. The chance that the nearest FAQ is right is {reply.confidence:.0%}. {fits}"
