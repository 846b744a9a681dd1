"""The versions of a memory."""

from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord

_MOST_VERSIONS = 100


def versions_of(tx: Transaction, memory: MemoryRecord, most: float = _MOST_VERSIONS) -> list[MemoryRecord]:
    """Find the memories that it replaced or was replaced by, with itself, oldest first."""
    found, wave = {memory.id: memory}, [memory]
    while wave and len(found) < most:
        later = tx.load(MemoryRecord, [version.successor for version in wave if version.successor]).values()
        earlier = tx.find(MemoryRecord, successor=[version.id for version in wave])
        wave = [
            version
            for version in (*later, *earlier)
            if version.id not in found and version.status != "erased"
        ]
        found |= {version.id: version for version in wave}
    return sorted(found.values(), key=lambda version: version.created_at)
