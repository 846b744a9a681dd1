"""For a store that holds copies of memories, and must follow their removal."""

from collections.abc import Collection

from memvet.ledger.queries import count_removals
from memvet.schemas.records import MemoryRecord
from memvet.services.core import Core


def removals_so_far(core: Core, tenant: str) -> int:
    """It grows with each revocation, rollback and erasure."""
    with core.read() as tx:
        return count_removals(tx, tenant)


def active_ids(core: Core, tenant: str, ids: Collection[str]) -> set[str]:
    """Those of these memories that are in use now. Any copy of the others must go."""
    with core.read() as tx:
        return {
            one.id
            for one in tx.load(MemoryRecord, ids).values()
            if one.tenant == tenant and one.status == "active" and one.expires_at > tx.now
        }
