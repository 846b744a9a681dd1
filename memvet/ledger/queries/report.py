"""What the report reads. Long results come a page at a time, and the transaction keeps none of their rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Select, Table, func, or_, select

from memvet.ledger.sql import among
from memvet.ledger.tables import TABLE_OF, actions, audit, history, memories, submissions
from memvet.ledger.transaction import Transaction
from memvet.records import ActionRecord, ApprovalRecord, MemoryRecord, ReceiptRecord, RemovalRecord
from memvet.schemas.report import DRILL_TENANTS
from memvet.schemas.vocabulary import LIVING, Status

Dated = TypeVar("Dated", ApprovalRecord, ReceiptRecord, ActionRecord, RemovalRecord)

_PAGE = 1000


class Window(NamedTuple):
    tenant: str | None  # None: all, but for the drills' own.
    since: float | None
    until: float | None

    def over(self, table: Table, time: str) -> list[ColumnElement[bool]]:
        tenant = table.c.tenant
        return [
            ~tenant.startswith(DRILL_TENANTS) if self.tenant is None else tenant == self.tenant,
            *([] if self.since is None else [table.c[time] >= self.since]),
            *([] if self.until is None else [table.c[time] <= self.until]),
        ]


def pages_of(tx: Transaction, kind: type[Dated], window: Window) -> Iterator[list[Dated]]:
    table = TABLE_OF[kind]
    for page in _pages(tx, select(table).where(*window.over(table, "at"))):
        yield [kind(*row) for row in page]


def memories_by_id(tx: Transaction, ids: Iterable[str]) -> dict[str, MemoryRecord]:
    return {
        row.id: MemoryRecord(*row)
        for row in tx.connection.execute(select(memories).where(among(memories.c.id, set(ids))))
    }


def uses_of(tx: Transaction, receipt_ids: Iterable[str]) -> set[tuple[str, str]]:
    """Pairs of a receipt and a memory on it that an action used."""
    used = select(actions.c.receipt_id, actions.c.memory_ids)
    return {
        (receipt_id, memory_id)
        for receipt_id, memory_ids in tx.connection.execute(
            used.where(among(actions.c.receipt_id, receipt_ids))
        )
        for memory_id in memory_ids
    }


def provenances(tx: Transaction, window: Window) -> Iterator[Sequence[Any]]:
    """Pages of each candidate's writer and sealed provenance, but for those that an erasure has wiped."""
    kept = select(submissions.c.writer, submissions.c.provenance).where(
        *window.over(submissions, "received_at"), ~submissions.c.codes.contains(" erased.")
    )
    return _pages(tx, kept)


def ever_admitted(tx: Transaction, window: Window) -> tuple[int, int]:
    """How many of how many candidates. A removal changes the outcome, but leaves the memory's id."""
    return _tally(tx, submissions.c.memory_id.is_not(None), window.over(submissions, "received_at"))


def first_decided_with(tx: Transaction, window: Window, codes: Iterable[str]) -> tuple[int, int]:
    """How many of how many first decisions gave one of these reasons. Only the audit log keeps them all."""
    gave = or_(*(audit.c.details.contains(f'"{code}"', autoescape=True) for code in codes))
    return _tally(tx, gave, [*window.over(audit, "at"), audit.c.event == "decided"])


def now_in_status(tx: Transaction, window: Window, statuses: Iterable[Status]) -> tuple[int, int]:
    """How many of how many memories. An erased one no longer tells what became of it."""
    among = [*window.over(memories, "created_at"), memories.c.status != "erased"]
    return _tally(tx, memories.c.status.in_(statuses), among)


def replacements(tx: Transaction, window: Window) -> Iterator[Sequence[Any]]:
    """Pages of superseded memories: when each was made, its successor observed, and its use ended."""
    last_alive = select(func.max(history.c.until)).where(
        history.c.memory_id == memories.c.id, history.c.state["status"].as_string().in_(LIVING)
    )
    ended = func.coalesce(last_alive.scalar_subquery(), memories.c.since)
    replaced = (
        select(memories.c.created_at, submissions.c.observed_at, ended)
        .join_from(memories, submissions, submissions.c.id == memories.c.successor)
        .where(*window.over(memories, "since"), memories.c.status == "superseded")
    )
    return _pages(tx, replaced)


def _tally(tx: Transaction, holds: ColumnElement[bool], among: list[ColumnElement[bool]]) -> tuple[int, int]:
    part, whole = tx.connection.execute(select(func.count().filter(holds), func.count()).where(*among)).one()
    return part, whole


def _pages(tx: Transaction, statement: Select[*tuple[Any, ...]]) -> Iterator[Sequence[Any]]:
    yield from tx.connection.execute(statement.execution_options(yield_per=_PAGE)).partitions()
