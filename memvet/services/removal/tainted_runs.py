"""A run that recalled a revoked memory may carry it on, in other words. This puts its writes in doubt."""

from collections.abc import Sequence

from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord, ReviewRecord, Submission, Tombstone
from memvet.schemas.vocabulary import LIVING
from memvet.services.lifecycle.derivation import return_to_use
from memvet.services.lifecycle.portable import recall_marks
from memvet.services.lifecycle.review_items import close_item, open_item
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


def clear_runs(tx: Transaction, receipts: Sequence[ReceiptRecord]) -> None:
    """Take back the doubt about these recalls and their runs, unless they returned another revoked memory."""
    related = {*receipts, *tx.find(ReceiptRecord, run={receipt.run for receipt in receipts if receipt.run})}
    recalled = tx.load(MemoryRecord, [line["memory_id"] for receipt in related for line in receipt.memories])
    revoked = {memory.id for memory in recalled.values() if memory.status == "revoked"}
    marks = {
        receipt: recall_marks(tx.pseudonyms, receipt.tenant, receipt.run, receipt.id) for receipt in related
    }
    doubted = [
        receipt for receipt in related if any(line["memory_id"] in revoked for line in receipt.memories)
    ]
    cleared = {key for receipt in receipts for key in marks[receipt]}
    for stone in tx.load(Tombstone, cleared.difference(*(marks[receipt] for receipt in doubted))).values():
        tx.delete(stone)
    writes = writes_after(tx, receipts)
    keys = {write: recall_marks(tx.pseudonyms, write.tenant, write.run, write.receipt_id) for write in writes}
    standing = tx.load(Tombstone, [key for group in keys.values() for key in group])
    ids = [write.id for write in writes if standing.keys().isdisjoint(keys[write])]
    items = tx.find(ReviewRecord, memory_id=ids, kind=("tainted", "contested"))
    contested = {item.memory_id for item in items if item.kind == "contested"}
    for item in items:
        if item.kind == "tainted" and (memory := tx.get(MemoryRecord, item.memory_id or "")):
            close_item(tx, item)
            if memory.status == "suspended" and memory.id not in contested:
                return_to_use(tx, memory)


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
