"""Messages record their dialogue act and their turns, and a sender's last ones are found without sorting."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("faqcluster_messages", sa.Column("act", sa.Text(), nullable=True))
    op.add_column("faqcluster_messages", sa.Column("turns", sa.Text(), nullable=True))
    has_sender = sa.text("sender IS NOT NULL")
    op.drop_index("faqcluster_messages_by_sender", "faqcluster_messages")
    op.create_index(
        "faqcluster_messages_by_sender",
        "faqcluster_messages",
        ["sender", "number"],
        sqlite_where=has_sender,
        postgresql_where=has_sender,
    )
