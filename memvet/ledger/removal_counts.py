"""A cheap sign that something more has been removed."""

from sqlalchemy import func, select

from memvet.ledger.tables import removals
from memvet.ledger.transaction import Transaction


def count_removals(tx: Transaction, tenant: str) -> int:
    return tx.connection.scalar(select(func.count()).where(removals.c.tenant == tenant)) or 0
