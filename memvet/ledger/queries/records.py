"""The look-ups that `UnitOfWork.find` cannot express."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cache
from itertools import compress
from typing import Any, TypeVar

from sqlalchemy import Select, and_, bindparam, delete, exists, func, or_, select, true

from memvet.ledger.sql import among, insert_missing, select_rows
from memvet.ledger.tables import (
    TABLE_OF,
    history,
    influence,
    lineage,
    memories,
    removals,
    state_changes,
    submissions,
)
from memvet.ledger.transaction import Transaction
from memvet.ledger.unit_of_work import Row
from memvet.records import MemoryRecord, ReceiptRecord, RemovalRecord, StateChange, Submission
from memvet.schemas.vocabulary import OUTCOMES

R = TypeVar("R", bound=Row)


_CHILDREN = select(lineage.c.submission_id).where(among(lineage.c.parent_id))
_RECALLS = select(influence.c.receipt_id).where(among(influence.c.memory_id))
_RECALLED = _RECALLS.limit(1)
_PINNED = select(memories.c.id).where(among(memories.c.owner), memories.c.pinned == true())
_STATUSES = select(memories.c.id, memories.c.status).where(among(memories.c.id))
_OCCASIONS = select(memories.c.id, func.nullif(memories.c.observed_at, memories.c.created_at)).where(
    among(memories.c.id)
)


def link_to_parents(tx: Transaction, submission: Submission) -> None:
    """Write lineage ahead of the flush, so that a correction later in the batch finds this child."""
    edges = [{"parent_id": parent, "submission_id": submission.id} for parent in submission.parents]
    insert_missing(tx.connection, lineage, edges)


def children_of(tx: Transaction, memory_ids: Iterable[str]) -> list[Submission]:
    """The submissions that name one of these memories as a parent, whatever their outcome."""
    return _by_ids(tx, Submission, _CHILDREN, parent_id=list(memory_ids))


def linked_rows(
    tx: Transaction, kind: type[R], column: str, values: Iterable[str], /, **stored: Any
) -> list[R]:
    """Find the rows whose `column` had one of the values at the last flush, for a walk that changes no link.

    `find` would flush, and so look at every loaded row, at each of a long lineage's steps.
    """
    return _by_ids(tx, kind, _ids_where(kind, (column, *stored)), **{column: list(values)}, **stored)


def _by_ids(tx: Transaction, kind: type[R], ids: Select[Any], /, **given: Any) -> list[R]:
    if not all(given.values()):
        return []
    return list(tx.load(kind, tx.connection.scalars(ids, given).all()).values())


@cache
def _ids_where(kind: type[Any], columns: tuple[str, ...]) -> Select[Any]:
    table = TABLE_OF[kind]
    return select(table.c.id).where(*(among(table.c[name]) for name in columns))


def is_known_to(tx: Transaction, memory_id: str, submission: Submission) -> bool:
    """Whether anybody has recalled the memory, or this submission's writer has stated it before."""
    stated = select(submissions.c.id).where(
        submissions.c.memory_id == memory_id,
        submissions.c.writer == submission.writer,
        submissions.c.id != submission.id,
        submissions.c.supports,
    )
    recalled = tx.connection.scalar(_RECALLED, {"memory_id": [memory_id]})
    return (recalled or tx.connection.scalar(stated.limit(1))) is not None


def receipts_of(tx: Transaction, memory_ids: Iterable[str]) -> list[ReceiptRecord]:
    """The recalls that returned one of these memories, oldest first."""
    tx.flush()
    receipts = _by_ids(tx, ReceiptRecord, _RECALLS, memory_id=list(memory_ids))
    return sorted(receipts, key=lambda receipt: receipt.at)


def newest_statements(tx: Transaction, column: str, values: set[str], most: int) -> list[MemoryRecord]:
    """Find the newest active memories with a topic, by `topic` or `owner`. One query serves, unless crowded."""
    if not values:
        return []
    together, singly = _statements_by(column)
    room = most * len(values)
    rows = tx.query(MemoryRecord, together.params(**{column: list(values)}, room=room))
    if len(rows) < room:
        return rows
    return [row for value in values for row in _by_ids(tx, MemoryRecord, singly, value=value, most=most)]


@cache
def _statements_by(column: str) -> tuple[Select[Any], Select[Any]]:
    is_read = memories.c.status == "active", memories.c.topic.is_not(None)
    newest = select(memories.c.id).where(memories.c[column] == bindparam("value"), *is_read)
    return (
        select(memories).where(among(memories.c[column]), *is_read).limit(bindparam("room")),
        newest.order_by(memories.c.created_at.desc()).limit(bindparam("most")),
    )


def pinned_ids_of(tx: Transaction, owners: Sequence[str]) -> list[str]:
    return [memory_id for (memory_id,) in select_rows(tx.connection, _PINNED, owner=list(owners))]


def owners_in_use(tx: Transaction, owners: Sequence[str]) -> list[str]:
    """Give those of these owners that have an active memory."""
    values = {f"owner_{number}": owner for number, owner in enumerate(owners)}
    return list(compress(owners, select_rows(tx.connection, _have_memories(len(owners)), **values)[0]))


@cache
def _have_memories(count: int) -> Select[*tuple[Any, ...]]:
    active = exists().where(memories.c.status == "active")
    return select(
        *(active.where(memories.c.owner == bindparam(f"owner_{number}")) for number in range(count))
    )


def statuses_of(tx: Transaction, memory_ids: Sequence[str]) -> dict[str, str]:
    return {row[0]: row[1] for row in select_rows(tx.connection, _STATUSES, id=list(memory_ids))}


def observation_times(tx: Transaction, memory_ids: Sequence[str]) -> dict[str, float | None]:
    """Give when each of these memories that exists was observed: None unless its writer said so."""
    return {row[0]: row[1] for row in select_rows(tx.connection, _OCCASIONS, id=list(memory_ids))}


def past_states(tx: Transaction, memory_ids: Iterable[str]) -> dict[str, list[dict[str, Any]]]:
    """Give each memory's earlier states, oldest first, with `since` and `until`."""
    states: dict[str, list[dict[str, Any]]] = defaultdict(list)
    ordered = select(history).where(among(history.c.memory_id, memory_ids)).order_by(history.c.since)
    for row in tx.connection.execute(ordered):
        states[row.memory_id].append(row.state | {"since": row.since, "until": row.until})
    return states


def drop_traces(tx: Transaction, memory_ids: set[str]) -> None:
    """Forget the history of these memories, and which recalls returned them."""
    tx.flush()
    for table in (history, influence):
        tx.connection.execute(delete(table).where(among(table.c.memory_id, memory_ids)))


def drop_influence(tx: Transaction, receipts: Iterable[ReceiptRecord]) -> None:
    pairs = [
        {"seen": item["memory_id"], "by": receipt.id} for receipt in receipts for item in receipt.memories
    ]
    if pairs:
        is_pair = (influence.c.memory_id == bindparam("seen"), influence.c.receipt_id == bindparam("by"))
        tx.connection.execute(delete(influence).where(*is_pair), pairs)


def writes_between(
    tx: Transaction, tenant: str, since: float, until: float, **equal: str
) -> list[Submission]:
    """Find all that a writer or a source sent in a period."""
    wanted = select(submissions).where(
        submissions.c.tenant == tenant,
        submissions.c.outcome.in_(OUTCOMES),
        submissions.c.received_at.between(since, until),
        *(submissions.c[name] == value for name, value in equal.items()),
    )
    return tx.query(Submission, wanted)


def has_writes(tx: Transaction, **equal: str) -> bool:
    wanted = select(submissions.c.id).where(*(submissions.c[name] == value for name, value in equal.items()))
    return tx.connection.scalar(wanted.limit(1)) is not None


def holding_content(tx: Transaction, tenant: str, subject: str | None) -> list[Submission]:
    """Find a subject's, or else the tenant's shared, candidates that are held or have an excerpt."""
    whose = submissions.c.subject == subject, submissions.c.tenant == tenant
    return tx.query(Submission, select(submissions).where(*whose, submissions.c.due_at.is_not(None)))


def marked_rejections(tx: Transaction, tenant: str) -> list[Submission]:
    """Find the rejections whose mark waits for a resend, and that still have their excerpt."""
    columns = submissions.c
    marked = select(submissions).where(columns.tenant == tenant, columns.mark_admits)
    return tx.query(Submission, marked.where(columns.due_at > tx.now))


def reviewed(tx: Transaction, tenant: str) -> list[Submission]:
    """Find the candidates that a person may have released, rejected or marked, oldest first."""
    columns = submissions.c
    has_excerpt = and_(columns.outcome == "admitted", columns.due_at.is_not(None))
    query = select(submissions).where(
        columns.tenant == tenant, or_(columns.final, columns.mistaken, has_excerpt)
    )
    return tx.query(Submission, query.order_by(columns.received_at, columns.id))


def due_rows(tx: Transaction, kind: type[R], limit: int) -> list[R]:
    """Find the rows whose time is up, the longest overdue first."""
    table = TABLE_OF[kind]
    return tx.query(kind, select(table).where(table.c.due_at <= tx.now).order_by(table.c.due_at).limit(limit))


def unconfirmed_removals(tx: Transaction) -> list[RemovalRecord]:
    return tx.query(RemovalRecord, select(removals).where(removals.c.completed_at.is_(None)))


def count_removals(tx: Transaction, tenant: str) -> int:
    return tx.connection.execute(select(func.count()).where(removals.c.tenant == tenant)).scalar_one()


def record_state_change(tx: Transaction, change: StateChange) -> bool:
    """Keep a line of the journal. False if the ledger has it, waiting for its author if need be, or a later one."""
    is_new = insert_missing(tx.connection, state_changes, [asdict(change)])
    others = tx.find(StateChange, record_id=change.record_id, kind=change.kind)
    return is_new and all(other.at <= change.at for other in others)
