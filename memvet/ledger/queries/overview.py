"""Tallies of the queries in `listings`, for the console's overview."""

from typing import Any

from sqlalchemy import Select, func, select

from memvet.ledger.tables import reviews, submissions
from memvet.ledger.transaction import Transaction


def by_codes(tx: Transaction, listed: Select[Any]) -> list[tuple[list[str], int]]:
    """Count each combination of reason codes in a list of review items or of candidates."""
    codes = listed.selected_columns.codes
    counted = listed.with_only_columns(codes, func.count()).group_by(codes).order_by(codes)
    return [(joined.split(), count) for joined, count in tx.connection.execute(counted)]


def by_source(tx: Transaction, listed: Select[Any], limit: int) -> list[tuple[str, int]]:
    """Count the commonest sources in a list. Each is given by one of its submissions, which can name it."""
    counted = (
        listed.with_only_columns(func.min(submissions.c.id), func.count())
        .where(submissions.c.source.is_not(None))
        .group_by(submissions.c.source)
        .order_by(func.count().desc(), func.max(submissions.c.received_at).desc())
    )
    return [(write_id, count) for write_id, count in tx.connection.execute(counted.limit(limit))]


def noisiest_writers(tx: Transaction, listed: Select[Any], limit: int) -> list[tuple[str, int]]:
    """Count each writer's held and rejected candidates in a list."""
    stopped = func.count().filter(submissions.c.outcome != "admitted")
    counted = listed.with_only_columns(submissions.c.writer, stopped).group_by(submissions.c.writer)
    ranked = counted.order_by(stopped.desc(), submissions.c.writer).limit(limit)
    return [(writer, count) for writer, count in tx.connection.execute(ranked)]


def first_opened(tx: Transaction, items: Select[Any]) -> float | None:
    oldest: float | None = tx.connection.scalar(items.with_only_columns(func.min(reviews.c.opened_at)))
    return oldest


def count_up_to(tx: Transaction, items: Select[Any], most: int) -> int:
    """Stops counting at `most`, so that a long queue slows no page."""
    first = items.with_only_columns(reviews.c.id).limit(most).subquery()
    return tx.connection.scalar(select(func.count()).select_from(first)) or 0
