"""What the policy keeps for a role, and so is withheld from the subject's link and export."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from memvet.ledger.queries import custody
from memvet.ledger.queries.records import past_states
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord, Submission
from memvet.services.runtime.deployment import Deployment

# The policy's lists whose entries can have `roles`.
LISTS = ("purposes", "categories", "kinds")


@dataclass(frozen=True)
class KeptForRoles:
    """The names of the purposes, categories and kinds that only some roles may recall."""

    purposes: frozenset[str] = frozenset()
    categories: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.purposes or self.categories or self.kinds)

    def includes(self, purposes: Collection[str], categories: Iterable[str], kind: str) -> bool:
        """Whether a record is kept. One that names no purpose, as after an erasure, could have had any."""
        by_name = not (self.purposes.isdisjoint(purposes) and self.categories.isdisjoint(categories))
        return by_name or kind in self.kinds or (bool(self) and not purposes)

    def open_purposes(self, purposes: Iterable[str]) -> list[str]:
        return [purpose for purpose in purposes if purpose not in self.purposes]


@dataclass(frozen=True)
class Withheld:
    """The ids of one subject's records that are kept for a role."""

    kept: KeptForRoles = KeptForRoles()
    memories: frozenset[str] = frozenset()
    decisions: frozenset[str] = frozenset()
    receipts: frozenset[str] = frozenset()

    def counts(self) -> dict[str, int]:
        """By the type of an export's line. Empty when nothing is withheld."""
        ids = {"memory": self.memories, "decision": self.decisions, "receipt": self.receipts}
        return {name: len(group) for name, group in ids.items() if group}


def kept_for_roles(deployment: Deployment, tx: Transaction, tenant: str, subject: str) -> KeptForRoles:
    """By the policy in force. A name that it no longer lists stays as the subject's records knew it."""
    versions = custody.policy_versions_used(tx.connection, tenant, subject)
    earlier = [
        policy.rules(tenant) for version in versions if (policy := deployment.policies.stored(tx, version))
    ]

    def names(listing: str) -> frozenset[str]:
        entries = [entry for rules in earlier for entry in (getattr(rules, listing) or {}).items()]
        in_force = getattr(tx.policy.rules(tenant), listing) or {}
        return frozenset(
            name
            for name, entry in (*entries, *in_force.items())
            if in_force.get(name, entry).roles is not None
        )

    return KeptForRoles(*map(names, LISTS))


def withheld_records(tx: Transaction, subject: str, kept: KeptForRoles) -> Withheld:
    """A record is withheld if any of its purposes or categories, or its kind, is kept."""
    if not kept:
        return Withheld()
    records, writes = tx.find(MemoryRecord, subject=subject), tx.find(Submission, subject=subject)
    memories = {row.id for row in records if kept.includes(row.purposes, row.categories, row.kind)}
    categories = {row.id: row.categories for row in records}
    # A memory that is shown needs the decisions that admitted it, even if they once had more purposes.
    leads = {row.lead for row in records if row.id not in memories}
    past = past_states(tx, [row.id for row in records if row.id not in memories])
    leads |= {state["lead"] for states in past.values() for state in states}
    tx.vault.expect_sealed(write.provenance for write in writes)

    def is_kept(write: Submission) -> bool:
        sent = tx.vault.unseal(write.provenance) or {}
        inherited = [name for parent in write.parents for name in categories.get(parent, ())]
        return not memories.isdisjoint([write.memory_id, sent.get("target")]) or kept.includes(
            write.purposes, [sent.get("category") or "", *inherited], sent.get("kind") or "semantic"
        )

    return Withheld(
        kept,
        frozenset(memories),
        frozenset(write.id for write in writes if write.id not in leads and is_kept(write)),
        frozenset(row.id for row in tx.find(ReceiptRecord, subject=subject) if row.purpose in kept.purposes),
    )
