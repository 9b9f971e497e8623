"""Proposals and their members. A member is a distinct text, and stands for every message that has it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from faqcluster.errors import NotFound
from faqcluster.records import Tags
from faqcluster.store.statements import chunks, insert
from faqcluster.store.tables import faqs, members, messages, proposals

EXAMPLES = 30
"""How many of a proposal's first members are chosen for variety. They are enough to know its topic again."""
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


_ROWS = sa.select(proposals, faqs.c.key).outerjoin(faqs, (faqs.c.id == proposals.c.faq_id) & faqs.c.removed.is_(None))


def get(connection: Connection, id: int) -> ProposalRow:
    if 0 < id <= LARGEST_ID and (row := connection.execute(_ROWS.where(proposals.c.id == id)).first()):
        return ProposalRow(*row)
    raise NotFound(f"There is no proposal {id}.", hint="See: faqcluster proposals list")


def ranked(
    connection: Connection, *statuses: str, tags: Tags | None = None, limit: int | None = None, offset: int = 0
) -> list[ProposalRow]:
    """Return the proposals with these statuses, the most valuable first. `tags` keeps those that `has_tags`."""
    query = _ROWS.where(proposals.c.status.in_(statuses)).order_by(proposals.c.score.desc(), proposals.c.title)
    if not tags:
        return [ProposalRow(*row) for row in connection.execute(query.limit(limit).offset(offset))]
    return [row for row in ranked(connection, *statuses) if row.has_tags(tags)][offset:][:limit]


def count(connection: Connection, status: str) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(proposals.c.status == status)) or 0


def save(connection: Connection, id: int | None, text_counts: Sequence[tuple[int, int]], **values: Any) -> int:
    """Write an open proposal, under a new id unless one is given, with its members in their order.

    The version stays as it is, since more messages on the same topic do not outdate what an admin has seen.
    """
    if id is None:
        new = {**values, "status": "open", "updated_at": datetime.now(UTC)}
        id = connection.execute(sa.insert(proposals).returning(proposals.c.id), new).scalar_one()
    else:
        update(connection, id, status="open", **values)
        connection.execute(sa.delete(members).filter_by(proposal_id=id))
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


def lapse(connection: Connection, ids: Collection[int], forget_before: datetime) -> None:
    """Close proposals that a run did not find again, and drop those that have been closed that way for long."""
    gone = proposals.c.status.in_(["lapsed", "merged"]) & (proposals.c.updated_at < forget_before)
    connection.execute(sa.delete(proposals).where(gone))
    for id in ids:
        revise(connection, id, status="lapsed", reason="The last run did not find this topic again.")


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
    found = defaultdict(list)
    for chunk in chunks(ids):
        for proposal_id, example in connection.execute(query.where(members.c.proposal_id.in_(chunk))):
            found[proposal_id] += [example] if example else []
    return found


def load_messages(connection: Connection, proposal: ProposalRow) -> list[tuple[str, str]]:
    """Return the id and the text of each of a proposal's messages."""
    query = sa.select(messages.c.id, messages.c.text).join(members, members.c.text_id == messages.c.text_id)
    query = query.where(members.c.proposal_id == proposal.id, ~messages.c.handled)
    query = query.where(messages.c.stored_at.between(proposal.since, proposal.until))
    return list(connection.execute(query.order_by(members.c.rank, messages.c.number)))
