"""What the metrics read from the ledger, over all tenants."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from memvet.ledger.queries.listings import is_waiting
from memvet.ledger.tables import removals, reviews


class RemovalTally(NamedTuple):
    by_kind: dict[str, int]
    unconfirmed: int
    unconfirmed_since: float | None


def queues(connection: Connection, now: float) -> dict[str, tuple[int, float]]:
    """Give, for each tenant that has review items, how many wait and when the oldest was opened."""
    counted = select(reviews.c.tenant, func.count(), func.min(reviews.c.opened_at)).where(is_waiting(now))
    rows = connection.execute(counted.group_by(reviews.c.tenant))
    return {tenant: (count, oldest) for tenant, count, oldest in rows}


def removal_tally(connection: Connection) -> RemovalTally:
    """Count the removals, and those that are not complete, in one pass."""
    is_open = removals.c.completed_at.is_(None)
    counted = select(
        removals.c.kind, func.count(), func.count().filter(is_open), func.min(removals.c.at).filter(is_open)
    )
    rows = connection.execute(counted.group_by(removals.c.kind)).all()
    return RemovalTally(
        {kind: count for kind, count, _, _ in rows},
        sum(unconfirmed for _, _, unconfirmed, _ in rows),
        min((since for _, _, unconfirmed, since in rows if unconfirmed), default=None),
    )
