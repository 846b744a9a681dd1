"""The policies that the ledger has seen."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, func, select

from memvet.ledger.sql import insert_missing
from memvet.ledger.tables import policies, submissions
from memvet.ledger.transaction import Transaction
from memvet.schemas.policy import Policy


def store_policy(connection: Connection, policy: Policy, now: float) -> None:
    insert_missing(
        connection, policies, [{"version": policy.version, "document": policy.document, "first_seen_at": now}]
    )


def policy_document(connection: Connection, version: str) -> dict[str, Any] | None:
    document: dict[str, Any] | None = connection.scalar(
        select(policies.c.document).where(policies.c.version == version)
    )
    return document


def last_policy_file(tx: Transaction) -> str | None:
    """Find the version, other than the defaults, under which something was last decided."""
    last = func.max(submissions.c.decided_at)
    used = select(submissions.c.policy_version).group_by(submissions.c.policy_version).order_by(last.desc())
    versions: Sequence[str] = tx.connection.scalars(used).all()
    return next((version for version in versions if policy_document(tx.connection, version)), None)


def policy_versions(connection: Connection) -> dict[str, float]:
    """List every version that has been in force, with when it was first seen."""
    ordered = select(policies.c.version, policies.c.first_seen_at).order_by(policies.c.first_seen_at)
    return dict(connection.execute(ordered).all())
