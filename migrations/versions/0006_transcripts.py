"""Agents' replies and piped logs. Messages that are dated in the future get a possible time."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_DAY = 86_400


def upgrade() -> None:
    op.create_table(
        "faqcluster_agent_replies",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "message", sa.BigInteger(), sa.ForeignKey("faqcluster_messages.number", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("text_id", sa.BigInteger(), nullable=False),
    )
    op.create_index(
        "faqcluster_agent_replies_by_message_text_id", "faqcluster_agent_replies", ["message", "text_id"], unique=True
    )
    op.create_table(
        "faqcluster_piped_logs",
        sa.Column("digest", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
    )
    op.execute(
        f"INSERT INTO faqcluster_state (name, value) SELECT 'upgraded_at', '{time.time()}' "
        "WHERE EXISTS (SELECT 1 FROM faqcluster_messages) OR EXISTS (SELECT 1 FROM faqcluster_deleted)"
    )
    _mend_future_times(op.get_bind())


def _mend_future_times(connection: sa.Connection) -> None:
    """Give each the time of the message before it in its source, and move it to that day's totals."""
    future = sa.text(
        "SELECT number, source, sent_at, stored_at, handled, outcome, feedback, faq_id FROM faqcluster_messages "
        "WHERE sent_at > :limit ORDER BY number"
    )
    before = sa.text(
        "SELECT sent_at FROM faqcluster_messages WHERE number < :number AND number >= :number - 1000 "
        "AND source = :source ORDER BY number DESC LIMIT 1"
    )
    redate = sa.text("UPDATE faqcluster_messages SET sent_at = :time WHERE number = :number")
    count = sa.text(
        "INSERT INTO faqcluster_totals (day, kind, faq_id, count) VALUES (:day, :kind, :faq_id, 1) "
        "ON CONFLICT (day, kind, faq_id) DO UPDATE SET count = faqcluster_totals.count + 1"
    )
    first_impossible_day = int(time.time() // _DAY) + 2
    for row in connection.execute(future, {"limit": first_impossible_day * _DAY - 0.001}).all():
        sent_at = connection.scalar(before, {"number": row.number, "source": row.source}) or row.stored_at
        connection.execute(redate, {"time": sent_at, "number": row.number})
        for kind in filter(None, ["handled" if row.handled else row.outcome, row.feedback]):
            connection.execute(count, {"day": int(sent_at // _DAY), "kind": kind, "faq_id": row.faq_id or 0})
    connection.execute(sa.text("DELETE FROM faqcluster_totals WHERE day >= :day"), {"day": first_impossible_day})
