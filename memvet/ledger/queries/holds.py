"""Holds, the records that wait under them, and those that they keep."""

from typing import Any

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Text, cast, func, or_, select

from memvet.ledger.queries.report import Window
from memvet.ledger.sql import among
from memvet.ledger.tables import holds, kept, removals, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, KeptRecord, RemovalRecord, joined_codes
from memvet.schemas.reasons import PAUSED
from memvet.schemas.vocabulary import OUTCOMES

_IS_WAITING = submissions.c.outcome == "quarantined", submissions.c.codes.contains(joined_codes([PAUSED]))


def _named_by(hold: HoldRecord, name: str | None) -> list[ColumnElement[bool]]:
    """Give the conditions on the submissions that a hold names. `name` is its writer or purpose."""
    columns = submissions.c
    if hold.target in ("subject", "source"):
        return [columns[hold.target] == hold.mark]
    within = [columns.tenant == hold.tenant, columns.outcome.in_(OUTCOMES)] if hold.tenant else []
    return [*within, columns.writer == name] if hold.target == "writer" else within


def count_named(tx: Transaction, hold: HoldRecord, name: str | None) -> tuple[int, int]:
    """Count the candidates that a hold names, and those of them that wait."""
    if hold.target == "purpose":
        groups = select(cast(submissions.c.purposes, Text), func.count()).where(*_named_by(hold, name))
        rows = tx.connection.execute(groups.group_by(groups.selected_columns[0]))
        return sum(count for purposes, count in rows if name in from_json(purposes)), 0
    counted = select(func.count(), func.count().filter(*_IS_WAITING)).where(*_named_by(hold, name))
    named, waiting = tx.connection.execute(counted).one()
    return named, waiting


def count_arrivals(
    tx: Transaction, hold: HoldRecord, name: str | None, period: tuple[float, float], window: Window
) -> tuple[int, int]:
    """Of the candidates that a pause names and that arrived in a period, how many of how many were admitted at once."""
    columns = submissions.c
    at_once = columns.outcome == "admitted", columns.revision == 1, columns.decided_at <= period[1]
    counted = select(func.count().filter(*at_once), func.count()).where(
        *_named_by(hold, name), columns.received_at.between(*period), *window.over(submissions, "received_at")
    )
    admitted, arrived = tx.connection.execute(counted).one()
    return admitted, arrived


def supported_ids(tx: Transaction, hold: HoldRecord, name: str | None) -> list[str]:
    """Find the memories that a hold's writes support."""
    tx.flush()
    wanted = select(submissions.c.memory_id).where(*_named_by(hold, name), submissions.c.supports)
    return list(tx.connection.scalars(wanted.distinct()))


def waiting_writes(tx: Transaction, tenant: str | None) -> list[Any]:
    """List the records that wait, in the order of their arrival, with what a pause could name them by."""
    tx.flush()
    columns = submissions.c
    wanted = select(*columns["id", "tenant", "writer", "subject", "source"]).where(*_IS_WAITING)
    if tenant:
        wanted = wanted.where(columns.tenant == tenant)
    # A broker gives many records one millisecond. A position ends with the offset.
    order = columns.received_at, columns.decided_at, func.length(columns.position), columns.position
    return list(tx.connection.execute(wanted.order_by(*order)))


def tenants_of(tx: Transaction, writer: str) -> list[str]:
    """List the tenants in which a writer has written."""
    wanted = select(submissions.c.tenant).where(submissions.c.writer == writer).distinct()
    return sorted(filter(None, tx.connection.scalars(wanted)))


def subject_id_of(tx: Transaction, subject: str) -> str | None:
    """Read a subject's id from any record that still has it, since a hold outlives an erasure and must not."""
    sent = select(submissions.c.provenance).where(
        submissions.c.subject == subject, submissions.c.provenance.is_not(None)
    )
    decided = select(kept.c.content).where(kept.c.subject == subject, kept.c.kind == "decision")
    provenance = tx.vault.unseal(tx.connection.scalar(sent.limit(1)))
    if provenance is None:
        provenance = (tx.vault.unseal(tx.connection.scalar(decided.limit(1))) or {}).get("provenance")
    return (provenance or {}).get("subject_id")


def with_kept(tx: Transaction, holders: set[tuple[str, str | None]]) -> set[tuple[str, str | None]]:
    """Pick the pairs of a tenant and a subject, or none, of which anything is kept."""
    tx.flush()
    wanted = select(kept.c.tenant, kept.c.subject).where(
        among(kept.c.tenant, {tenant for tenant, _ in holders}),
        or_(kept.c.subject.is_(None), among(kept.c.subject, {subject for _, subject in holders if subject})),
    )
    return holders & {(row.tenant, row.subject) for row in tx.connection.execute(wanted.distinct())}


def kept_marks(tx: Transaction, tenant: str) -> dict[str, list[str]]:
    """Give the marks of a tenant's kept records, by id, oldest first."""
    tx.flush()
    wanted = select(kept.c.id, kept.c.marks).where(kept.c.tenant == tenant).order_by(kept.c.at, kept.c.id)
    return dict(tx.connection.execute(wanted).all())


def undoable(tx: Transaction, tenant: str, **equal: str | None) -> list[KeptRecord]:
    """Find what rollbacks have kept for an undo."""
    matches = (kept.c[name] == value for name, value in equal.items())
    return tx.query(KeptRecord, select(kept).where(kept.c.tenant == tenant, kept.c.due_at > tx.now, *matches))


def undo_deadline(tx: Transaction, rollback_id: str) -> float | None:
    """Give the time at which the first of a rollback's kept records that are left goes."""
    tx.flush()
    wanted = select(func.min(kept.c.due_at)).where(kept.c.rollback_id == rollback_id, kept.c.due_at > tx.now)
    deadline: float | None = tx.connection.scalar(wanted)
    return deadline


def held_removals(tx: Transaction, tenant: str) -> list[RemovalRecord]:
    is_held = cast(removals.c.kept, Text) != "[]"
    return tx.query(RemovalRecord, select(removals).where(removals.c.tenant == tenant, is_held))


def half_lifted(tx: Transaction) -> list[HoldRecord]:
    return tx.query(HoldRecord, select(holds).where(holds.c.stage.in_(("lifting", "draining"))))


def standing_pauses(tx: Transaction) -> list[HoldRecord]:
    return tx.find(HoldRecord, stage="standing", kind="pause")
