"""What the ledger holds of a whole tenant."""

from typing import Any

from sqlalchemy import func, select

from memvet.ledger.holds import key_holder
from memvet.ledger.queries.listings import paged
from memvet.ledger.tables import data_keys, memories, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.vocabulary import Outcome


def in_use(tx: Transaction) -> dict[str, tuple[int, int]]:
    """Count each tenant's active memories, and their subjects."""
    counted = select(memories.c.tenant, func.count(), func.count(memories.c.subject.distinct()))
    counted = counted.where(memories.c.status == "active", memories.c.expires_at > tx.now)
    return {row[0]: (row[1], row[2]) for row in tx.connection.execute(counted.group_by(memories.c.tenant))}


def has_spared_key(tx: Transaction, tenant: str, subject: str) -> bool:
    """Say whether a legal hold still keeps the key that an erasure would have destroyed."""
    spared = select(data_keys.c.id).where(data_keys.c.holder.startswith(f"{key_holder(tenant, subject)} "))
    return tx.connection.scalar(spared.limit(1)) is not None


def content_page(
    tx: Transaction, tenant: str, outcome: Outcome | None, cursor: str | None, limit: int
) -> list[Any]:
    """Page through the memories that have content or, with an outcome, the candidates that have."""
    table = submissions if outcome else memories
    wanted = select(table).where(table.c.tenant == tenant, table.c.content.is_not(None))
    if outcome is None:
        return tx.query(MemoryRecord, paged(wanted, table.c.created_at, table.c.id, cursor, limit))
    wanted = wanted.where(table.c.outcome == outcome)
    return tx.query(Submission, paged(wanted, table.c.received_at, table.c.id, cursor, limit))
