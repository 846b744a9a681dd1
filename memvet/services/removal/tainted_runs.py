"""A run that recalled a revoked memory may carry it on, in other words. This puts its writes in doubt."""

from collections.abc import Sequence

from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord, ReviewRecord, Submission, Tombstone
from memvet.schemas.vocabulary import LIVING
from memvet.services.lifecycle.portable import recall_marks
from memvet.services.lifecycle.review_items import open_item
from memvet.services.lifecycle.undo import suspend

_CODE = "gate.after_revoked_recall"


def taint_runs(tx: Transaction, receipts: Sequence[ReceiptRecord]) -> None:
    """The gate fetches these marks with the other tombstones, so an ordinary add costs no further query."""
    marks = {mark for one in receipts for mark in recall_marks(tx.pseudonyms, one.tenant, one.run, one.id)}
    for mark in marks - tx.load(Tombstone, marks).keys():
        tx.add(Tombstone(mark, _CODE))


def writes_after(tx: Transaction, receipts: Sequence[ReceiptRecord]) -> list[Submission]:
    """The writes that name one of these receipts, or that its run made later. Give the oldest first."""
    first_seen: dict[str, float] = {}
    for receipt in receipts:
        if receipt.run:
            first_seen.setdefault(receipt.run, receipt.at)
    # The broker's clock has whole milliseconds.
    later = [
        one
        for one in tx.find(Submission, run=first_seen)
        if one.received_at > first_seen[one.run or ""] - 1e-3
    ]
    return [*later, *tx.find(Submission, receipt_id=[receipt.id for receipt in receipts])]


def send_to_review(tx: Transaction, writes: Sequence[Submission]) -> list[MemoryRecord]:
    """Warn the reviewer of those that are held, and queue the memories of the others. Gives the latter."""
    for item in tx.load(ReviewRecord, [one.id for one in writes if one.outcome == "quarantined"]).values():
        if _CODE not in item.codes.split():
            item.codes += f"{_CODE} "
    written = tx.load(MemoryRecord, [one.id for one in writes if one.supports])
    queued = {item.memory_id for item in tx.find(ReviewRecord, memory_id=written, kind="tainted")}
    suspect = [memory for memory in written.values() if memory.status in LIVING and memory.id not in queued]
    for memory in suspect:
        open_item(tx, memory, "tainted", _CODE)
    # The subject's and a system's words did not come from the run, so they stay in use meanwhile.
    suspend(tx, [memory for memory in suspect if memory.tier == "claim"])
    return suspect
