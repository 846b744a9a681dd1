"""The excerpt that a reviewer's rejection keeps, as the gate's own rejections do."""

from collections.abc import Iterable

from memvet.classifiers.fields import across_fields, content_fields
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.finding import Finding
from memvet.schemas.vocabulary import DAY
from memvet.services.admission.apply import MOST_FINDINGS
from memvet.services.admission.excerpts import Excerpt, excerpt_of
from memvet.services.lifecycle.views import content_of, stored_candidate
from memvet.services.review.examples import excerpt_to_learn_from
from memvet.services.runtime.deployment import Deployment

Excerpts = dict[bytes | None, Excerpt]  # By the sealed content that each was cut from.


def excerpts_to_keep(
    deployment: Deployment, tx: Transaction, rejected: Iterable[tuple[Submission, MemoryRecord | None]]
) -> Excerpts:
    """Cut them from held candidates, or from the memories that writes state.

    It may run the detectors, so call it before taking a lock. Content that changes meanwhile then finds no excerpt.
    """
    return {
        (memory or write).content: excerpt
        for write, memory in rejected
        if (excerpt := _excerpt(deployment, tx, write, memory))
    }


def _excerpt(
    deployment: Deployment, tx: Transaction, write: Submission, memory: MemoryRecord | None
) -> Excerpt | None:
    """None if nothing is safe to keep."""
    if memory is None and (excerpt := excerpt_to_learn_from(tx, write)):
        return excerpt
    content = content_of(tx, memory) if memory else tx.vault.unseal(write.content)
    if not content:
        return None
    fields = content_fields(stored_candidate(tx, write, content))
    findings = [Finding.model_validate(found) for found in write.findings]
    # The findings on record may be only the first, or point into a text that has been masked or shortened.
    if memory or len(findings) >= MOST_FINDINGS or write.has_reason("secret.", "identifier."):
        scans = deployment.detectors(tx.policy).scan(fields)
        if any(found is None for found in scans):
            return None
        findings = across_fields([(field, found or []) for field, found in zip(fields, scans, strict=True)])
    # Flagged words would become a training example, and this verdict is not about them.
    return excerpt_of({field.name: field.text for field in fields}, findings)._replace(flagged=[])


def keep_excerpt(tx: Transaction, submission: Submission, excerpt: Excerpt) -> None:
    category = tx.vault.unseal(submission.provenance).get("category")
    days = tx.policy.rules(submission.tenant, category).lifetimes.rejected_days
    submission.content = tx.vault.seal(submission.tenant, submission.subject, excerpt._asdict())
    submission.due_at = tx.now + days * DAY
