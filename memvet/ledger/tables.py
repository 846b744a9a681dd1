"""The tables. A change here needs a migration; a test compares the two."""

from dataclasses import fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

from memvet import records

metadata = MetaData()
TABLE_OF: dict[type[Any], Table] = {}

_COLUMN_TYPES: dict[Any, Any] = {
    str: Text,
    Literal: Text,
    float: Double,
    int: BigInteger,
    bool: Boolean,
    bytes: LargeBinary,
    list: JSON,
    dict: JSON,
}
# SQLite numbers a row by itself only when its key is spelt INTEGER.
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _column(name: str, annotation: Any) -> Column[Any]:
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    kind = _COLUMN_TYPES[get_origin(options[0]) or options[0]]
    return Column(name, kind, primary_key=name == "id", nullable=NoneType in options)


def _table(name: str, row: type[Any], *indexes: str) -> Table:
    """Define the table for a record class. An index leaves out the rows whose first column is null."""
    table = Table(name, metadata, *(_column(field.name, field.type) for field in fields(row)))
    for listing in indexes:
        columns = [table.c[column] for column in listing.split()]
        present = text(f"{columns[0].name} IS NOT NULL") if columns[0].nullable else None
        Index(
            f"{name}_by_{'_'.join(listing.split())}", *columns, sqlite_where=present, postgresql_where=present
        )
    TABLE_OF[row] = table
    return table


submissions = _table(
    "submissions",
    records.Submission,
    "handle",
    "subject",
    "source",
    "consent",
    "run",
    "receipt_id",
    "memory_id",
    "due_at",
    "tenant outcome received_at id",
)
Index(
    "submissions_marked",
    submissions.c.tenant,
    submissions.c.due_at,
    sqlite_where=text("mark_admits = 1"),
    postgresql_where=text("mark_admits"),
)
memories = _table(
    "memories",
    records.MemoryRecord,
    "subject",
    "owner status created_at",
    "slot status",
    "fingerprint status",
    "topic status created_at",
    "successor",
    "due_at",
    "tenant created_at id",
)
Index("memories_pinned", memories.c.owner, sqlite_where=text("pinned = 1"), postgresql_where=text("pinned"))
reviews = _table(
    "reviews", records.ReviewRecord, "tenant opened_at id", "submission_id", "memory_id", "other_id"
)
spending = _table("spending", records.Spending, "due_at")
reservations = _table("reservations", records.ReservationRecord, "run_account", "hour_account", "due_at")
grants = _table("grants", records.Grant, "subject")
tombstones = _table("tombstones", records.Tombstone)
removals = _table("removals", records.RemovalRecord, "tenant at")
holds = _table("holds", records.HoldRecord, "mark", "tenant", "stage kind")
kept = _table("kept", records.KeptRecord, "tenant subject", "record_id", "rollback_id", "due_at")
state_changes = _table("state_changes", records.StateChange, "record_id")
receipts = _table("receipts", records.ReceiptRecord, "subject", "run", "tenant at")
actions = _table("actions", records.ActionRecord, "subject", "receipt_id", "tenant at")
writers = _table("writers", records.WriterRecord)
writer_keys = _table("writer_keys", records.WriterKey, "writer")
tokens = _table("tokens", records.TokenRecord, "digest", "subject", "name")
approvals = _table("approvals", records.ApprovalRecord, "digest", "subject", "due_at", "at id")

meta = Table("meta", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))
policies = Table(
    "policies",
    metadata,
    Column("version", Text, primary_key=True),
    Column("document", JSON, nullable=False),
    Column("first_seen_at", Double, nullable=False),
)
data_keys = Table(
    "data_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("holder", Text, nullable=False, unique=True),
    Column("master_id", Text, nullable=False),
    Column("wrapped", LargeBinary, nullable=False),
)
# On PostgreSQL alone. `data_keys.py` says why.
wrapped_keys = [
    Table(
        f"wrapped_keys_{number}",
        metadata,
        Column("id", Text, primary_key=True),
        Column("wrapped", LargeBinary, nullable=False),
    )
    for number in range(2)
]
# The keys of which PostgreSQL's files may still have a copy.
destroyed_keys = Table(
    "destroyed_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", Double, nullable=False),
    Column("stage", Text, nullable=False),  # `waiting`, `moving` while its table is emptied, then `in_log`.
    Column("log_position", BigInteger),
)
# Apart from `writer_keys`, whose every change enters the journal.
key_uses = Table(
    "key_uses", metadata, Column("id", Text, primary_key=True), Column("at", Double, nullable=False)
)
# The console's forms that have acted. Without the browser's copy of the form, no column can be read.
sent_forms = Table(
    "sent_forms",
    metadata,
    Column("id", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("answer", LargeBinary),
    Column("answer_due_at", Double),  # Null while the first post runs.
)
lineage = Table(
    "lineage",
    metadata,
    Column("parent_id", Text, primary_key=True),
    Column("submission_id", Text, primary_key=True),
)
influence = Table(
    "influence",
    metadata,
    Column("memory_id", Text, primary_key=True),
    Column("receipt_id", Text, primary_key=True),
    sqlite_with_rowid=False,
)
# A memory's earlier states. Its present one is in `memories`.
history = Table(
    "history",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("memory_id", Text, nullable=False, index=True),
    Column("since", Double, nullable=False),
    Column("until", Double, nullable=False),
    Column("state", JSON, nullable=False),
)
_HAS_OWNER = text("owner IS NOT NULL")
outbox = Table(
    "outbox",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("record_id", Text, nullable=False),
    Column("event", Text),
    Column("removal_id", Text),
    Column("vector", LargeBinary),  # Sealed. Spares the index's holder the embedding.
    Column("owner", Text),  # Of the memory, so that a recall finds what the index lacks for it.
    Column("retry_at", Double),  # Set when the index refused the memory.
    Index("outbox_by_channel", "channel", "id"),
    Index("outbox_by_owner", "owner", "channel", sqlite_where=_HAS_OWNER, postgresql_where=_HAS_OWNER),
    sqlite_autoincrement=True,
)
audit = Table(
    "audit",
    metadata,
    Column("tenant", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("at", Double, nullable=False),
    Column("event", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("note", LargeBinary),
    Column("hash", Text, nullable=False),
)
