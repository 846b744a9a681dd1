"""The versions of a memory."""

from memvet.ledger.queries.records import linked_rows
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord


def versions_of(tx: Transaction, memory: MemoryRecord) -> list[MemoryRecord]:
    """Find the memories that it replaced or was replaced by, with itself, oldest first."""
    tx.flush()
    found, wave = {memory.id: memory}, [memory]
    while wave:
        later = tx.load(MemoryRecord, [version.successor for version in wave if version.successor]).values()
        earlier = linked_rows(tx, MemoryRecord, "successor", [version.id for version in wave])
        wave = [
            version
            for version in (*later, *earlier)
            if version.id not in found and version.status != "erased"
        ]
        found |= {version.id: version for version in wave}
    return sorted(found.values(), key=lambda version: version.created_at)
