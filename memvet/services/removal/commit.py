"""Recording a removal in the ledger, the audit log and the journal."""

from dataclasses import asdict
from typing import Any

from memvet.errors import Refused
from memvet.ledger.sql import is_sqlite
from memvet.ledger.transaction import Transaction
from memvet.records import (
    RemovalRecord,
    Submission,
)
from memvet.schemas.proof import Particulars
from memvet.schemas.removal import KeyCopy
from memvet.schemas.review import Signoff
from memvet.services.removal.cascade import execute_removal
from memvet.services.removal.order import RemovalOrder, RemovalResult
from memvet.services.removal.particulars import retentions, seal_particulars


def commit_removal(
    tx: Transaction,
    order: RemovalOrder,
    submissions: list[Submission],
    signoff: Signoff,
    target: dict[str, str | None] | None = None,
) -> tuple[RemovalRecord, RemovalResult]:
    """Carry out a person's removal, and put it in the ledger, the audit log and the journal.

    `target` names what was revoked, and is sealed. In a dry run's transaction, none of this is kept.
    """
    if tx.is_offboarded(order.tenant):
        raise Refused("This tenant has been offboarded already.", code="offboarded")
    holder = order.reason_holder
    is_of_the_erased = holder is not None and tx.is_erased(
        holder
    )  # Sealing anything would make them a key again.
    reached = execute_removal(tx, order, signoff.actor, submissions)
    sealed = tx.vault.seal(order.tenant, order.subject, target) if target and not is_of_the_erased else None
    particulars = _particulars(
        tx, order, reached, signoff.actor, None if is_of_the_erased else signoff.reason
    )
    order.particulars = seal_particulars(tx, order.tenant, holder, particulars)
    record = register_removal(tx, order, reached, signoff.actor, sealed)
    tx.audit(
        order.tenant,
        "erasure" if order.erases else "revocation",
        signoff.actor,
        note=None if is_of_the_erased else tx.seal_note(order.tenant, holder, signoff.reason),
        removal_id=order.id,
        kind=order.kind,
        memories=len(reached.memories),
        **({"block": order.block} if order.erases else {}),
    )
    tx.journal_lines.append(asdict(order))
    return record, reached


def _particulars(
    tx: Transaction, order: RemovalOrder, reached: RemovalResult, actor: str, reason: str | None
) -> Particulars:
    # A global memory is recalled by other tenants too, and their doings are theirs.
    recalls = [receipt for receipt in reached.receipts if receipt.tenant == order.tenant]
    counts = {
        "memories": len(reached.memories),
        "candidates" if order.erases else "held": len(reached.submissions) if order.erases else reached.held,
        "recalls": len(recalls),
        "actions": sum(action.tenant == order.tenant for action in reached.actions),
    }
    if order.kind not in ("subject", "memory"):
        rows: list[Any] = [*reached.submissions, *recalls]
        counts["people"] = len({row.subject for row in rows if row.subject})
    if not order.erases:
        counts["weakened"], counts["restored"] = len(reached.weakened), len(reached.restored)
        counts["sent_to_review"] = sum(memory.tenant == order.tenant for memory in reached.sent_to_review)
    copies: list[KeyCopy] = [] if is_sqlite(tx.connection) else ["database_files", "database_log"]
    retention = tx.policy.retention
    return Particulars(
        actor=tx.clean_actor(actor),
        reason=reason,
        counts=counts | reached.of_tenant,
        key="spared" if reached.key_spared else "destroyed" if reached.key_destroyed else None,
        key_copies=[*copies, "backups"],
        kept=retentions(tx, reached.kept),
        topics_days=max(retention.model_dump(exclude={"backups_days"}).values()),
        backups_days=retention.backups_days,
    )


def register_removal(
    tx: Transaction, order: RemovalOrder, reached: RemovalResult, actor: str, target: bytes | None
) -> RemovalRecord:
    return tx.add(
        RemovalRecord(
            id=order.id,
            tenant=order.tenant,
            kind=order.kind,
            at=order.at,
            entry=asdict(order),
            actor=tx.clean_actor(actor),
            subject=order.subject,
            target=target,
            memories=len(reached.memories),
            kept=reached.kept,
            first_received_at=min((memory.created_at for memory in reached.memories), default=None),
        )
    )
