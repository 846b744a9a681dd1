"""For a store that holds copies of memories, and must follow their removal."""

from collections.abc import Collection

from memvet.ledger.queries.records import count_removals
from memvet.records import MemoryRecord
from memvet.services.runtime.deployment import Deployment


def removals_so_far(deployment: Deployment, tenant: str) -> int:
    """It grows with each revocation, rollback and erasure."""
    with deployment.read() as tx:
        return count_removals(tx, tenant)


def active_ids(deployment: Deployment, tenant: str, ids: Collection[str]) -> set[str]:
    """Those of these memories that are in use now. Any copy of the others must go."""
    with deployment.read() as tx:
        return {
            one.id
            for one in tx.load(MemoryRecord, ids).values()
            if one.tenant == tenant and one.status == "active" and one.expires_at > tx.now
        }
