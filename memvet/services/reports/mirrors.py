"""For a store that holds copies of memories, and must follow their admission and removal."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from memvet.errors import Denied
from memvet.ledger.queries.records import count_removals
from memvet.records import MemoryRecord
from memvet.schemas.listing import Page, Selection, every_item
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Copies, CopiesRequest
from memvet.schemas.token import READERS
from memvet.services.lifecycle.lookup import owned
from memvet.services.lifecycle.views import memory_views
from memvet.services.reports.memories import memory_page
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal


def check_copies(deployment: Deployment, principal: Principal, request: CopiesRequest) -> Copies:
    """Say which of these memories are still in use for the purpose. It shows no content, and leaves no receipt."""
    tenant, purpose = request.tenant_id, request.purpose
    principal.require(READERS, tenant)
    principal.require_purposes([purpose])
    if principal.subject_id:
        raise Denied("Copies are checked across subjects, and the token is for one.", code="subject")
    with deployment.read() as tx:
        rows = tx.load(MemoryRecord, request.memory_ids).values()
        return Copies(
            # With the ledger's identity in it, a wrong data folder cannot pass for "everything was erased".
            keeper=f"{deployment.identity[:12]}/{tenant}/{purpose}",
            removals=count_removals(tx, tenant),
            active_ids=[
                row.id
                for row in rows
                if row.tenant == tenant and purpose in row.purposes and row.is_current(tx.now)
            ],
        )


@dataclass(frozen=True)
class Mirror:
    """One tenant and purpose, as a process that has the stores open copies them. It leaves no receipt."""

    deployment: Deployment
    tenant: str
    purpose: str

    @property
    def name(self) -> str:
        """Name the mirror.

        With the ledger's identity in it, a wrong data folder cannot pass for "everything was erased".
        """
        return f"{self.deployment.identity[:12]}/{self.tenant}/{self.purpose}"

    def count_removals(self) -> int:
        with self.deployment.read() as tx:
            return count_removals(tx, self.tenant)

    def active_ids(self, ids: Collection[str]) -> set[str]:
        """Give those of these memories that are in use now. Any copy of the others must go."""
        with self.deployment.read() as tx:
            rows = [row for row in tx.load(MemoryRecord, ids).values() if row.tenant == self.tenant]
            return {row.id for row in rows if row.is_current(tx.now)}

    def memory(self, memory_id: str) -> Memory:
        with self.deployment.read() as tx:
            return memory_views(tx, [owned(tx, MemoryRecord, self.tenant, memory_id)])[0]

    def active_memories(self) -> Iterator[Memory]:
        def page_at(cursor: str | None) -> Page[Memory]:
            with self.deployment.read() as tx:
                return memory_page(
                    tx,
                    Selection(tenant_id=self.tenant),
                    lambda memory: self.purpose in memory.purposes,
                    cursor,
                )

        return every_item(page_at)
