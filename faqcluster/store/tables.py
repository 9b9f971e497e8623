"""The schema. Every name starts with `faqcluster_`, so that the tables can share a database with others."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, Text

REVISION = "0008"
"""The newest migration. It is repeated here so that opening a database need not import Alembic."""
PREFIX = "faqcluster_"
VERSION_TABLE = f"{PREFIX}version"


class Moment(sa.TypeDecorator[datetime]):
    """An aware time, stored as seconds since 1970 so that both engines compare it alike."""

    impl = Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> float | None:
        return None if value is None else value.timestamp()

    def process_result_value(self, value: float | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


metadata = sa.MetaData(naming_convention={"ix": "%(table_name)s_by_%(column_0_N_name)s"})


def _table(name: str, *columns: Any, **options: Any) -> sa.Table:
    return sa.Table(PREFIX + name, metadata, *columns, **options)


def _required(name: str, *details: Any, **options: Any) -> Column[Any]:
    return Column(name, *details, nullable=False, **options)


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    condition = sa.text(where)
    return Index(PREFIX + name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


state = _table("state", Column("name", Text, primary_key=True), _required("value", Text))  # JSON

faqs = _table(
    "faqs",
    Column("id", Integer, primary_key=True),
    _required("key", Text),
    _required("question", Text),
    Column("answer", Text),
    _required("tags", JSON),
    _required("draft", Boolean),
    Column("removed", Text),  # by what: admin, import or undo
    Column("imported", JSON(none_as_null=True)),  # what its file last said, by which an admin's edits are known
    _required("struck", JSON, default=[]),  # text ids of wordings that an admin removed, which no import brings back
    _required("version", Integer, default=0),  # of the catalog, when the matcher's view of this FAQ last changed
    _required("created_at", Moment),
    Column("merged_into", Integer),  # the FAQ that took it over, which counts while this one is removed
    _required("follow_ups", JSON, server_default="[]"),  # ids of the FAQs that it leads on to, in order
    _required("context_only", Boolean, server_default=sa.false()),  # served only when chosen as a follow-up
    _partial_index("faqs_by_key", "key", where="removed IS NULL", unique=True),
)

wordings = _table(
    "wordings",
    Column("id", Integer, primary_key=True),
    _required("faq_id", ForeignKey(faqs.c.id)),
    _required("text", Text),
    _required("text_id", BigInteger),
    _required("origin", Text),  # file, admin or message
    Column("source", Text),  # the file's name
    Column("decision_id", Integer),  # what added it, for undo
    Index(None, "faq_id", "text_id", unique=True),
    Index(None, "text_id"),
)

# Who said a text that became a wording. It outlives the messages and the wording, so that erasing a sender still
# reaches the text wherever it has gone.
authors = _table(
    "authors",
    Column("text_id", BigInteger, primary_key=True),
    Column("message_id", Text, primary_key=True),
    Column("sender", BigInteger),
    Index(None, "sender"),
)

messages = _table(
    "messages",
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),  # in order of storing
    _required("id", Text),
    _required("source", Text),
    _required("text", Text),  # redacted
    _required("text_id", BigInteger),
    Column("sender", BigInteger),  # a keyed hash
    _required("tags", Text),  # canonical JSON, so that equal tags are equal texts
    _required("sent_at", Moment),
    _required("stored_at", Moment),
    _required("handled", Boolean),
    _required("outcome", Text),
    Column("faq_id", Integer),  # the FAQ that answered
    _required("confidence", Double),
    _required("candidates", Text),  # FAQ ids, best first, separated by spaces
    _required("reason", Text),
    Column("feedback", Text),  # helpful, unhelpful, chose or none
    Column("chosen_id", Integer),
    Column("act", Text),  # what it did instead of asking, such as choice or smalltalk/ok; it then counts as handled
    Column("turns", Text),  # JSON: what its reply and later clicks offered, if it was part of a live conversation
    Index(None, "id", unique=True),
    Index(None, "text_id"),
    Index(None, "sent_at"),
    Index(None, "outcome", "sent_at"),
    _partial_index("messages_by_sender", "sender", "number", where="sender IS NOT NULL"),
    _partial_index("messages_by_faq", "faq_id", "sent_at", where="faq_id IS NOT NULL"),
    _partial_index("messages_by_feedback", "feedback", "sent_at", where="feedback IS NOT NULL"),
)

# What a person on the owner's side wrote in answer to a message. Deleting the message deletes its replies.
agent_replies = _table(
    "agent_replies",
    Column("id", Integer, primary_key=True),  # in order of storing
    _required("message", BigInteger, ForeignKey(messages.c.number, ondelete="CASCADE")),
    _required("text", Text),  # redacted
    _required("text_id", BigInteger),
    Index(None, "message", "text_id", unique=True),
)

# Logs that came through a pipe, and so have no file name by which to know them again.
piped_logs = _table(
    "piped_logs",
    Column("digest", BigInteger, primary_key=True, autoincrement=False),  # a keyed hash of all its rows
    _required("name", Text),  # shared with the earlier log that it continued, if any
)

# A part of the id of each message that was erased or purged, and a hash of each erased wording and key, so that no
# import or redelivery brings them back.
deleted = _table("deleted", Column("mark", BigInteger, primary_key=True, autoincrement=False), sqlite_with_rowid=False)

# By these, a bot drops the messages that it was holding in memory when their sender was erased.
erased_senders = _table(
    "erased_senders",
    Column("mark", BigInteger, primary_key=True, autoincrement=False),  # a hash of the sender's hash
    _required("erased_at", Double),  # in seconds since 1970
)

# Counted as messages come in: figures never scan the messages, and survive a purge.
totals = _table(
    "totals",
    Column("day", Integer, primary_key=True),  # since 1970, in UTC
    Column("kind", Text, primary_key=True),  # an outcome, a kind of feedback, or handled
    Column("faq_id", Integer, primary_key=True),
    _required("count", BigInteger),
    Index(None, "faq_id", "day"),
    sqlite_with_rowid=False,
)

vectors = _table(
    "vectors",
    Column("text_id", BigInteger, primary_key=True),
    Column("encoder_id", BigInteger, primary_key=True),  # the fingerprint of the encoder's identity
    _required("vector", LargeBinary),  # little-endian float16
)

matchers = _table(
    "matchers",
    Column("encoder_id", BigInteger, primary_key=True),
    Column("kind", Text, primary_key=True),
    _required("wordings", Integer),  # the state's two counters, as they were for this fit
    _required("examples", Integer),
    _required("data", LargeBinary),
)

# The recent texts that stand for the traffic in the matcher. Each run draws them anew.
traffic = _table("traffic", Column("text_id", BigInteger, primary_key=True, autoincrement=False))

# Real messages that an admin or a customer has judged. `store.examples.Example` explains the columns.
examples = _table(
    "examples",
    Column("id", Text, primary_key=True),
    _required("text", Text),
    _required("text_id", BigInteger),
    Column("sender", BigInteger),
    _required("tags", Text),
    _required("faq_id", Integer),
    _required("fits", Boolean),
    _required("kind", Text),
    _required("offered", Text),  # FAQ ids, separated by spaces
    _required("made_at", Moment),
    _required("taken_back", Boolean),
    _required("revision", Integer),
    _required("learnt_at", Moment),  # for a customer's, the night after `made_at`
    Index(None, "revision"),
    Index(None, "text_id"),
    Index(None, "faq_id", "made_at"),
    Index(None, "kind", "learnt_at", "taken_back"),
)

# Messages that were put before an admin. `store.reviews.Review` explains the columns.
reviews = _table(
    "reviews",
    Column("id", Text, primary_key=True),
    Column("faq_id", Integer),
    _required("answered_at", Moment),
    Column("verdict", Text),  # right, wrong or skipped
    _required("version", Integer),
    _required("reviewed_at", Moment),
)

runs = _table(
    "runs",
    Column("id", Integer, primary_key=True),
    _required("started_at", Moment),
    Column("ended_at", Moment),
    _required("messages", Integer, default=0),
    _required("proposals", Integer, default=0),
    _required("notes", JSON, default=[]),
    Column("error", Text),
)

proposals = _table(
    "proposals",
    Column("id", Integer, primary_key=True),
    _required("status", Text),  # open, approved, dismissed, merged, or lapsed: a run closed it
    _required("kind", Text),
    Column("faq_id", Integer),  # the FAQ to extend, or the nearest
    _required("title", Text),
    _required("keywords", JSON),
    _required("size", Integer),
    _required("senders", Integer),
    _required("complaints", Integer),
    _required("last_week", Integer),
    _required("week_before", Integer),
    _required("strength", Double),
    _required("score", Double),
    _required("shaped", Boolean, default=False),  # an admin merged or split it, and runs keep it so
    _required("since", Moment),  # its messages are those with a member's text, stored from `since` to `until`
    _required("until", Moment),
    _required("updated_at", Moment),
    _required("version", Integer, server_default="1"),  # rises when its status, kind, target or shape changes
    Column("reason", Text),  # why it left the inbox without a decision, as a sentence for admins
    Column("merged_into", Integer),
    _required("tag_counts", JSON, server_default="{}"),  # how many of its messages have each value of each tag
    _required("chosen_by", Integer, server_default="0"),  # senders who chose `faq_id` in a clarification
    Column("resembles", Integer),  # a dismissed proposal on a similar topic
    Index(None, "status", "score"),
    sqlite_autoincrement=True,  # an id is never reused
)

members = _table(
    "members",
    _required("proposal_id", ForeignKey(proposals.c.id, ondelete="CASCADE"), primary_key=True),
    Column("rank", Integer, primary_key=True),  # the title, then varied examples, then the rest
    _required("text_id", BigInteger),
    _required("count", Integer),
    sqlite_with_rowid=False,
)

# All that a purge leaves of a dismissed topic, by which runs still know it.
directions = _table(
    "directions",
    _required("proposal_id", ForeignKey(proposals.c.id, ondelete="CASCADE"), primary_key=True),
    Column("encoder_id", BigInteger, primary_key=True),
    _required("texts", Integer),
    _required("vector", LargeBinary),  # the mean of that many texts' vectors, in little-endian float16
)

decisions = _table(
    "decisions",
    Column("id", Integer, primary_key=True),
    _required("kind", Text),
    _required("actor", Text),
    _required("made_at", Moment),
    Column("faq_id", Integer),
    Column("proposal_id", Integer),
    _required("detail", JSON),  # an FAQ's fields `before` and `after`; its wordings are in `wording_changes`
    Column("undone_at", Moment),
    Column("part_of", Integer),  # the first entry of a change to several FAQs
    Index(None, "faq_id"),
    Index(None, "proposal_id"),
    Index(None, "part_of"),
)

# The wordings that a decision added to an FAQ or removed from it, as they stood in `wordings`. A new FAQ's are not
# repeated here. They may be customers' words, so erasure finds them by their text id.
wording_changes = _table(
    "wording_changes",
    Column("id", Integer, primary_key=True),
    _required("entry_id", ForeignKey(decisions.c.id)),
    _required("added", Boolean),
    _required("faq_id", Integer),
    _required("text", Text),
    _required("text_id", BigInteger),
    _required("origin", Text),
    Column("source", Text),
    Column("decision_id", Integer),
    Index(None, "entry_id"),
    Index(None, "text_id"),
)

credentials = _table(
    "credentials",
    Column("id", Integer, primary_key=True),
    _required("kind", Text),  # key, link or session
    _required("name", Text),
    _required("role", Text),
    _required("digest", Text),
    _required("created_at", Moment),
    Column("expires_at", Moment),
    Index(None, "digest", unique=True),
)
