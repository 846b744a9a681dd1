"""What goes with a tenant beyond its candidates and memories: its other rows, its access and its keys."""

from collections import Counter
from typing import Any

from memvet.ledger.queries.records import drop_influence
from memvet.ledger.queries.tenants import has_spared_key
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ActionRecord,
    ApprovalRecord,
    Grant,
    KeptRecord,
    ReceiptRecord,
    RemovalRecord,
    ReservationRecord,
    ReviewRecord,
    Submission,
    TokenRecord,
    WriterRecord,
)
from memvet.services.lifecycle.holds import end_undo


def forget_tenant(
    tx: Transaction, tenant: str, receipts: list[ReceiptRecord], actions: list[ActionRecord]
) -> Counter[str]:
    """Give the counts for its receipt. The candidates and memories must have been erased."""
    tokens = [token for token in tx.find(TokenRecord) if tenant in token.tenants]
    counts = _end_access(tx, tenant, tokens)
    kept = tx.find(KeptRecord, tenant=tenant)
    end_undo(tx, [row for row in kept if row.rollback_id])
    for approval in tx.find(ApprovalRecord, tenant=tenant):
        approval.content = approval.due_at = None
    drop_influence(tx, receipts)
    bound = [token for token in tokens if token.subject]
    personal: list[Any] = [*receipts, *actions, *tx.find(Grant, tenant=tenant), *bound]
    named: list[Any] = [
        *personal,
        *kept,
        *tx.find(Submission, tenant=tenant),
        *tx.find(RemovalRecord, tenant=tenant),
    ]
    for row in (*personal, *tx.find(ReviewRecord, tenant=tenant), *tx.find(ReservationRecord, tenant=tenant)):
        tx.delete(row)
    tx.flush()  # Before the keys go, since a legal hold may keep any of these.
    subjects = {row.subject for row in named if row.subject}
    tx.holds.on(subjects)
    tx.vault.expect_holders((tenant, subject) for subject in (*subjects, None))
    for holder in [holder for holder in (*subjects, f"tenant:{tenant}") if tx.vault.has_key(holder)]:
        counts["keys"] += not (holder in subjects and tx.holds.spare_key(tenant, holder))
        tx.vault.destroy(holder)
    held = {hold.mark for hold in tx.holds.legal(subjects)}  # An earlier erasure may have spared the key.
    counts["keys_spared"] = sum(has_spared_key(tx, tenant, subject) for subject in held)
    return +counts


def _end_access(tx: Transaction, tenant: str, tokens: list[TokenRecord]) -> Counter[str]:
    """Revoke what serves this tenant alone, and narrow the rest. The tombstone stops those for every tenant."""
    counts: Counter[str] = Counter()
    for token in (token for token in tokens if token.revoked_at is None):
        if others := [name for name in token.tenants if name != tenant]:
            token.tenants = others
        else:
            token.revoked_at = tx.now
        counts["tokens_narrowed" if others else "tokens"] += 1
    for writer in tx.find(WriterRecord):
        if writer.revoked_at is None and tenant in writer.bounds["tenants"]:
            if others := [name for name in writer.bounds["tenants"] if name != tenant]:
                writer.bounds = writer.bounds | {"tenants": others}
            else:
                writer.revoked_at = tx.now
            counts["writers_narrowed" if others else "writers"] += 1
    return counts
