"""A sample of the traffic takes the place of the crowds. The matcher and the calibration are derived again."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.drop_table("faqcluster_crowds")
    op.create_table("faqcluster_traffic", sa.Column("text_id", sa.BigInteger(), primary_key=True, autoincrement=False))
    op.drop_table("faqcluster_matchers")
    op.create_table(
        "faqcluster_matchers",
        sa.Column("encoder_id", sa.BigInteger(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("wordings", sa.Integer(), nullable=False),
        sa.Column("examples", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.execute("DELETE FROM faqcluster_state WHERE name = 'calibration'")
