"""The lists of memories, rejections and review items. A page and a count are both taken from one query.

A cursor makes the last page as quick as the first.
"""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Column, ColumnElement, Select, and_, case, false, func, or_, select, true, tuple_

from memvet.errors import InvalidInput
from memvet.ledger.pseudonyms import spellings
from memvet.ledger.sql import subset
from memvet.ledger.tables import approvals, memories, reviews, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import ApprovalRecord, MemoryRecord, ReviewRecord, Submission
from memvet.schemas.listing import Selection
from memvet.schemas.reasons import RULES
from memvet.schemas.token import Identity
from memvet.schemas.vocabulary import Outcome, Status

Purposes = Collection[str] | None  # Those to which the reader is limited. None: all.

IN_USE: tuple[Status, ...] = ("active",)

# The write that an item shows. The one that opened it may have been revoked, while its memory stays on another.
_SHOWN_WRITE = submissions.c.id == case(
    (and_(reviews.c.memory_id.is_not(None), reviews.c.kind != "withheld"), memories.c.lead),
    else_=reviews.c.submission_id,
)


def cursor_after(time: float, row_id: str) -> str:
    return f"{time!r}_{row_id}"


def count(tx: Transaction, listed: Select[Any]) -> int:
    counted = listed.with_only_columns(func.count(), maintain_column_froms=True)
    return tx.connection.execute(counted).scalar_one()


def memories_in(
    tx: Transaction, selection: Selection, statuses: tuple[Status, ...], purposes: Purposes = None
) -> Select[Any]:
    """Select memories by their day of creation or, with a source or a writer, by the days of their writes.

    `IN_USE` leaves out the expired that no sweep has ended yet.
    """
    by_writes = (selection.source or selection.writer) and not selection.by_creation
    wanted = select(memories).where(
        memories.c.tenant == selection.tenant_id,
        memories.c.status.in_(statuses),
        within(memories.c.purposes, purposes),
        *([] if by_writes else _between(memories.c.created_at, selection)),
    )
    if statuses == IN_USE:
        wanted = wanted.where(memories.c.expires_at > tx.now)
    if selection.subject_id:
        wanted = wanted.where(
            memories.c.subject.in_(tx.pseudonyms.subjects(selection.tenant_id, selection.subject_id))
        )
    if selection.source or selection.writer:
        writes = select(submissions.c.memory_id).where(
            submissions.c.op.in_(["add", "update"]),
            *_about(tx, selection),
            *(_between(submissions.c.received_at, selection) if by_writes else []),
        )
        if "revoked" not in statuses:  # A memory that outlived this write is no longer its.
            writes = writes.where(submissions.c.outcome == "admitted")
        wanted = wanted.where(memories.c.id.in_(writes))
    return wanted


def memory_page(tx: Transaction, listed: Select[Any], cursor: str | None, limit: int) -> list[MemoryRecord]:
    """Oldest first."""
    return tx.query(MemoryRecord, paged(listed, memories.c.created_at, memories.c.id, cursor, limit))


def submissions_in(tx: Transaction, selection: Selection, *outcomes: Outcome) -> Select[Any]:
    """Select candidates by their day of receipt. Of an erased one there is nothing left to list."""
    return select(submissions).where(
        submissions.c.tenant == selection.tenant_id,
        submissions.c.outcome.in_(outcomes),
        submissions.c.provenance.is_not(None),
        *_about(tx, selection),
        *_between(submissions.c.received_at, selection),
        *_with_reason(submissions.c.codes, selection),
    )


def rejections_in(
    tx: Transaction, selection: Selection, purposes: Purposes = None, *, mistaken: bool = False
) -> Select[Any]:
    wanted = submissions_in(tx, selection, "rejected").where(within(submissions.c.purposes, purposes))
    return wanted.where(submissions.c.mistaken) if mistaken else wanted


def submission_page(tx: Transaction, listed: Select[Any], cursor: str | None, limit: int) -> list[Submission]:
    """Newest first."""
    page = paged(listed, submissions.c.received_at, submissions.c.id, cursor, limit, newest_first=True)
    return tx.query(Submission, page)


def is_waiting(now: float) -> ColumnElement[bool]:
    """Whether a review item has not lapsed, since a sweep may not have come by."""
    return or_(reviews.c.expires_at.is_(None), reviews.c.expires_at > now)


def items_in(
    tx: Transaction, selection: Selection, purposes: Purposes = None, *, with_write: bool = False
) -> Select[Any]:
    """Select review items by the day they were opened. `with_write` joins the submission that each shows."""
    wanted = select(reviews).where(
        reviews.c.tenant == selection.tenant_id,
        is_waiting(tx.now),
        *_between(reviews.c.opened_at, selection),
        *_with_reason(reviews.c.codes, selection),
    )
    about = _about(tx, selection)
    if not (about or with_write or purposes is not None):
        return wanted
    wanted = wanted.outerjoin(memories, memories.c.id == reviews.c.memory_id)
    wanted = wanted.join(submissions, _SHOWN_WRITE).where(*about)
    if selection.source or selection.subject_id:  # Their indexes spare the join for all other items.
        writes = select(submissions.c.id, submissions.c.memory_id).where(*about).subquery()
        wanted = wanted.where(
            or_(
                reviews.c.submission_id.in_(select(writes.c.id)),
                reviews.c.memory_id.in_(select(writes.c.memory_id)),
            )
        )
    if purposes is None:
        return wanted
    other = memories.alias()
    return wanted.outerjoin(other, other.c.id == reviews.c.other_id).where(
        within(submissions.c.purposes, purposes),
        *(or_(side.c.id.is_(None), subset(side.c.purposes, purposes)) for side in (memories, other)),
    )


def review_page(tx: Transaction, listed: Select[Any], cursor: str | None, limit: int) -> list[ReviewRecord]:
    """Oldest first."""
    return tx.query(ReviewRecord, paged(listed, reviews.c.opened_at, reviews.c.id, cursor, limit))


def within(column: ColumnElement[Any], purposes: Purposes) -> ColumnElement[bool]:
    """`Principal.reaches`, as a condition on a row's purposes."""
    if purposes is None:
        return true()
    return and_(func.json_array_length(column) > 0, subset(column, purposes))


def _about(tx: Transaction, selection: Selection) -> list[Any]:
    tenant, conditions = selection.tenant_id, []
    if selection.subject_id:
        conditions.append(submissions.c.subject.in_(tx.pseudonyms.subjects(tenant, selection.subject_id)))
    if selection.source:
        marks = [tx.pseudonyms.source(tenant, spelling) for spelling in spellings(selection.source)]
        conditions.append(submissions.c.source.in_(marks))
    return conditions + ([submissions.c.writer == selection.writer] if selection.writer else [])


def _between(column: Column[float], selection: Selection) -> list[Any]:
    after = [column >= selection.since.timestamp()] if selection.since else []
    return after + ([column <= selection.until.timestamp()] if selection.until else [])


def _with_reason(codes: Column[str], selection: Selection) -> list[Any]:
    if not (reason := selection.reason):
        return []
    is_whole = selection.whole_code and reason in RULES
    return [codes.contains(f" {reason} " if is_whole else f" {reason}", autoescape=True)]


def approval_page(
    tx: Transaction, roles: Iterable[Identity], cursor: str | None, limit: int, *, waiting: bool
) -> list[ApprovalRecord]:
    """Newest first, within the bounds of any one of these roles."""
    bounds = [
        and_(
            true() if role.has_every_tenant else subset(approvals.c.tenants, role.tenants),
            within(approvals.c.purposes, role.purpose_limit),
        )
        for role in roles
    ]
    wanted = select(approvals).where(or_(false(), *bounds))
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
