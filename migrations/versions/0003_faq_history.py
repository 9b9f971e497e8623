"""Follow-ups, changes with several parts, and the wordings that each change added or removed."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("faqcluster_faqs", sa.Column("follow_ups", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("faqcluster_faqs", sa.Column("context_only", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("faqcluster_decisions", sa.Column("part_of", sa.Integer()))
    op.create_index("faqcluster_decisions_by_part_of", "faqcluster_decisions", ["part_of"])
    op.create_table(
        "faqcluster_wording_changes",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("entry_id", sa.Integer(), sa.ForeignKey("faqcluster_decisions.id"), nullable=False),
        sa.Column("added", sa.Boolean(), nullable=False),
        sa.Column("faq_id", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("text_id", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("source", sa.Text()),
        sa.Column("decision_id", sa.Integer()),
    )
    op.create_index("faqcluster_wording_changes_by_entry_id", "faqcluster_wording_changes", ["entry_id"])
    op.create_index("faqcluster_wording_changes_by_text_id", "faqcluster_wording_changes", ["text_id"])
