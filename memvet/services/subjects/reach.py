"""Which of a person's records a link shows, and which it may change outright."""

from collections.abc import Iterable
from dataclasses import replace

from memvet.errors import NotFound
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.memory import Memory
from memvet.schemas.review import Signoff
from memvet.schemas.writer import SUBJECT
from memvet.services.lifecycle.role_limits import Withheld, kept_for_roles, withheld_records
from memvet.services.lifecycle.views import memory_views
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

# The audit log outlives the subject's key, so it never has their name.
SIGNOFF = Signoff(actor=SUBJECT.name, reason="On the subject's own page.")
OUT_OF_USE = "This memory is not in use, so it cannot be changed this way."


def person_of(link: Principal) -> tuple[str, str]:
    """Give the tenant and the subject whose link this is."""
    link.require(("subject",))
    return link.tenants[0], link.subject_id or ""


class Reach:
    """One person's records within a transaction, as a link or an officer may see them.

    A link shows each memory that has one of its purposes, since agents recall it for that purpose. Like the
    export, it leaves out what the policy keeps for a role, but for a purpose that its issuer has named.
    """

    def __init__(
        self, deployment: Deployment, tx: Transaction, principal: Principal, tenant: str, subject_id: str
    ) -> None:
        self.tx, self.principal, self.tenant = tx, principal, tenant
        self.subject = tx.pseudonyms.subject(tenant, subject_id)
        self.withheld = Withheld()
        if principal.role == "subject":
            kept = kept_for_roles(deployment, tx, tenant, self.subject)
            kept = replace(kept, purposes=kept.purposes.difference(principal.purposes))
            self.withheld = withheld_records(tx, self.subject, kept)
        self.records = {
            row.id: row
            for row in sorted(tx.find(MemoryRecord, subject=self.subject), key=lambda row: -row.created_at)
            if row.status != "erased" and row.id not in self.withheld.memories and self.purposes_of(row)
        }

    @classmethod
    def of_link(cls, deployment: Deployment, tx: Transaction, link: Principal) -> "Reach":
        return cls(deployment, tx, link, *person_of(link))

    def purposes_of(self, memory: MemoryRecord | Memory) -> list[str]:
        return [purpose for purpose in memory.purposes if self.principal.reaches([purpose])]

    def has_whole(self, memory_id: str) -> bool:
        """Whether it shows the memory, and changing that would touch no other purpose."""
        return memory_id in self.records and self.principal.reaches(self.records[memory_id].purposes)

    def shows(self, write: Submission) -> bool:
        is_open = write.subject == self.subject and write.id not in self.withheld.decisions
        return is_open and self.principal.reaches(write.purposes)

    def writes(self) -> list[Submission]:
        """List the candidates that it shows, oldest first."""
        found = filter(self.shows, self.tx.find(Submission, subject=self.subject))
        return sorted(found, key=lambda write: write.received_at)

    def memory(self, memory_id: str) -> MemoryRecord:
        """Fetch a memory for a link, which acts only on what it shows."""
        if memory_id not in self.records:
            raise NotFound("This tenant has no such memory.", code="no_memory")
        return self.records[memory_id]

    def views(self, memory_ids: Iterable[str | None]) -> list[Memory]:
        """Give those of these memories that it shows."""
        records = [self.records[name] for name in dict.fromkeys(memory_ids) if name in self.records]
        return [self._narrowed(memory) for memory in memory_views(self.tx, records)]

    def _narrowed(self, memory: Memory) -> Memory:
        if self.principal.has_every_purpose and not self.withheld.memories:
            return memory
        return memory.model_copy(
            update={
                "purposes": self.purposes_of(memory),
                "conflicts_with": [other for other in memory.conflicts_with if other in self.records],
                "derived_from": [other for other in memory.derived_from if other in self.records],
                "superseded_by": memory.superseded_by if memory.superseded_by in self.records else None,
            }
        )
