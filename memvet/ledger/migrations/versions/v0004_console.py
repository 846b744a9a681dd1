"""What the console needs to act once, and to show what was done."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _sent_forms()
    _marked_rejections()


def _sent_forms() -> None:
    op.create_table(
        "sent_forms",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("answer", sa.LargeBinary()),
        sa.Column("answer_due_at", sa.Double()),
    )


def _marked_rejections() -> None:
    """Earlier marks stay notes, since whoever made them was told that they admit nothing."""
    op.add_column(
        "submissions", sa.Column("mark_admits", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index(
        "submissions_marked",
        "submissions",
        ["tenant", "due_at"],
        sqlite_where=sa.text("mark_admits = 1"),
        postgresql_where=sa.text("mark_admits"),
    )
