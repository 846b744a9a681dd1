"""What a memory has influenced, and what has corrected it."""

from typing import Any, TypeVar

from sqlalchemy import Select, Text, cast, select

from memvet.ledger.queries.listings import Purposes
from memvet.ledger.tables import TABLE_OF, actions, influence, memories, receipts, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import ActionRecord, MemoryRecord, ReceiptRecord, Submission

R = TypeVar("R", ReceiptRecord, ActionRecord)


def recalls_of(memory: MemoryRecord, purposes: Purposes) -> Select[Any]:
    """Select the recalls, in its own tenant, that returned a memory."""
    wanted = select(receipts).join(influence, influence.c.receipt_id == receipts.c.id)
    wanted = wanted.where(influence.c.memory_id == memory.id, receipts.c.tenant == memory.tenant)
    return wanted if purposes is None else wanted.where(receipts.c.purpose.in_(purposes))


def actions_on(memory: MemoryRecord, purposes: Purposes) -> Select[Any]:
    return select(actions).where(
        actions.c.receipt_id.in_(recalls_of(memory, purposes).with_only_columns(receipts.c.id)),
        cast(actions.c.memory_ids, Text).contains(memory.id),
    )


def newest(tx: Transaction, kind: type[R], listed: Select[Any], skipped: int, limit: int) -> list[R]:
    """Give the newest rows after those skipped, oldest first."""
    table = TABLE_OF[kind]
    ordered = listed.order_by(table.c.at.desc(), table.c.id.desc())
    return tx.query(kind, ordered.offset(skipped).limit(limit))[::-1]


def writes_affecting(tx: Transaction, memory: MemoryRecord) -> list[Submission]:
    """Find the writes, among its owner's, whose effects name a memory."""
    own = select(memories.c.id).where(memories.c.owner == memory.owner)
    names_it = cast(submissions.c.effects, Text).contains(memory.id)
    return tx.query(Submission, select(submissions).where(submissions.c.memory_id.in_(own), names_it))
