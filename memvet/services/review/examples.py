"""What reviewers' verdicts can teach the classifier. Each example lasts as long as its text is kept anyway."""

from collections.abc import Iterator
from typing import Any

from memvet.gate.content import content_objections
from memvet.gate.passages import is_a_doubt
from memvet.ledger.queries.records import reviewed
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.finding import Finding
from memvet.schemas.reasons import MARKED
from memvet.schemas.token import REVIEWERS
from memvet.services.admission.apply import MOST_FINDINGS
from memvet.services.admission.excerpts import SHOWN_KINDS, Excerpt, excerpt_of
from memvet.services.lifecycle.lookup import require_tenant
from memvet.services.lifecycle.views import content_of, stored_candidate
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_SHIFT_THE_SPANS = ("secret.", "identifier.", "gate.passage_")


def training_examples(deployment: Deployment, principal: Principal, tenant: str) -> list[dict[str, Any]]:
    """Give rows for `memvet train`: released passages and wrong rejections as harmless, rejected ones as found."""
    principal.require(REVIEWERS, tenant)
    with deployment.read() as tx:
        require_tenant(tx, tenant)
        rows = {
            submission.id: list(_examples(tx, submission))
            for submission in reviewed(tx, tenant)
            if submission.provenance is not None and principal.reaches(submission.purposes)
        }
    principal.log_viewing(deployment, tenant, "rejections", [name for name, own in rows.items() if own])
    return [row for own in rows.values() for row in own]


def excerpt_to_learn_from(tx: Transaction, submission: Submission) -> Excerpt | None:
    """Cut from a waiting text the excerpt that the gate would keep, if the classifier's doubt made it wait."""
    content = tx.vault.unseal(submission.content) or {}
    doubts = _doubts(tx, submission, content) if content.get("flagged") else []
    others = [finding for finding in _findings(submission) if finding.kind not in SHOWN_KINDS]
    is_complete = len(submission.findings) < MOST_FINDINGS  # Or something to hide may not be on record.
    return excerpt_of({"text": content["text"]}, [*doubts, *others]) if doubts and is_complete else None


def _examples(tx: Transaction, submission: Submission) -> Iterator[dict[str, Any]]:
    language = tx.vault.unseal(submission.provenance).get("language") or "und"
    excerpt = tx.vault.unseal(submission.content) if (submission.due_at or 0) > tx.now else None
    if excerpt and not (submission.withholds(tx.now) or submission.is_held(tx.now)):
        found = [finding for finding in _findings(submission) if _is_learned(finding)]
        kinds = sorted({finding.kind for finding in found if submission.mistaken or not finding.sure})
        if kinds and excerpt["flagged"]:
            text = excerpt["text"][min(excerpt["flagged"])[0] : max(end for _, end in excerpt["flagged"])]
            yield {
                "lang": language,
                "labels": [] if submission.mistaken else kinds,
                "about": kinds,
                "text": text,
            }
    elif submission.final and submission.supports and not submission.has_reason(*_SHIFT_THE_SPANS):
        memory = tx.get(MemoryRecord, submission.memory_id or "")
        content = content_of(tx, memory) if memory and memory.sensitivity != "special" else {}
        for finding in _doubts(tx, submission, content) if content else ():
            text = content["text"][finding.start : finding.end]
            yield {"lang": language, "labels": [], "about": [finding.kind], "text": text}


def _doubts(tx: Transaction, submission: Submission, content: dict[str, Any]) -> list[Finding]:
    """Give the findings for which the text had to wait. A verdict says nothing about the others."""
    candidate = stored_candidate(tx, submission, content)
    rules = tx.policy.rules(submission.tenant, candidate.category)

    def holds_it(finding: Finding) -> bool:
        reasons = content_objections(
            candidate, [finding], submission.ceiling, rules, outsider=submission.outsider
        )
        if submission.outcome == "admitted" and submission.has_reason(MARKED):
            return bool(reasons)
        return not finding.sure and any(map(is_a_doubt, reasons))

    found = (finding for finding in _findings(submission) if _is_learned(finding) and finding.field == "text")
    return list(filter(holds_it, found))


def _findings(submission: Submission) -> list[Finding]:
    return [Finding.model_validate(found) for found in submission.findings]


def _is_learned(finding: Finding) -> bool:
    """A special category is hidden in an excerpt, so reviewers could only ever teach its absence."""
    return finding.kind in SHOWN_KINDS
