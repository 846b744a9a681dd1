"""Fetch a record by id, never across a tenant."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from memvet.errors import NotFound
from memvet.ledger.transaction import Transaction
from memvet.schemas.records import MemoryRecord, ReceiptRecord, Submission
from memvet.schemas.review import Signoff
from memvet.services.core import Core
from memvet.services.screening import without_secrets

R = TypeVar("R", Submission, MemoryRecord, ReceiptRecord)

_NOUNS = {Submission: "decision", MemoryRecord: "memory", ReceiptRecord: "receipt"}


def owned(tx: Transaction, kind: type[R], tenant: str, row_id: str) -> R:
    """Another tenant's record, or an erased memory, looks exactly like none."""
    row = tx.get(kind, row_id) if row_id.isascii() and row_id.isprintable() else None
    if row is None or row.tenant != tenant or getattr(row, "status", None) == "erased":
        raise NotFound(f"This tenant has no such {_NOUNS[kind]}.")
    return row


@contextmanager
def locked(core: Core, kind: type[R], tenant: str, row_id: str) -> Iterator[tuple[Transaction, R]]:
    """A write transaction that holds the record's subject, and the record as it is once held."""
    with core.read() as tx:
        subject = owned(tx, kind, tenant, row_id).subject
    with core.write() as tx:
        tx.lock([(tenant, subject)])
        yield tx, owned(tx, kind, tenant, row_id)


def vetted(core: Core, signoff: Signoff) -> Signoff:
    """A reason is free text, and somebody will paste the password into it."""
    return Signoff(
        actor=signoff.actor, reason=without_secrets(signoff.reason, core.detectors(core.policy()))[:2000]
    )
