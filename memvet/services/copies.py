"""For a store that holds copies of memories, and must follow their removal."""

from memvet.ledger.removal_counts import count_removals
from memvet.services.core import Core


def removals_so_far(core: Core, tenant: str) -> int:
    """It grows with each revocation, rollback and erasure."""
    with core.read() as tx:
        return count_removals(tx, tenant)
