"""Which changes of a row enter the journal, and what it says of them. Removals have entries of their own."""

from dataclasses import asdict
from typing import Any

from memvet.records import (
    ApprovalRecord,
    Grant,
    MemoryRecord,
    StateKind,
    Submission,
    TokenRecord,
    WriterKey,
    WriterRecord,
)
from memvet.schemas.finding import VALUE_KINDS
from memvet.schemas.reasons import CONTESTED_TARGET
from memvet.schemas.vocabulary import LIVING

KIND_OF: dict[type[Any], StateKind] = {
    MemoryRecord: "memory",
    Submission: "decision",
    ApprovalRecord: "approval",
    Grant: "grant",
    TokenRecord: "token",
    WriterRecord: "writer",
    WriterKey: "writer_key",
}

_WITHDRAWN = ("deleted", "archived", "suspended")


def is_journalled(row: Any, before: dict[str, Any] | None) -> bool:
    """Whether this change takes away content or access, or undoes a change that did."""
    match row:
        case MemoryRecord():
            was = before["status"] if before else "active"
            returns = was in (*_WITHDRAWN, "superseded") and row.status in LIVING
            return row.status != was and (row.status in _WITHDRAWN or returns)
        case Submission():
            is_revised = row.revision > (before["revision"] if before else 1)
            # An older ledger may lack the contested memory, and then nothing else would hold its replay.
            is_held = row.has_reason(CONTESTED_TARGET) and row.codes != (before or {}).get("codes")
            return (is_revised or is_held) and not row.is_revoked and not row.is_erased
        case TokenRecord():
            return row.revoked_at is not None
        case ApprovalRecord():
            return row.status != (before["status"] if before else "pending")
    return type(row) in KIND_OF


def state_of(row: Any) -> dict[str, Any]:
    match row:
        case MemoryRecord():
            return {"status": row.status, "successor": row.successor}
        case Submission():
            kept = ("handle", "revision", "outcome", "final", "mistaken", "sensitivity", "expires_at")
            return {name: getattr(row, name) for name in kept} | {
                "codes": row.codes.split(),
                "secrets": secret_spans(row),
            }
        case TokenRecord():
            return {"revoked_at": row.revoked_at}
        case ApprovalRecord():
            return {"status": row.status, "decided_by": row.decided_by, "decided_at": row.decided_at}
    return asdict(row)


def secret_spans(submission: Submission) -> list[str]:
    """List where its detectors found secrets and numbers."""
    found = (finding for finding in submission.findings if finding["kind"] in VALUE_KINDS)
    return [f"{finding['field']} {finding['start']} {finding['end']}" for finding in found]
