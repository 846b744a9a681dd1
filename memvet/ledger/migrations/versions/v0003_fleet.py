"""What a fleet in production stores beside its memories."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _outbox_by_owner()
    _approvals()
    _purgeable_keys()
    _key_uses()
    _holds()
    _streaming()


def _holds() -> None:
    op.create_table(
        "holds",
        sa.Column("id", sa.Text(), primary_key=True),
        *(
            sa.Column(name, sa.Text(), nullable=False)
            for name in ("tenant", "kind", "target", "mark", "note")
        ),
        sa.Column("hides", sa.Boolean(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("lifted_at", sa.Double()),
    )
    for columns in (["mark"], ["tenant"], ["stage", "kind"]):
        op.create_index(f"holds_by_{'_'.join(columns)}", "holds", columns)
    op.create_table(
        "kept",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("record_id", sa.Text(), nullable=False),
        sa.Column("marks", sa.JSON(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("rollback_id", sa.Text()),
        sa.Column("due_at", sa.Double()),
    )
    op.create_index("kept_by_tenant_subject", "kept", ["tenant", "subject"])
    op.create_index("kept_by_record_id", "kept", ["record_id"])
    for name in ("rollback_id", "due_at"):
        present = sa.text(f"{name} IS NOT NULL")
        op.create_index(f"kept_by_{name}", "kept", [name], sqlite_where=present, postgresql_where=present)
    op.add_column("removals", sa.Column("kept", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("removals", sa.Column("released_at", sa.Double()))
    op.add_column("removals", sa.Column("undone_at", sa.Double()))


def _purgeable_keys() -> None:
    tables = ("wrapped_keys_0", "wrapped_keys_1")
    for table in tables:
        op.create_table(
            table,
            sa.Column("id", sa.Text(), primary_key=True),
            sa.Column("wrapped", sa.LargeBinary(), nullable=False),
        )
    op.create_table(
        "destroyed_keys",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("log_position", sa.BigInteger(), nullable=True),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in tables:
            # ANALYZE would copy a sample of the keys into the catalogue.
            op.execute(
                f"ALTER TABLE {table} ALTER wrapped SET STATISTICS 0, SET (autovacuum_vacuum_threshold = 0)"
            )
        op.execute("LOCK TABLE data_keys")
        op.execute("INSERT INTO wrapped_keys_0 SELECT id, wrapped FROM data_keys")
        # This writes the table to a new file, which also leaves the keys that were destroyed so far behind.
        op.execute("ALTER TABLE data_keys ALTER wrapped TYPE bytea USING ''")


def _streaming() -> None:
    op.add_column("submissions", sa.Column("traceparent", sa.Text()))
    op.add_column("writers", sa.Column("seals_since", sa.Double()))


def _outbox_by_owner() -> None:
    op.add_column("outbox", sa.Column("owner", sa.Text))
    op.add_column("outbox", sa.Column("retry_at", sa.Double))
    op.execute(
        "UPDATE outbox SET owner = (SELECT owner FROM memories WHERE memories.id = outbox.record_id "
        "AND status = 'active') WHERE channel != 'topics'"
    )
    has_owner = sa.text("owner IS NOT NULL")
    op.create_index(
        "outbox_by_owner", "outbox", ["owner", "channel"], sqlite_where=has_owner, postgresql_where=has_owner
    )


def _approvals() -> None:
    op.add_column("tokens", sa.Column("origin", sa.JSON(), nullable=True))
    op.create_table(
        "approvals",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text()),
        sa.Column("tenants", sa.JSON(), nullable=False),
        sa.Column("purposes", sa.JSON(), nullable=False),
        sa.Column("asked_by", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("content", sa.LargeBinary()),
        sa.Column("due_at", sa.Double()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("decided_by", sa.Text()),
        sa.Column("decided_at", sa.Double()),
    )
    op.create_index("approvals_by_digest", "approvals", ["digest"])
    op.create_index("approvals_by_at_id", "approvals", ["at", "id"])
    for column in ("subject", "due_at"):
        present = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"approvals_by_{column}", "approvals", [column], sqlite_where=present, postgresql_where=present
        )


def _key_uses() -> None:
    op.create_table(
        "key_uses", sa.Column("id", sa.Text(), primary_key=True), sa.Column("at", sa.Double(), nullable=False)
    )
