"""What the metrics read from the ledger, over all tenants."""

from sqlalchemy import Connection, func, select

from memvet.ledger.tables import removals, reviews


def queues(connection: Connection) -> dict[str, tuple[int, float]]:
    """Give, for each tenant that has review items, how many wait and when the oldest was opened."""
    counted = select(reviews.c.tenant, func.count(), func.min(reviews.c.opened_at)).group_by(reviews.c.tenant)
    return {tenant: (count, oldest) for tenant, count, oldest in connection.execute(counted)}


def removal_counts(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(removals.c.kind, func.count()).group_by(removals.c.kind)).all())


def unconfirmed_removals(connection: Connection) -> tuple[int, float | None]:
    """Give how many removals are not complete, and when the oldest was made."""
    waiting = select(func.count(), func.min(removals.c.at)).where(removals.c.completed_at.is_(None))
    count, oldest = connection.execute(waiting).one()
    return count, oldest
