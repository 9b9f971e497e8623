"""Labels become one kind of learnt example, answers drawn at random are recorded, and merges are remembered."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("faqcluster_faqs", sa.Column("merged_into", sa.Integer(), nullable=True))
    op.create_table(
        "faqcluster_examples",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("text_id", sa.BigInteger(), nullable=False),
        sa.Column("sender", sa.BigInteger(), nullable=True),
        sa.Column("tags", sa.Text(), nullable=False),
        sa.Column("faq_id", sa.Integer(), nullable=False),
        sa.Column("fits", sa.Boolean(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("offered", sa.Text(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("taken_back", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("learnt_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    for columns in ["revision"], ["text_id"], ["faq_id", "made_at"], ["kind", "learnt_at", "taken_back"]:
        op.create_index(f"faqcluster_examples_by_{'_'.join(columns)}", "faqcluster_examples", columns)
    op.create_table(
        "faqcluster_reviews",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("faq_id", sa.Integer(), nullable=True),
        sa.Column("answered_at", sa.Double(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("reviewed_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )

    # A label from a file had no sender, always fitted, and was never a stored message.
    op.execute("""
        INSERT INTO faqcluster_examples
            (id, text, text_id, sender, tags, faq_id, fits, kind, offered, made_at, taken_back, revision, learnt_at)
        SELECT id, text, text_id, sender, tags, faq_id, fits,
            CASE WHEN sender IS NULL AND fits AND NOT EXISTS (SELECT 1 FROM faqcluster_messages m WHERE m.id = l.id)
                THEN 'file' ELSE 'mark' END,
            '', labelled_at, false, 1, labelled_at
        FROM faqcluster_labels l
    """)
    op.execute("""
        INSERT INTO faqcluster_state (name, value)
        SELECT 'examples', '1' WHERE EXISTS (SELECT 1 FROM faqcluster_labels)
    """)
    op.drop_table("faqcluster_labels")
    _remember_merges()


def _remember_merges() -> None:
    """The history has each merge as the removal of the duplicates, followed by an entry for the FAQ that was kept."""
    connection, duplicates, merged_into = op.get_bind(), list[int](), dict[int, int]()
    history = sa.text("SELECT kind, faq_id, detail FROM faqcluster_decisions WHERE faq_id IS NOT NULL ORDER BY id")
    for kind, faq_id, detail in connection.execute(history.columns(detail=sa.JSON)).all():
        if kind == "remove" and "merged_into" in detail:
            duplicates.append(faq_id)
        elif kind == "merge":
            merged_into |= dict.fromkeys(duplicates, faq_id)
            duplicates = []
        elif kind == "restore":
            merged_into.pop(faq_id, None)
    update = sa.text("UPDATE faqcluster_faqs SET merged_into = :kept WHERE id = :id AND removed IS NOT NULL")
    for id, kept in merged_into.items():
        connection.execute(update, {"id": id, "kept": kept})
