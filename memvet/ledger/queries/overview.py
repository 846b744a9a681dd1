"""Counts for the console's overview."""

from typing import Any, NamedTuple

from sqlalchemy import func, or_, select

from memvet.ledger.tables import reviews, submissions
from memvet.ledger.transaction import Transaction
from memvet.schemas.vocabulary import OUTCOMES, Outcome

_STOPPED = ("quarantined", "rejected")


class SourceTally(NamedTuple):
    submission_id: str  # Any one of the source's, whose provenance can name it.
    stopped: int
    held: int


def outcomes_between(tx: Transaction, tenant: str, since: float, until: float) -> dict[Outcome, int]:
    counted = (
        select(submissions.c.outcome, func.count())
        .where(*_received(tenant, OUTCOMES, since), submissions.c.received_at < until)
        .group_by(submissions.c.outcome)
    )
    return dict.fromkeys(OUTCOMES, 0) | {row[0]: row[1] for row in tx.connection.execute(counted)}


def stopping_codes(tx: Transaction, tenant: str, since: float) -> list[tuple[Outcome, str, int]]:
    """Count each combination of reason codes among what is held or rejected."""
    groups = (submissions.c.outcome, submissions.c.codes)
    counted = select(*groups, func.count()).where(*_received(tenant, _STOPPED, since)).group_by(*groups)
    return [(outcome, codes, count) for outcome, codes, count in tx.connection.execute(counted)]


def noisiest_sources(tx: Transaction, tenant: str, since: float, limit: int) -> list[SourceTally]:
    counted = (
        select(
            func.min(submissions.c.id),
            func.count(),
            func.count().filter(submissions.c.outcome == "quarantined"),
        )
        .where(*_received(tenant, _STOPPED, since), submissions.c.source.is_not(None))
        .group_by(submissions.c.source)
        .order_by(func.count().desc(), func.max(submissions.c.received_at).desc())
        .limit(limit)
    )
    return [SourceTally(*row) for row in tx.connection.execute(counted)]


def noisiest_writers(tx: Transaction, tenant: str, since: float, limit: int) -> list[tuple[str, int]]:
    stopped = func.count().filter(submissions.c.outcome.in_(_STOPPED))
    counted = (
        select(submissions.c.writer, stopped)
        .where(*_received(tenant, OUTCOMES, since))
        .group_by(submissions.c.writer)
        .order_by(stopped.desc(), submissions.c.writer)
        .limit(limit)
    )
    return [(writer, count) for writer, count in tx.connection.execute(counted)]


def waiting_by_age(tx: Transaction, tenant: str, ages: list[float]) -> tuple[list[int], float | None]:
    """How many open items are at least each of these ages, and when the oldest was opened."""
    counts = [func.count().filter(reviews.c.opened_at <= tx.now - age) for age in ages]
    counted = select(func.min(reviews.c.opened_at), *counts).where(*_open(tx, tenant))
    oldest, *waiting = tx.connection.execute(counted).one()
    return waiting, oldest


def waiting_up_to(tx: Transaction, tenant: str, most: int) -> int:
    """Stops counting at `most`, so that a long queue slows no page."""
    first = select(reviews.c.id).where(*_open(tx, tenant)).limit(most).subquery()
    return tx.connection.scalar(select(func.count()).select_from(first)) or 0


def _received(tenant: str, outcomes: tuple[str, ...], since: float) -> list[Any]:
    return [
        submissions.c.tenant == tenant,
        submissions.c.outcome.in_(outcomes),
        submissions.c.received_at >= since,
    ]


def _open(tx: Transaction, tenant: str) -> list[Any]:
    return [reviews.c.tenant == tenant, or_(reviews.c.expires_at.is_(None), reviews.c.expires_at > tx.now)]
