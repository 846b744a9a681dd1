"""Pages of memories, decisions and review items. A cursor makes the last page as quick as the first."""

from typing import Any

from sqlalchemy import Column, Select, func, or_, select, tuple_

from memvet.errors import InvalidInput
from memvet.ledger.tables import approvals, memories, reviews, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import ApprovalRecord, MemoryRecord, ReviewRecord, Submission
from memvet.schemas.listing import Selection
from memvet.schemas.vocabulary import Outcome, Status


def cursor_after(time: float, row_id: str) -> str:
    return f"{time!r}_{row_id}"


def memory_page(
    tx: Transaction, selection: Selection, statuses: tuple[Status, ...], cursor: str | None, limit: int
) -> list[MemoryRecord]:
    """Oldest first. With a source or a writer, the dates apply to their writes."""
    wanted = select(memories).where(memories.c.tenant == selection.tenant_id, memories.c.status.in_(statuses))
    if selection.subject_id:
        wanted = wanted.where(
            memories.c.subject == tx.pseudonyms.subject(selection.tenant_id, selection.subject_id)
        )
    if selection.source or selection.writer:
        writes = select(submissions.c.memory_id).where(
            submissions.c.op.in_(["add", "update"]),
            *_about(tx, selection),
            *_between(submissions.c.received_at, selection),
        )
        if "revoked" not in statuses:  # A memory that outlived this write is no longer its.
            writes = writes.where(submissions.c.outcome == "admitted")
        wanted = wanted.where(memories.c.id.in_(writes))
    else:
        wanted = wanted.where(*_between(memories.c.created_at, selection))
    return tx.query(MemoryRecord, paged(wanted, memories.c.created_at, memories.c.id, cursor, limit))


def submission_page(
    tx: Transaction, selection: Selection, outcome: Outcome, cursor: str | None, limit: int, *, mistaken: bool
) -> list[Submission]:
    """Newest first."""
    wanted = select(submissions).where(
        submissions.c.tenant == selection.tenant_id,
        submissions.c.outcome == outcome,
        *_about(tx, selection),
        *_between(submissions.c.received_at, selection),
        *_with_reason(submissions.c.codes, selection),
    )
    if mistaken:
        wanted = wanted.where(submissions.c.mistaken)
    page = paged(wanted, submissions.c.received_at, submissions.c.id, cursor, limit, newest_first=True)
    return tx.query(Submission, page)


def review_page(tx: Transaction, selection: Selection, cursor: str | None, limit: int) -> list[ReviewRecord]:
    """Oldest first."""
    wanted = select(reviews).where(
        reviews.c.tenant == selection.tenant_id,
        or_(reviews.c.expires_at.is_(None), reviews.c.expires_at > tx.now),
        *_between(reviews.c.opened_at, selection),
        *_with_reason(reviews.c.codes, selection),
    )
    if about := _about(tx, selection):
        wanted = wanted.join(submissions, submissions.c.id == reviews.c.submission_id).where(*about)
    return tx.query(ReviewRecord, paged(wanted, reviews.c.opened_at, reviews.c.id, cursor, limit))


def queue_size(tx: Transaction, tenant: str | None = None) -> tuple[int, float | None]:
    """How many items wait, and when the oldest was opened."""
    counted = select(func.count(), func.min(reviews.c.opened_at))
    count, oldest = tx.connection.execute(
        counted if tenant is None else counted.where(reviews.c.tenant == tenant)
    ).one()
    return count, oldest


def _about(tx: Transaction, selection: Selection) -> list[Any]:
    tenant, conditions = selection.tenant_id, []
    if selection.subject_id:
        conditions.append(submissions.c.subject == tx.pseudonyms.subject(tenant, selection.subject_id))
    if selection.source:
        conditions.append(submissions.c.source == tx.pseudonyms.source(tenant, selection.source))
    if selection.writer:
        conditions.append(submissions.c.writer == selection.writer)
    return conditions


def _between(column: Column[float], selection: Selection) -> list[Any]:
    after = [column >= selection.since.timestamp()] if selection.since else []
    return after + ([column <= selection.until.timestamp()] if selection.until else [])


def _with_reason(codes: Column[str], selection: Selection) -> list[Any]:
    return [codes.contains(f" {selection.reason}", autoescape=True)] if selection.reason else []


def approval_page(tx: Transaction, cursor: str | None, limit: int, *, waiting: bool) -> list[ApprovalRecord]:
    """Newest first."""
    wanted = select(approvals)
    if waiting:
        is_open = approvals.c.status.in_(["pending", "granted"]), approvals.c.content.is_not(None)
        wanted = wanted.where(*is_open, approvals.c.expires_at > tx.now)
    return tx.query(
        ApprovalRecord, paged(wanted, approvals.c.at, approvals.c.id, cursor, limit, newest_first=True)
    )


def paged(
    wanted: Select[Any],
    time: Column[float],
    row_id: Column[str],
    cursor: str | None,
    limit: int,
    *,
    newest_first: bool = False,
) -> Select[Any]:
    if cursor:
        last_time, _, last_id = cursor.partition("_")
        try:
            last = (float(last_time), last_id)
        except ValueError:
            raise InvalidInput("The cursor is not one that a page returned.", code="cursor") from None
        wanted = wanted.where(tuple_(time, row_id) < last if newest_first else tuple_(time, row_id) > last)
    return wanted.order_by(*((time.desc(), row_id.desc()) if newest_first else (time, row_id))).limit(limit)
