"""Write a decision into its submission: the outcome, what is kept for it, the audit entry and the event."""

from collections.abc import Sequence
from typing import Any

from memvet.gate.outcome import strictest
from memvet.ledger.transaction import Transaction
from memvet.schemas.reasons import Objection
from memvet.schemas.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import DAY
from memvet.services import effects, signoffs
from memvet.services.judging import Plan
from memvet.services.screening import Inspection
from memvet.services.shelf import Shelf

Author = Signoff | str  # A person with their reason, or a writer's name.

SYSTEM = "memvet"
# Of these, not even an excerpt is kept. Words about another subject would outlive that subject's erasure.
_REMOVED = ("revoked.", "erased.", "auth.", "provenance.parent_subject")


def record(
    tx: Transaction,
    submission: Submission,
    objections: Sequence[Objection],
    event: str,
    by: Author,
    **details: Any,
) -> None:
    """Set the outcome. Any event but `decided` is a new revision; the audit log keeps them all."""
    submission.revision += event != "decided"
    submission.outcome = strictest(objections)
    submission.reasons = [[one.code, one.message] for one in objections]
    codes = [one.code for one in objections]
    submission.codes = f" {' '.join(codes)} "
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
            submission.tenant, submission.subject, event, signoffs.about(tx, submission, by), **details
        )
    else:
        tx.audit(submission.tenant, event, by, **details)
    tx.announce(submission.id, event)


def carry_out(
    tx: Transaction,
    shelf: Shelf,
    submission: Submission,
    inspection: Inspection,
    plan: Plan | None,
    objections: Sequence[Objection],
) -> None:
    """Admit, hold or reject, as the objections say. The submission must not be a support at this point."""
    if submission.outcome == "quarantined":
        close_hold(tx, submission)
    submission.content = submission.due_at = None
    submission.findings = [finding.model_dump() for finding in inspection.findings]
    submission.detectors = inspection.detectors
    outcome = strictest(objections)
    if plan:
        _stamp(tx, submission, plan)
    if plan and outcome == "admitted":
        effects.enact(tx, shelf, submission, plan)
    elif plan and outcome == "quarantined":
        _hold(tx, submission, inspection, plan, objections)
    elif inspection.excerpt and not any(one.code.startswith(_REMOVED) for one in objections):
        category = inspection.candidate.category if inspection.candidate else None
        days = tx.policy.rules(submission.tenant, category).lifetimes.rejected_days
        submission.content = tx.vault.seal(
            submission.tenant, submission.subject, inspection.excerpt()._asdict()
        )
        submission.due_at = submission.received_at + days * DAY


def close_hold(tx: Transaction, submission: Submission) -> None:
    if item := tx.get(ReviewRecord, submission.id):
        tx.delete(item)
    submission.content = submission.due_at = None


def hold_ends(tx: Transaction, submission: Submission, plan: Plan) -> float:
    days = tx.policy.rules(submission.tenant, plan.candidate.category).lifetimes.quarantined_days
    return min(plan.standing.expires_at, submission.received_at + days * DAY)


def _stamp(tx: Transaction, submission: Submission, plan: Plan) -> None:
    standing = plan.standing
    submission.tier, submission.outsider = standing.tier, standing.outsider
    submission.sensitivity, submission.observed_at = standing.sensitivity, standing.observed_at
    submission.parents = plan.parents
    submission.expires_at = standing.expires_at
    if submission.memory_id and (earlier := tx.get(MemoryRecord, submission.memory_id)):
        submission.expires_at = min(standing.expires_at, earlier.expires_at)  # A replay lengthens no life.


def _hold(
    tx: Transaction,
    submission: Submission,
    inspection: Inspection,
    plan: Plan,
    objections: Sequence[Objection],
) -> None:
    masked = any(one.code.endswith(".masked") for one in objections)  # Then the spans no longer fit the text.
    spans = [
        (one.start, one.end) for one in inspection.findings if one.field == "text" and one.kind != "personal"
    ]
    content = {"text": plan.candidate.text, "value": plan.candidate.value, "flagged": [] if masked else spans}
    open_hold(tx, submission, content, objections, hold_ends(tx, submission, plan), strongest_changed(plan))


def open_hold(
    tx: Transaction,
    submission: Submission,
    content: dict[str, Any],
    objections: Sequence[Objection],
    until: float,
    other_id: str | None,
) -> None:
    """Keep a candidate's content for a reviewer, beside the memory `other_id` that it would change."""
    submission.due_at = submission.expires_at = until
    submission.content = tx.vault.seal(submission.tenant, submission.subject, content)
    tx.add(
        ReviewRecord(
            id=submission.id,
            tenant=submission.tenant,
            kind="held",
            submission_id=submission.id,
            codes=f" {' '.join(one.code for one in objections)} ",
            opened_at=submission.received_at,
            expires_at=submission.due_at,
            other_id=other_id,
        )
    )


def strongest_changed(plan: Plan) -> str | None:
    """Of the memories that a candidate would change, the one to show beside it."""
    return max(plan.changed, key=lambda one: (one.pinned, one.tier, one.id)).id if plan.changed else None
