"""Keep the changes of state that the journal holds. What needs the keys is left to the first opening."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "state_changes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("record_id", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("state", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("state_changes_by_record_id", "state_changes", ["record_id"])
    op.add_column("submissions", sa.Column("portable", sa.JSON(), nullable=True))
    op.create_index("memories_by_owner_status_created_at", "memories", ["owner", "status", "created_at"])
    op.execute("INSERT INTO meta (name, value) SELECT 'upgrade', '0002' FROM meta WHERE name = 'key'")
