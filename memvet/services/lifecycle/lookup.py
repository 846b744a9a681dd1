"""Fetch a record by id, never across a tenant."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

from memvet.errors import NotFound
from memvet.ledger.pseudonyms import spellings
from memvet.ledger.queries.records import has_writes
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord, ReviewRecord, Submission
from memvet.services.runtime.deployment import Deployment

R = TypeVar("R", Submission, MemoryRecord, ReceiptRecord, ReviewRecord)
S = TypeVar("S", Submission, MemoryRecord, ReceiptRecord)  # Those that have a subject.

_NOUNS = {
    Submission: "decision",
    MemoryRecord: "memory",
    ReceiptRecord: "receipt",
    ReviewRecord: "review item",
}


def lookup(tx: Transaction, kind: type[R], tenant: str, row_id: str) -> R | None:
    """Fetch a tenant's record by id, or None.

    Another tenant's record, or an erased memory, looks exactly like none.
    """
    row = tx.get(kind, row_id) if row_id.isascii() and row_id.isprintable() else None
    return row if row and row.tenant == tenant and getattr(row, "status", None) != "erased" else None


def owned(tx: Transaction, kind: type[R], tenant: str, row_id: str) -> R:
    if (row := lookup(tx, kind, tenant, row_id)) is None:
        raise NotFound(f"This tenant has no such {_NOUNS[kind]}.", code=f"no_{_NOUNS[kind].split()[-1]}")
    return row


def erasable(tx: Transaction, tenant: str, row_id: str) -> MemoryRecord | Submission:
    """Find a memory, or else a candidate that is held or has an excerpt."""
    write = None if lookup(tx, MemoryRecord, tenant, row_id) else lookup(tx, Submission, tenant, row_id)
    return write if write and write.content else owned(tx, MemoryRecord, tenant, row_id)


@contextmanager
def locked(
    deployment: Deployment, kind: type[S], tenant: str, row_id: str, *, keep: bool = True
) -> Iterator[tuple[Transaction, S]]:
    """Open a write transaction that locks the record's subject, and yield it with the record as it then is."""
    with deployment.read() as tx:
        subject = owned(tx, kind, tenant, row_id).subject
    with deployment.write(keep=keep) as tx:
        tx.lock([(tenant, subject)])
        yield tx, owned(tx, kind, tenant, row_id)


def require_tenant(tx: Transaction, tenant: str) -> None:
    """Refuse a tenant that has never had a candidate, so that a typing mistake does not read as success."""
    if not has_writes(tx, tenant=tenant):
        raise NotFound("This ledger has no records of this tenant. Check how it is spelt.", code="no_records")


def pseudonym_in_use(tx: Transaction, tenant: str, column: Literal["source", "consent"], ref: str) -> str:
    """Give the pseudonym of the spelling that the tenant's writers use."""
    pseudonyms: list[str] = [getattr(tx.pseudonyms, column)(tenant, spelling) for spelling in spellings(ref)]
    return next(
        (pseudonym for pseudonym in pseudonyms if has_writes(tx, **{column: pseudonym})), pseudonyms[0]
    )
