"""Ledger rows as the models that callers see."""

from collections.abc import Mapping, Sequence
from typing import Any

from memvet.gate.trust import DEFAULT_BASIS
from memvet.gate.visibility import CHECKS
from memvet.ledger.transaction import Transaction
from memvet.records import ActionRecord, MemoryRecord, ReceiptRecord, Submission
from memvet.schemas.candidate import CONTENT_FIELDS, Candidate
from memvet.schemas.decision import Decision
from memvet.schemas.memory import Memory
from memvet.schemas.reasons import Objection
from memvet.schemas.recall import Action, Receipt, ReceiptLine
from memvet.schemas.review import Case
from memvet.schemas.vocabulary import DAY, LIVING, Outcome, moment, optional_moment
from memvet.services.lifecycle.marks import mark_deadline

_ERASED_PROVENANCE: dict[str, Any] = {"source": {"type": "agent", "ref": "[erased]"}}


def decision_fields(submission: Submission, candidate_id: str | None) -> dict[str, Any]:
    admitted, rejected = submission.outcome == "admitted", submission.outcome == "rejected"
    return {
        "candidate_id": candidate_id,
        "outcome": submission.outcome,
        "tier": None if rejected else submission.tier,
        "memory_id": submission.memory_id if admitted else None,
        "expires_at": None if rejected else optional_moment(submission.expires_at),
        "reasons": [{"code": code, "message": message} for code, message in submission.reasons],
        "policy_version": submission.policy_version,
        "decision_id": submission.id,
        "revision": submission.revision,
        "tenant_id": submission.tenant or None,
        "writer": submission.writer,
        "sensitivity": submission.sensitivity,
        "repeat": admitted and submission.writes_content and submission.memory_id != submission.id,
        "supersedes": [effect["memory_id"] for effect in submission.effects if effect["did"] == "supersede"],
        "findings": submission.findings,
        "detectors": submission.detectors.split(),
        "position": submission.position,
        "received_at": moment(submission.received_at),
        "decided_at": moment(submission.decided_at),
        "traceparent": submission.traceparent,
    }


def stored_objections(submission: Submission, outcome: Outcome) -> list[Objection]:
    return [Objection(code, message, outcome) for code, message in submission.reasons]


def candidate_id_of(tx: Transaction, submission: Submission) -> str | None:
    candidate_id: str | None = (tx.vault.unseal(submission.provenance) or {}).get("candidate_id")
    return candidate_id


def decision_view(tx: Transaction, submission: Submission) -> Decision:
    return Decision.model_validate(decision_fields(submission, candidate_id_of(tx, submission)))


def content_of(tx: Transaction, memory: MemoryRecord) -> dict[str, Any]:
    """Empty once its time is up, whether or not a sweep has come by."""
    kept_until = memory.due_at
    if memory.status in LIVING and memory.expires_at <= tx.now:
        kept_until = memory.expires_at + history_seconds(tx, memory)
    if kept_until is None or kept_until <= tx.now:
        return {}
    return tx.vault.unseal(memory.content) or {}


def history_seconds(tx: Transaction, memory: MemoryRecord) -> float:
    categories: list[str | None] = [*memory.categories] or [None]
    return min(tx.policy.rules(memory.tenant, name).lifetimes.history_days for name in categories) * DAY


def said_in(content: Mapping[str, Any]) -> dict[str, Any]:
    """Give those parts of a stored content that are a candidate's fields."""
    return {name: content.get(name) for name in CONTENT_FIELDS}


def stored_candidate(tx: Transaction, submission: Submission, content: Mapping[str, Any]) -> Candidate:
    """The candidate again, from its provenance and the content that the ledger still has."""
    fields = tx.vault.unseal(submission.provenance) | said_in(content)
    return Candidate.model_validate(fields | {"purposes": submission.purposes})


def memory_views(
    tx: Transaction, records: Sequence[MemoryRecord], scores: Mapping[str, float] | None = None
) -> list[Memory]:
    leads = tx.load(Submission, [record.lead for record in records])
    tx.vault.expect_sealed(lead.provenance for lead in leads.values())
    return [_memory_view(tx, record, leads[record.lead], (scores or {}).get(record.id)) for record in records]


def _memory_view(tx: Transaction, record: MemoryRecord, lead: Submission, score: float | None) -> Memory:
    content = content_of(tx, record)
    provenance = tx.vault.unseal(lead.provenance) or _ERASED_PROVENANCE
    status = record.status_at(tx.now)
    value = content.get("value")
    return Memory(
        memory_id=record.id,
        text=content.get("text"),
        value=value,
        metadata=content.get("metadata") or {},
        tags=content.get("tags") or [],
        tier=record.tier,
        can_authorize=status == "active" and record.tier == "verified" and value is not None,
        source=provenance["source"],
        basis=provenance.get("basis") or DEFAULT_BASIS[provenance["source"]["type"]],
        confidence=provenance.get("confidence"),
        outsider_lineage=record.outsider,
        created_at=moment(record.created_at),
        confirmed_at=moment(record.confirmed_at),
        expires_at=moment(record.expires_at),
        restrictions=content.get("restrictions", []),
        score=score,
        status=status,
        pinned=record.pinned,
        conflicts_with=record.conflicts,
        tenant_id=record.tenant,
        subject_id=provenance.get("subject_id"),
        scope=record.scope,
        kind=record.kind,
        key=content.get("key"),
        purposes=record.purposes,
        categories=record.categories,
        jurisdiction=record.jurisdictions,
        language=provenance.get("language"),
        sensitivity=record.sensitivity,
        derived_from=lead.parents,
        superseded_by=record.successor,
        writer=lead.writer,
        agent_id=provenance.get("agent_id"),
        run_id=provenance.get("run_id"),
        session_id=provenance.get("session_id"),
        model=provenance.get("model"),
        observed_at=moment(record.observed_at),
    )


def case_view(tx: Transaction, submission: Submission) -> Case:
    provenance = tx.vault.unseal(submission.provenance) or {}
    in_time = submission.due_at is not None and submission.due_at > tx.now
    content = (tx.vault.unseal(submission.content) if in_time else None) or {}
    is_a_note = submission.mistaken and not submission.mark_admits
    return Case(
        decision=Decision.model_validate(decision_fields(submission, provenance.get("candidate_id"))),
        op=submission.op,
        text=content.get("text"),
        value=content.get("value"),
        metadata=content.get("metadata") or {},
        tags=content.get("tags") or [],
        key=provenance.get("key"),
        flagged=content.get("flagged", []),
        source=provenance.get("source"),
        subject_id=provenance.get("subject_id"),
        language=provenance.get("language"),
        purposes=submission.purposes,
        mistaken=submission.mistaken,
        mark_lasts_until=None if is_a_note else optional_moment(mark_deadline(tx, submission)),
    )


def action_view(tx: Transaction, action: ActionRecord) -> Action:
    content = tx.vault.unseal(action.content) or {}
    return Action(
        action_id=action.id,
        receipt_id=action.receipt_id,
        name=content.get("name"),
        detail=content.get("detail"),
        memory_ids=action.memory_ids,
        stale_memory_ids=action.stale_ids,
        actor=action.actor,
        at=moment(action.at),
    )


def receipt_views(tx: Transaction, receipts: list[ReceiptRecord]) -> list[Receipt]:
    actions: dict[str, list[Action]] = {receipt.id: [] for receipt in receipts}
    for action in sorted(tx.find(ActionRecord, receipt_id=list(actions)), key=lambda action: action.at):
        actions[action.receipt_id].append(action_view(tx, action))
    return [
        Receipt(
            receipt_id=receipt.id,
            tenant_id=receipt.tenant,
            purpose=receipt.purpose,
            reader=receipt.reader,
            at=moment(receipt.at),
            policy_version=receipt.policy_version,
            request=tx.vault.unseal(receipt.request),
            memories=[_receipt_line(item) for item in receipt.memories],
            actions=actions[receipt.id],
        )
        for receipt in receipts
    ]


def _receipt_line(item: Mapping[str, Any]) -> ReceiptLine:
    skipped = ("status", "expiry") if item.get("past") else ()
    checks = [check for check in CHECKS if check not in skipped]
    return ReceiptLine(memory_id=item["memory_id"], tier=item["tier"], checks=checks)
