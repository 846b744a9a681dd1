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
    """Add tombstones for these recalls and their runs. The gate fetches them with the others, in one query."""
    keys = {
        key
        for receipt in receipts
        for key in recall_marks(tx.pseudonyms, receipt.tenant, receipt.run, receipt.id)
    }
    for key in keys - tx.load(Tombstone, keys).keys():
        tx.add(Tombstone(key, _CODE))


def writes_after(tx: Transaction, receipts: Sequence[ReceiptRecord]) -> list[Submission]:
    """The writes that name one of these receipts, or that its run made later. Give the oldest first."""
    first_seen: dict[str, float] = {}
    for receipt in receipts:
        if receipt.run:
            first_seen.setdefault(receipt.run, receipt.at)
    # The broker's clock has whole milliseconds.
    later = [
        write
        for write in tx.find(Submission, run=first_seen)
        if write.received_at > first_seen[write.run or ""] - 1e-3
    ]
    return [*later, *tx.find(Submission, receipt_id=[receipt.id for receipt in receipts])]


def send_to_review(tx: Transaction, writes: Sequence[Submission]) -> list[MemoryRecord]:
    """Warn the reviewer of those that are held, and queue the memories of the others. Gives the latter."""
    for item in tx.load(
        ReviewRecord, [write.id for write in writes if write.outcome == "quarantined"]
    ).values():
        if _CODE not in item.codes.split():
            item.codes += f"{_CODE} "
    written = tx.load(MemoryRecord, [write.id for write in writes if write.supports])
    queued = {item.memory_id for item in tx.find(ReviewRecord, memory_id=written, kind="tainted")}
    suspect = [memory for memory in written.values() if memory.status in LIVING and memory.id not in queued]
    for memory in suspect:
        open_item(tx, memory, "tainted", _CODE)
    # The subject's and a system's words did not come from the run, so they stay in use meanwhile.
    suspend(tx, [memory for memory in suspect if memory.tier == "claim"])
    return suspect
