"""How long a mark on a wrong rejection has an effect."""

from memvet.gate.marks import can_overrule
from memvet.ledger.transaction import Transaction
from memvet.records import Submission, Tombstone


def mark_deadline(tx: Transaction, submission: Submission) -> float | None:
    """Give the time until which a mark lets a resend through, or None if a mark would change nothing.

    That is as long as the excerpt, by which a resend is recognised. A removal ends it.
    """
    if submission.outcome != "rejected" or not submission.content or (submission.due_at or 0) <= tx.now:
        return None
    category = (tx.vault.unseal(submission.provenance) or {}).get("category")
    if not can_overrule(submission.codes.split(), tx.policy.rules(submission.tenant, category)):
        return None
    return None if tx.get(Tombstone, submission.handle) else submission.due_at
