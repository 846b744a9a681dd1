"""What an erasure takes beyond the content."""

from dataclasses import MISSING, fields
from typing import Any

from memvet.ledger.queries.records import drop_influence, drop_traces
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ActionRecord,
    ApprovalRecord,
    Grant,
    MemoryRecord,
    ReceiptRecord,
    Submission,
    TokenRecord,
)
from memvet.services.removal.order import RemovalOrder, RemovalResult
from memvet.services.removal.tenant_wide import forget_tenant

# Ids, times, pseudonyms and the gate's own verdict. A column that is not listed here is emptied.
_KEPT_BY_ERASURE = {
    Submission: {
        *("id", "tenant", "handle", "digest", "writer", "position", "subject", "source", "source_type", "op"),
        *(
            "received_at",
            "decided_at",
            "observed_at",
            "expires_at",
            "policy_version",
            "detectors",
            "revision",
        ),
        *("outcome", "reasons", "codes", "holds_id", "final", "mistaken", "ceiling", "tier", "promoted"),
        *("attested_by", "outsider", "memory_id", "parents", "effects"),
    },
    MemoryRecord: {
        *("id", "tenant", "scope", "owner", "subject", "kind", "lead", "tier", "outsider", "status"),
        *("created_at", "observed_at", "confirmed_at", "expires_at", "since", "successor", "conflicts"),
    },
}


_EMPTY = {"sensitivity": "none"}  # For a column that has no default and cannot be null.


def wipe(tx: Transaction, order: RemovalOrder, reached: RemovalResult) -> None:
    """Take what an erasure takes beyond the content: provenance, history and the traces in receipts."""
    for submission in reached.submissions:
        _blank(submission)
    gone = {memory.id for memory in reached.memories}
    for memory in reached.memories:
        _blank(memory)
    drop_traces(tx, gone)
    for receipt in reached.receipts:
        receipt.memories = [item for item in receipt.memories if item["memory_id"] not in gone]
    for action in reached.actions:
        if order.kind != "tenant" or action.tenant == order.tenant:
            action.content = None
        action.memory_ids = [memory_id for memory_id in action.memory_ids if memory_id not in gone]
    if order.kind == "subject" and order.mark:
        _forget_subject(tx, order.tenant, order.mark, order.at, reached)
    if order.kind == "tenant":
        reached.receipts = tx.find(ReceiptRecord, tenant=order.tenant)
        reached.actions = tx.find(ActionRecord, tenant=order.tenant)
        reached.of_tenant = forget_tenant(tx, order.tenant, reached.receipts, reached.actions)
        reached.of_tenant["global_memories"] = sum(memory.scope == "global" for memory in reached.memories)
        reached.key_destroyed, reached.key_spared = (
            reached.of_tenant[name] > 0 for name in ("keys", "keys_spared")
        )


def _blank(row: Submission | MemoryRecord) -> None:
    """Empty every column that an erasure does not keep."""
    for column in fields(row):
        if column.name not in _KEPT_BY_ERASURE[type(row)]:
            empty = _EMPTY.get(column.name, None if column.default is MISSING else column.default)
            setattr(row, column.name, [] if isinstance(getattr(row, column.name), list) else empty)


def _forget_subject(tx: Transaction, tenant: str, subject: str, at: float, reached: RemovalResult) -> None:
    # Only an import can find something newer: what the person said after their erasure stays theirs.
    has_newer = any(submission.provenance for submission in tx.find(Submission, subject=subject))
    reached.receipts = [
        receipt for receipt in tx.find(ReceiptRecord, subject=subject) if not has_newer or receipt.at <= at
    ]
    reached.actions = tx.find(ActionRecord, receipt_id=[receipt.id for receipt in reached.receipts])
    drop_influence(tx, reached.receipts)
    for approval in tx.find(ApprovalRecord, subject=subject):
        approval.content = approval.due_at = None
    rows: list[Any] = [*reached.receipts, *reached.actions]
    if not has_newer:
        rows += [*tx.find(Grant, subject=subject), *tx.find(TokenRecord, subject=subject)]
    for row in rows:  # Before the key goes, since a legal hold may keep them.
        tx.delete(row)
    if not has_newer:
        had_key = tx.vault.has_key(subject)
        reached.key_spared = had_key and tx.holds.spare_key(tenant, subject)
        reached.key_destroyed = had_key and not reached.key_spared
        tx.vault.destroy(subject)
