"""Messages with their replies and feedback, and the daily totals that follow them."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import Any, NamedTuple, TypedDict

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import InvalidInput
from faqcluster.records import NO_FAQ_ID, SMALL_TALK_PREFIX, Tags
from faqcluster.store.statements import chunks, insert, present
from faqcluster.store.tables import faqs, messages, totals
from faqcluster.text.fingerprints import fingerprint

OUTCOMES = ("answer", "clarify", "handoff")
UNANSWERED = "unanswered"
FEEDBACK = ("helpful", "unhelpful", "chose", "none")
COMPLAINTS = ("unhelpful", "none", "chose")
"""Feedback that shows a gap. Having to choose is one: the FAQ lacks that wording."""
CALLS_FOR_A_PERSON = ("person", "trigger")
_DAY = 86_400


class MessageRow(TypedDict):
    """A row of the table, in the database's own types."""

    id: str
    source: str
    text: str
    text_id: int
    sender: int | None
    tags: str
    sent_at: float
    stored_at: float
    handled: bool
    act: str | None
    outcome: str
    faq_id: int | None
    confidence: float
    candidates: str
    reason: str
    feedback: str | None
    chosen_id: int | None
    turns: str | None


@dataclass(slots=True)
class StoredMessage:
    id: str
    text: str
    outcome: str
    faq: str | None
    confidence: float
    reason: str
    feedback: str | None
    sender: str | None
    """A keyed hash, never the sender's own id."""
    tags: dict[str, str]
    time: datetime
    handled: bool
    """It was no question for the FAQs: the host bot handled it, or it has an `act`."""
    act: str | None
    """What it did instead of asking, such as choice, rejection, person or smalltalk/greeting."""


@dataclass(frozen=True, slots=True)
class Filter:
    """Which messages to list. A condition that is None or empty lets all through."""

    search: str | None = None
    outcome: str | None = None
    """An outcome, or "unanswered" for the questions that were asked back about or handed over."""
    faq: str | None = None
    feedback: str | None = None
    since: datetime | None = None
    before: datetime | None = None
    sender: int | None = None
    """The sender's hash."""
    only_questions: bool = False
    """Leave out the messages that the daily totals count as handled."""
    tags: Tags | None = None
    """Only the messages that have each of these tags."""

    def __post_init__(self) -> None:
        outcomes = (*OUTCOMES, UNANSWERED)
        for name, value, known in ("outcome", self.outcome, outcomes), ("feedback", self.feedback, FEEDBACK):
            if value and value not in known:
                raise InvalidInput(f"There is no {name} '{value}'. Choose one of: {', '.join(known)}.")


class Question(NamedTuple):
    """As much of a message as finding topics needs."""

    text_id: int
    text: str
    tags: str
    person: int
    sent_at: float
    feedback: str | None
    source: str


_RAW_COLUMNS = [sa.type_coerce(c, sa.Double).label(c.name) if c.name.endswith("_at") else c for c in messages.c]


def known_ids(connection: Connection, ids: Iterable[str]) -> set[str]:
    return present(connection, messages.c.id, ids)


def add(connection: Connection, rows: Sequence[MessageRow], *, surely_new: bool = False) -> int:
    """Store the rows that are not there yet, and return how many those were."""
    if not surely_new:
        known = known_ids(connection, (row["id"] for row in rows))
        rows = list({row["id"]: row for row in rows if row["id"] not in known}.values())
    insert(connection, messages, rows)
    tally = Counter(_total(row, counted_as(row)) for row in rows)
    tally.update(_total(row, row["feedback"]) for row in rows if row["feedback"])
    _count(connection, tally)
    return len(rows)


def counted_as(row: MessageRow) -> str:
    """Its outcome, or "handled". A message that calls for a person counts as the hand-over that it is."""
    return "handled" if row["handled"] and row["act"] not in CALLS_FOR_A_PERSON else row["outcome"]


def latest_turns(
    connection: Connection, senders: Collection[int], limit: int
) -> list[tuple[int, str, float, str | None]]:
    """Sender, id, time and turns of each sender's last messages. Replies wait for this, so it is plain SQL."""
    latest = (
        f"SELECT sender, id, stored_at, turns FROM {messages.name} WHERE sender = %s ORDER BY number DESC LIMIT {limit}"
    )
    if isinstance(driver := connection.connection.driver_connection, sqlite3.Connection):
        return [row for sender in senders for row in driver.execute(latest % "?", [sender])]
    each = f"SELECT m.* FROM unnest(%(senders)s::bigint[]) AS s(hash), LATERAL ({latest % 's.hash'}) AS m"
    return list(connection.exec_driver_sql(each, {"senders": list(senders)}))


def question_before(connection: Connection, row: MessageRow, within: float) -> str | None:
    """Return the id of the last question that this message's sender asked in the `within` seconds before it."""
    if row["sender"] is None:
        return None
    c = messages.c
    own = sa.select(c.number).where(c.id == row["id"]).correlate(None).scalar_subquery()
    query = sa.select(c.id, c.stored_at).where(c.sender == row["sender"], c.number < own, ~c.handled)
    found = connection.execute(query.order_by(c.number.desc()).limit(1)).first()
    return found.id if found and found.stored_at.timestamp() >= row["stored_at"] - within else None


def set_turns(connection: Connection, id: str, turns: str) -> None:
    connection.execute(sa.update(messages).filter_by(id=id).values(turns=turns))


def find(connection: Connection, id: str) -> MessageRow | None:
    row: Any = connection.execute(sa.select(*_RAW_COLUMNS).where(messages.c.id == id)).mappings().first()
    return row and dict(row)  # type: ignore[return-value]


def set_feedback(connection: Connection, row: MessageRow, feedback: str, chosen_id: int | None) -> None:
    """Record the latest feedback on a message. A thumb keeps the earlier choice, whose answer it is about.

    A direct answer that got a thumbs-down stays "unhelpful" whatever follows, and `chosen_id` is then the choice that
    its sender took instead.
    """
    chosen_id = row["chosen_id"] if chosen_id is None else chosen_id
    if row["faq_id"] and feedback == "unhelpful":
        chosen_id = None
    elif row["faq_id"] and row["feedback"] == "unhelpful" and chosen_id not in (None, row["faq_id"]):
        feedback = "unhelpful"
    connection.execute(sa.update(messages).filter_by(id=row["id"]).values(feedback=feedback, chosen_id=chosen_id))
    tally = Counter([_total(row, feedback)])
    if row["feedback"]:
        tally[_total(row, row["feedback"])] -= 1
    _count(connection, tally)


def _total(row: MessageRow, kind: str) -> tuple[int, str, int]:
    return int(row["sent_at"] // _DAY), kind, row["faq_id"] or NO_FAQ_ID


def _count(connection: Connection, tally: Mapping[tuple[int, str, int], int]) -> None:
    """Add to the daily totals. All writers go in one order, so that no two deadlock."""
    rows = [{"day": day, "kind": kind, "faq_id": faq, "count": n} for (day, kind, faq), n in sorted(tally.items())]
    add_up = f"(day, kind, faq_id) DO UPDATE SET count = {totals.name}.count + excluded.count"
    insert(connection, totals, rows, on_conflict=add_up)


def have_tags(tags: Tags) -> list[sa.ColumnElement[bool]]:
    """The conditions that a message has each of these tags, which are in the form in which they are stored."""
    return [messages.c.tags.contains(json.dumps({name: value})[1:-1], autoescape=True) for name, value in tags.items()]


def stream(connection: Connection, where: Filter, limit: int | None = None, offset: int = 0) -> Iterator[StoredMessage]:
    """All in the order of storing or, with a limit, the newest first."""
    c = messages.c
    query = sa.select(
        c.id,
        c.text,
        c.outcome,
        sa.func.coalesce(faqs.c.key, sa.case((c.act.startswith(SMALL_TALK_PREFIX), c.act))),
        c.confidence,
        c.reason,
        c.feedback,
        c.sender,
        c.tags,
        c.sent_at,
        c.handled,
        c.act,
    ).outerjoin(faqs, faqs.c.id == c.faq_id)
    if where.search:
        query = query.where(c.text.icontains(where.search, autoescape=True))
    if where.outcome:
        query = query.where(c.outcome != "answer" if where.outcome == UNANSWERED else c.outcome == where.outcome)
    if where.only_questions or where.outcome == UNANSWERED:
        query = query.where(~c.handled | c.act.in_(CALLS_FOR_A_PERSON))
    if where.faq:
        query = query.where(c.faq_id.in_(connection.scalars(sa.select(faqs.c.id).filter_by(key=where.faq)).all()))
    if where.feedback:
        query = query.where(c.feedback == where.feedback)
    query = query.where(*have_tags(where.tags or {}))
    if where.sender is not None:
        query = query.where(c.sender == where.sender)
    if where.since:
        query = query.where(c.sent_at >= where.since)
    if where.before:
        query = query.where(c.sent_at < where.before)
    query = query.order_by(c.number) if limit is None else query.order_by(c.sent_at.desc(), c.number.desc())
    for row in connection.execute(query.limit(limit).offset(offset).execution_options(yield_per=5_000)):
        id, text, outcome, faq, confidence, reason, feedback, hashed, tags, time, handled, act = row
        sender = None if hashed is None else f"{hashed:016x}"
        yield StoredMessage(
            id, text, outcome, faq, confidence, reason, feedback, sender, json.loads(tags), time, handled, act
        )


def questions(
    connection: Connection, since: datetime, until: datetime, text_ids: Collection[int] | None = None
) -> Iterator[Question]:
    """The messages stored in a period that the host bot left to us. Each without a sender is a person of its own."""
    c = messages.c
    person, sent_at = sa.func.coalesce(c.sender, -c.number), sa.type_coerce(c.sent_at, sa.Double)
    query = sa.select(c.text_id, c.text, c.tags, person, sent_at, c.feedback, c.source)
    query = query.where(c.stored_at.between(since, until), ~c.handled).execution_options(yield_per=10_000)
    for part in [query] if text_ids is None else (query.where(c.text_id.in_(chunk)) for chunk in chunks(text_ids)):
        yield from map(Question._make, connection.execute(part))


def latest(connection: Connection, limit: int) -> list[tuple[int, str, str]]:
    """Text id, text and tags of the newest messages that the host bot left to us."""
    c = messages.c
    query = sa.select(c.text_id, c.text, c.tags).where(~c.handled).order_by(c.number.desc()).limit(limit)
    return list(connection.execute(query))


def tags_of(connection: Connection, text_ids: Sequence[int]) -> dict[int, str]:
    """The tags of one message for each text."""
    query = sa.select(messages.c.tags).where(messages.c.text_id == sa.bindparam("id")).limit(1)
    return {id: tags for id in text_ids if (tags := connection.scalar(query, {"id": id}))}


def last_stored(connection: Connection) -> datetime | None:
    return connection.scalar(sa.select(messages.c.stored_at).order_by(messages.c.number.desc()).limit(1))


def even_sample(connection: Connection, since: datetime, size: int) -> tuple[list[MessageRow], int]:
    """At most `size` of the messages stored since then, in a random order, and how many stored ones each stands for.

    This is stratified sampling: one message is drawn from each block of consecutive numbers, which needs no scan. The
    choice and the order depend on the numbers alone, so they are repeatable.
    """
    c = messages.c
    last = connection.scalar(sa.select(sa.func.max(c.number))) or 0
    first, end = 1, last + 1
    while first < end:  # a binary search, since numbers rise with the time of storing
        middle = (first + end) // 2
        stored_at = connection.scalar(sa.select(c.stored_at).where(c.number >= middle).order_by(c.number).limit(1))
        first, end = (first, middle) if stored_at and stored_at >= since else (middle + 1, end)
    stride = max(1, ceil((last + 1 - first) / size))
    numbers = (block * stride + _pseudorandom(-block) % stride for block in range(first // stride, last // stride + 1))
    query = sa.select(*_RAW_COLUMNS).where(c.number >= first)
    rows: list[Any] = [
        dict(row)
        for chunk in chunks(numbers)
        for row in connection.execute(query.where(c.number.in_(chunk))).mappings()
    ]
    return sorted(rows, key=lambda row: _pseudorandom(row["number"])), stride


def _pseudorandom(number: int) -> int:
    return fingerprint(str(number))


def with_feedback(connection: Connection) -> Generator[MessageRow, None, None]:
    """The messages that have feedback and that the host bot left to us, newest first."""
    c = messages.c
    query = sa.select(*_RAW_COLUMNS).where(c.feedback.is_not(None), ~c.handled)
    query = query.order_by(c.sent_at.desc(), c.number.desc()).execution_options(yield_per=5_000)
    with connection.execute(query) as rows:
        yield from rows.mappings()  # type: ignore[misc]
