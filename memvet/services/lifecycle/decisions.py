"""Write a decision into its submission: the outcome, what is kept for it, the audit entry and the event."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from memvet.errors import Refused
from memvet.gate.outcome import strictest
from memvet.ledger.transaction import Transaction
from memvet.records import ReviewRecord, Submission, joined_codes
from memvet.schemas.reasons import PASSAGE_DROPPED, PAUSED, Objection, objection
from memvet.schemas.review import Signoff
from memvet.services.lifecycle.signoffs import with_its_subject_unnamed

_NEVER = datetime(9000, 1, 1, tzinfo=UTC).timestamp()  # The last year that an export can carry.

Author = Signoff | str  # A person with their reason, or a writer's name.
SETTLED = "settled"  # The event that ends a hold.


def record_decision(
    tx: Transaction,
    submission: Submission,
    objections: Sequence[Objection],
    event: str,
    by: Author,
    **details: Any,
) -> None:
    """Set a submission's outcome and reasons, audit them, and announce the decision.

    Any event but `decided` is a new revision; the audit log keeps them all.
    """
    if submission.has_reason(PASSAGE_DROPPED):  # It tells a replay not to take the text from the topic.
        others = [reason for reason in objections if reason.code != PASSAGE_DROPPED]
        objections = [*others, objection(PASSAGE_DROPPED)]
    submission.revision += event != "decided"
    submission.outcome = strictest(objections)
    submission.reasons = [[reason.code, reason.message] for reason in objections]
    codes = [reason.code for reason in objections]
    submission.codes = joined_codes(codes)
    submission.decided_at, submission.policy_version = tx.now, tx.policy.version
    details |= {
        "decision_id": submission.id,
        "revision": submission.revision,
        "outcome": submission.outcome,
        "reasons": codes,
        "tier": submission.tier,
        "memory_id": submission.memory_id,
        "policy_version": submission.policy_version,
    }
    if isinstance(by, Signoff):
        tx.audit_signed(
            submission.tenant,
            submission.subject,
            event,
            with_its_subject_unnamed(tx, submission, by),
            **details,
        )
    else:
        tx.audit(submission.tenant, event, by, **details)
    tx.announce(submission.id, event)


def close_hold(tx: Transaction, submission: Submission) -> None:
    if item := tx.get(ReviewRecord, submission.id):
        tx.delete(item)
    if item or submission.is_paused:
        tx.announce(submission.id, SETTLED)
    submission.content = submission.due_at = None


def open_hold(
    tx: Transaction,
    submission: Submission,
    content: dict[str, Any],
    objections: Sequence[Objection],
    until: float,
    other_id: str | None,
) -> None:
    """Keep a candidate's content for a reviewer, beside the memory `other_id` that it would change.

    A paused one waits for its resume instead: it is in no queue, and does not lapse.
    """
    submission.content = tx.vault.seal(submission.tenant, submission.subject, content)
    if any(reason.code == PAUSED for reason in objections):
        submission.due_at = _NEVER
        return
    submission.due_at = submission.expires_at = until
    tx.add(
        ReviewRecord(
            id=submission.id,
            tenant=submission.tenant,
            kind="held",
            submission_id=submission.id,
            codes=joined_codes(reason.code for reason in objections),
            opened_at=submission.received_at,
            expires_at=submission.due_at,
            other_id=other_id,
        )
    )


def refuse_own_write(tx: Transaction, submission: Submission, signoff: Signoff) -> None:
    agent = (tx.vault.unseal(submission.provenance) or {}).get("agent_id") or ""
    if signoff.actor.casefold() in (submission.writer.casefold(), agent.casefold()):
        raise Refused("No writer approves its own write. Somebody else must.", code="own_write")
