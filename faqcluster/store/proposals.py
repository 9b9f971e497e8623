"""Proposals and their members. A member is a distinct text, and stands for every message that has it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import NotFound
from faqcluster.records import NO_FAQ_ID, Tags
from faqcluster.store.messages import COMPLAINTS
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import directions, faqs, members, messages, proposals, vectors

EXAMPLES = 30
"""How many of a proposal's first members are chosen for variety."""
LARGEST_ID = 2**31 - 1


@dataclass(slots=True)
class ProposalRow:
    id: int
    status: str
    kind: str
    faq_id: int | None
    title: str
    keywords: list[str]
    size: int
    senders: int
    complaints: int
    last_week: int
    week_before: int
    strength: float
    score: float
    shaped: bool
    since: datetime
    until: datetime
    updated_at: datetime
    version: int
    reason: str | None
    merged_into: int | None
    tag_counts: dict[str, dict[str, int]]
    chosen_by: int
    resembles: int | None
    faq_key: str | None
    """The key of `faq_id`, unless that FAQ is removed."""

    @property
    def tags(self) -> dict[str, str]:
        """The tags that all its messages have."""
        return {
            name: value for name, values in self.tag_counts.items() for value, n in values.items() if n == self.size
        }

    @property
    def same_as(self) -> str | None:
        """The key of the FAQ that this may be the same as, which the admin is asked about first."""
        return self.faq_key if self.kind == "extend" or 4 * self.chosen_by >= max(self.senders, 1) else None

    def has_tags(self, tags: Tags) -> bool:
        """Whether each of these tags is on some of its messages, whatever its letter case."""
        return all(value.lower() in self.tag_counts.get(name.lower(), ()) for name, value in tags.items())


@dataclass(slots=True)
class Member:
    id: str
    """The id of one message with this text."""
    text: str
    text_id: int
    count: int


class Vote(NamedTuple):
    text_id: int
    voter: int
    """The sender. All feedback without one counts as one sender's."""
    faq_id: int
    """The FAQ that was chosen, or `NO_FAQ_ID`."""
    asked_back: bool
    """Whether it is a click on a clarification, rather than a thumbs-down."""


_ROWS = sa.select(proposals, faqs.c.key).outerjoin(faqs, (faqs.c.id == proposals.c.faq_id) & faqs.c.removed.is_(None))
# A run saves thousands while it holds the write lock, and building a statement takes longer than running it.
_INSERT = sa.insert(proposals).returning(proposals.c.id)
_UPDATE = sa.update(proposals).filter_by(id=sa.bindparam("own_id"))
_DELETE_MEMBERS = sa.delete(members).filter_by(proposal_id=sa.bindparam("own_id"))


def get(connection: Connection, id: int) -> ProposalRow:
    if 0 < id <= LARGEST_ID and (row := connection.execute(_ROWS.where(proposals.c.id == id)).first()):
        return ProposalRow(*row)
    raise NotFound(f"There is no proposal {id}.", hint="See: faqcluster proposals list")


def ranked(
    connection: Connection, *statuses: str, tags: Tags | None = None, limit: int | None = None, offset: int = 0
) -> list[ProposalRow]:
    """Return the proposals with these statuses, the most valuable first. `tags` keeps those that `has_tags`."""
    c = proposals.c
    query = _ROWS.where(c.status.in_(statuses)).order_by(c.score.desc(), c.title, c.id)
    if not tags:
        return [ProposalRow(*row) for row in connection.execute(query.limit(limit).offset(offset))]
    return [row for row in ranked(connection, *statuses) if row.has_tags(tags)][offset:][:limit]


def position(connection: Connection, row: ProposalRow, tags: Tags) -> int:
    """Return a proposal's place among the open ones that are `ranked` with these tags, or -1."""
    if row.status != "open" or not row.has_tags(tags):
        return -1
    if tags:
        return ranked(connection, "open", tags=tags).index(row)
    c = proposals.c
    is_before = (c.score > row.score) | (sa.tuple_(c.title, c.id) < (row.title, row.id))
    return connection.scalar(sa.select(sa.func.count()).where(c.status == "open", c.score >= row.score, is_before)) or 0


def count(connection: Connection, status: str, tags: Tags | None = None) -> int:
    if tags:
        return len(ranked(connection, status, tags=tags))
    return connection.scalar(sa.select(sa.func.count()).where(proposals.c.status == status)) or 0


def count_by_tag(connection: Connection) -> Counter[str]:
    """Count the open proposals that have messages with each tag, which is written as name=value."""
    c = proposals.c
    found = connection.scalars(sa.select(c.tag_counts).where(c.status == "open", c.tag_counts.cast(sa.Text) != "{}"))
    return Counter(f"{name}={value}" for tags in found for name, values in tags.items() for value in values)


def merged_into(connection: Connection, id: int) -> list[int]:
    return list(connection.scalars(sa.select(proposals.c.id).filter_by(status="merged", merged_into=id)))


def save(connection: Connection, id: int | None, text_counts: Sequence[tuple[int, int]], **values: Any) -> int:
    """Write an open proposal, under a new id unless one is given, with its members in their order.

    The version stays as it is, since more messages on the same topic do not outdate what an admin has seen.
    """
    values |= {"status": "open", "updated_at": datetime.now(UTC)}
    if id is None:
        id = connection.execute(_INSERT, values).scalar_one()
    else:
        connection.execute(_UPDATE, {"own_id": id, **values})
        connection.execute(_DELETE_MEMBERS, {"own_id": id})
    rows = [{"proposal_id": id, "rank": i, "text_id": text, "count": n} for i, (text, n) in enumerate(text_counts)]
    insert(connection, members, rows)
    return id


def update(connection: Connection, id: int, **values: Any) -> None:
    """Change columns, and leave the version as it is."""
    connection.execute(sa.update(proposals).filter_by(id=id).values(**values, updated_at=datetime.now(UTC)))


def revise(connection: Connection, id: int, **values: Any) -> None:
    """Change a proposal's status, kind, target or shape. Its version rises, so that earlier views of it are stale."""
    cleared = {"reason": None, "merged_into": None} if "status" in values else {}
    update(connection, id, **cleared | values, version=proposals.c.version + 1)


def delete_closed(connection: Connection, before: datetime) -> None:
    """Delete what lapsed or was merged before then, but for the parts of proposals that are open or dismissed."""
    holder = proposals.alias()
    is_held = sa.exists().where(holder.c.id == proposals.c.merged_into, holder.c.status.not_in(["lapsed", "approved"]))
    closed = proposals.c.status.in_(["lapsed", "merged"]) & (proposals.c.updated_at < before)
    connection.execute(sa.delete(proposals).where(closed, ~is_held))


def dismissed(connection: Connection) -> dict[int, ProposalRow]:
    """Return each dismissed proposal by its id, and also by the id of each proposal that was merged into it."""
    found = {row.id: row for row in ranked(connection, "dismissed")}
    merges = list(connection.execute(sa.select(proposals.c.id, proposals.c.merged_into).filter_by(status="merged")))
    while parts := {id: found[into] for id, into in merges if into in found and id not in found}:
        found |= parts
    return found


def votes(connection: Connection, since: datetime, until: datetime) -> list[Vote]:
    """Return the complaints and choices on the messages stored in a period, oldest first."""
    c = messages.c
    is_click = (c.feedback != "unhelpful") | (c.faq_id.is_not(None) & c.chosen_id.is_not(None))
    chosen = sa.case((is_click, sa.func.coalesce(c.chosen_id, NO_FAQ_ID)), else_=NO_FAQ_ID)
    query = sa.select(c.text_id, sa.func.coalesce(c.sender, 0), chosen, is_click)
    query = query.where(c.feedback.in_(COMPLAINTS), c.stored_at.between(since, until), ~c.handled)
    return list(map(Vote._make, connection.execute(query.order_by(c.number))))


def last_sent(connection: Connection, until: datetime) -> float:
    """When the latest message stored by then was sent, in seconds. Weeks are counted back from it, so old logs work."""
    query = sa.select(messages.c.sent_at).where(messages.c.stored_at <= until, messages.c.sent_at <= until)
    return (connection.scalar(query.order_by(messages.c.sent_at.desc()).limit(1)) or until).timestamp()


def text_ids(connection: Connection, ids: Collection[int]) -> defaultdict[int, list[int]]:
    """Return the text ids of each proposal's members, in their order."""
    found = defaultdict(list)
    query = sa.select(members.c.proposal_id, members.c.text_id).order_by(members.c.proposal_id, members.c.rank)
    for chunk in chunks(ids):
        for proposal_id, text_id in connection.execute(query.where(members.c.proposal_id.in_(chunk))):
            found[proposal_id].append(text_id)
    return found


def load_members(connection: Connection, id: int, limit: int | None = None) -> list[Member]:
    """Return a proposal's members in their order. A member whose messages were all deleted is left out."""
    alike = messages.alias()
    one = sa.select(alike.c.number).where(alike.c.text_id == members.c.text_id).limit(1).correlate(members)
    query = sa.select(messages.c.id, messages.c.text, members.c.text_id, members.c["count"])
    query = query.join_from(members, messages, messages.c.number == one.scalar_subquery())
    query = query.where(members.c.proposal_id == id).order_by(members.c.rank).limit(limit)
    return [Member(*row) for row in connection.execute(query)]


def examples(connection: Connection, ids: Collection[int], count: int = 10) -> defaultdict[int, list[str]]:
    """Return the texts of each proposal's first members."""
    text = sa.select(messages.c.text).where(messages.c.text_id == members.c.text_id).limit(1).scalar_subquery()
    query = sa.select(members.c.proposal_id, text).where(members.c.rank < count).order_by(members.c.rank)
    found: defaultdict[int, list[str]] = defaultdict(list)
    for chunk in chunks(ids):
        for proposal_id, example in connection.execute(query.where(members.c.proposal_id.in_(chunk))):
            found[proposal_id] += [example] if example else []
    return found


def load_messages(connection: Connection, proposal: ProposalRow, limit: int | None = None) -> Iterator[tuple[str, str]]:
    """Yield the id and the text of each of a proposal's messages."""
    query = sa.select(messages.c.id, messages.c.text).join(members, members.c.text_id == messages.c.text_id)
    query = query.where(members.c.proposal_id == proposal.id, ~messages.c.handled)
    query = query.where(messages.c.stored_at.between(proposal.since, proposal.until))
    yield from connection.execute(query.order_by(members.c.rank, messages.c.number).limit(limit)).all()


def member_vectors(connection: Connection, id: int, encoder_id: int, limit: int) -> list[bytes]:
    query = sa.select(vectors.c.vector).join(members, members.c.text_id == vectors.c.text_id)
    query = query.where(members.c.proposal_id == id, vectors.c.encoder_id == encoder_id)
    return list(connection.scalars(query.order_by(members.c.rank).limit(limit)))


def vector_pairs(connection: Connection, old_id: int, new_id: int, limit: int) -> list[tuple[bytes, bytes]]:
    """Return both encoders' vectors for a sample of the stored texts. Text ids are hashes, so it is a random one."""
    new = vectors.alias()
    query = sa.select(vectors.c.vector, new.c.vector).join(new, new.c.text_id == vectors.c.text_id)
    query = query.where(vectors.c.encoder_id == old_id, new.c.encoder_id == new_id)
    return list(connection.execute(query.order_by(vectors.c.text_id).limit(limit)))


def load_directions(connection: Connection, encoder_id: int) -> dict[int, tuple[int, bytes]]:
    """Return, by proposal, the number of texts and the mean vector that were kept at a purge."""
    rows = connection.execute(sa.select(directions).filter_by(encoder_id=encoder_id))
    return {row.proposal_id: (row.texts, row.vector) for row in rows}


def save_direction(connection: Connection, id: int, encoder_id: int, texts: int, vector: bytes) -> None:
    connection.execute(sa.delete(directions).filter_by(proposal_id=id, encoder_id=encoder_id))
    connection.execute(sa.insert(directions).values(proposal_id=id, encoder_id=encoder_id, texts=texts, vector=vector))


def delete_directions(connection: Connection, ids: Collection[int]) -> None:
    for chunk in chunks(ids):
        connection.execute(sa.delete(directions).where(directions.c.proposal_id.in_(chunk)))


def delete_other_directions(connection: Connection, encoder_id: int) -> None:
    connection.execute(sa.delete(directions).where(directions.c.encoder_id != encoder_id))
