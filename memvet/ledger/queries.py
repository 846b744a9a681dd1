"""The look-ups that `Rows.find` cannot express."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, bindparam, delete, select, true

from memvet.ledger.rows import Row
from memvet.ledger.sql import chunks, insert_missing
from memvet.ledger.tables import (
    TABLE_OF,
    history,
    influence,
    lineage,
    memories,
    policies,
    removals,
    submissions,
)
from memvet.ledger.transaction import Transaction
from memvet.schemas.policy import Policy
from memvet.schemas.records import MemoryRecord, ReceiptRecord, RemovalRecord, Submission

R = TypeVar("R", bound=Row)

# How many memories on one topic a new one is compared with.
_RIVALS = 16

_PINNED = select(memories.c.id).where(
    memories.c.owner.in_(bindparam("owners", expanding=True)), memories.c.pinned == true()
)
_OCCASIONS = select(memories.c.id, memories.c.observed_at, memories.c.created_at).where(
    memories.c.id.in_(bindparam("ids", expanding=True))
)


def derived_from(tx: Transaction, memory_ids: Iterable[str]) -> list[Submission]:
    """The submissions that name one of these memories as a parent, whatever their outcome."""
    tx.flush()
    children = select(lineage.c.submission_id)
    ids = [
        child
        for part in chunks(memory_ids)
        for child in tx.connection.scalars(children.where(lineage.c.parent_id.in_(part)))
    ]
    return list(tx.load(Submission, ids).values())


def receipts_of(tx: Transaction, memory_ids: Iterable[str]) -> list[ReceiptRecord]:
    """The recalls that returned one of these memories, oldest first."""
    tx.flush()
    recalls = select(influence.c.receipt_id)
    ids = [
        receipt_id
        for part in chunks(memory_ids)
        for receipt_id in tx.connection.scalars(recalls.where(influence.c.memory_id.in_(part)))
    ]
    return sorted(tx.load(ReceiptRecord, ids).values(), key=lambda receipt: receipt.at)


def on_topics(tx: Transaction, topics: set[str]) -> list[MemoryRecord]:
    """The newest active memories on each topic. One query serves, unless a topic is crowded."""
    active = select(memories).where(memories.c.status == "active")
    found: list[MemoryRecord] = []
    for part in chunks(topics):
        room = _RIVALS * len(part)
        rows = tx.query(MemoryRecord, active.where(memories.c.topic.in_(part)).limit(room))
        if len(rows) == room:
            newest = active.order_by(memories.c.created_at.desc()).limit(_RIVALS)
            rows = [
                row for one in part for row in tx.query(MemoryRecord, newest.where(memories.c.topic == one))
            ]
        found += rows
    return found


def pinned_ids(tx: Transaction, owners: Sequence[str]) -> list[str]:
    return list(tx.connection.scalars(_PINNED, {"owners": owners}))


def occasions(tx: Transaction, memory_ids: Sequence[str]) -> dict[str, float]:
    """When each memory was observed, for those whose writer said so."""
    rows = tx.connection.execute(_OCCASIONS, {"ids": memory_ids})
    return {memory_id: observed for memory_id, observed, created in rows if observed != created}


def past_states(tx: Transaction, memory_ids: Iterable[str]) -> dict[str, list[dict[str, Any]]]:
    """Each memory's earlier states, oldest first, with `since` and `until`."""
    states: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for part in chunks(memory_ids):
        ordered = select(history).where(history.c.memory_id.in_(part)).order_by(history.c.since)
        for row in tx.connection.execute(ordered):
            states[row.memory_id].append(row.state | {"since": row.since, "until": row.until})
    return states


def drop_traces(tx: Transaction, memory_ids: Iterable[str]) -> None:
    """Forget the history of these memories, and which recalls returned them."""
    tx.flush()
    for part in chunks(memory_ids):
        tx.connection.execute(delete(history).where(history.c.memory_id.in_(part)))
        tx.connection.execute(delete(influence).where(influence.c.memory_id.in_(part)))


def drop_influence(tx: Transaction, receipts: Iterable[ReceiptRecord]) -> None:
    pairs = [
        {"seen": item["memory_id"], "by": receipt.id} for receipt in receipts for item in receipt.memories
    ]
    if pairs:
        one = (influence.c.memory_id == bindparam("seen"), influence.c.receipt_id == bindparam("by"))
        tx.connection.execute(delete(influence).where(*one), pairs)


def writes_between(
    tx: Transaction, tenant: str, since: float, until: float, **equal: str
) -> list[Submission]:
    """A writer's or a source's submissions in a period."""
    wanted = select(submissions).where(
        submissions.c.tenant == tenant,
        submissions.c.outcome.in_(["admitted", "quarantined"]),
        submissions.c.received_at.between(since, until),
        *(submissions.c[name] == value for name, value in equal.items()),
    )
    return tx.query(Submission, wanted)


def due(tx: Transaction, kind: type[R], limit: int) -> list[R]:
    """Rows whose time is up, the longest overdue first."""
    table = TABLE_OF[kind]
    return tx.query(kind, select(table).where(table.c.due_at <= tx.now).order_by(table.c.due_at).limit(limit))


def unconfirmed_removals(tx: Transaction) -> list[RemovalRecord]:
    return tx.query(RemovalRecord, select(removals).where(removals.c.completed_at.is_(None)))


def store_policy(connection: Connection, policy: Policy, now: float) -> None:
    insert_missing(
        connection, policies, [{"version": policy.version, "document": policy.document, "first_seen_at": now}]
    )


def policy_document(connection: Connection, version: str) -> dict[str, Any] | None:
    document: dict[str, Any] | None = connection.scalar(
        select(policies.c.document).where(policies.c.version == version)
    )
    return document


def policy_versions(connection: Connection) -> dict[str, float]:
    """Every version that has been in force, with when it was first seen."""
    ordered = select(policies.c.version, policies.c.first_seen_at).order_by(policies.c.first_seen_at)
    return dict(connection.execute(ordered).all())
