"""Proposals get a version, tags and a reason for leaving the inbox, and dismissed topics outlast their messages."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for column in (
        sa.Column("version", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("merged_into", sa.Integer(), nullable=True),
        sa.Column("tag_counts", sa.JSON(), nullable=False, server_default="{}"),
        sa.Column("chosen_by", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("resembles", sa.Integer(), nullable=True),
    ):
        op.add_column("faqcluster_proposals", column)
    op.create_table(
        "faqcluster_directions",
        sa.Column("proposal_id", sa.Integer(), nullable=False),
        sa.Column("encoder_id", sa.BigInteger(), nullable=False),
        sa.Column("texts", sa.Integer(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["proposal_id"], ["faqcluster_proposals.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("proposal_id", "encoder_id"),
    )

    op.execute(
        "UPDATE faqcluster_proposals SET reason = 'A run did not find this topic again.' WHERE status = 'lapsed'"
    )
    into = sa.column("detail", sa.JSON)["into"].as_integer()
    decisions = sa.table("faqcluster_decisions", sa.column("kind"), sa.column("proposal_id"))
    proposals = sa.table("faqcluster_proposals", sa.column("id"), sa.column("status"), sa.column("merged_into"))
    merge = sa.select(into).where(decisions.c.kind == "merge", decisions.c.proposal_id == proposals.c.id).limit(1)
    op.execute(sa.update(proposals).where(proposals.c.status == "merged").values(merged_into=merge.scalar_subquery()))
