"""Write what a plan says: admit the candidate, hold it or reject it."""

from collections.abc import Sequence
from typing import Any

from memvet.gate.outcome import strictest
from memvet.ledger.queries.records import link_to_parents
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission
from memvet.schemas.reasons import Objection
from memvet.schemas.vocabulary import DAY, primary_language
from memvet.services.admission.context import Neighbours
from memvet.services.admission.entries import Inspection
from memvet.services.admission.judge import Plan
from memvet.services.lifecycle.decisions import close_hold, open_hold
from memvet.services.lifecycle.derivation import (
    add_support,
    derive_children,
    end_memories,
    return_to_use,
    set_aside,
)
from memvet.services.lifecycle.review_items import mark_conflict
from memvet.services.lifecycle.undo import effect_on

# Of these, not even an excerpt is kept. Words about another subject would outlive that subject's erasure.
_REMOVED = ("revoked.", "erased.", "auth.", "provenance.parent_subject")


def carry_out(
    tx: Transaction,
    neighbours: Neighbours,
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
        enact(tx, neighbours, submission, plan)
    elif plan and outcome == "quarantined":
        _hold(tx, submission, inspection, plan, objections)
    elif inspection.excerpt and not any(one.code.startswith(_REMOVED) for one in objections):
        category = inspection.candidate.category if inspection.candidate else None
        days = tx.policy.rules(submission.tenant, category).lifetimes.rejected_days
        submission.content = tx.vault.seal(
            submission.tenant, submission.subject, inspection.excerpt()._asdict()
        )
        submission.due_at = submission.received_at + days * DAY


def hold_ends(tx: Transaction, submission: Submission, plan: Plan) -> float:
    days = tx.policy.rules(submission.tenant, plan.candidate.category).lifetimes.quarantined_days
    return min(plan.stamp.expires_at, submission.received_at + days * DAY)


def _stamp(tx: Transaction, submission: Submission, plan: Plan) -> None:
    stamp = plan.stamp
    submission.tier, submission.outsider = stamp.tier, stamp.outsider
    submission.sensitivity, submission.observed_at = stamp.sensitivity, stamp.observed_at
    submission.parents = plan.parents
    submission.expires_at = stamp.expires_at
    if submission.memory_id and (earlier := tx.get(MemoryRecord, submission.memory_id)):
        submission.expires_at = min(stamp.expires_at, earlier.expires_at)  # A replay lengthens no life.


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


def strongest_changed(plan: Plan) -> str | None:
    """Of the memories that a candidate would change, the one to show beside it."""
    return max(plan.changed, key=lambda one: (one.pinned, one.tier, one.id)).id if plan.changed else None


def enact(tx: Transaction, neighbours: Neighbours, submission: Submission, plan: Plan) -> None:
    submission.effects = []
    if not plan.candidate.writes_content:
        _operate(tx, neighbours, submission, plan.changed[0])
        return
    memory = plan.twin or _create(tx, submission, plan)
    submission.memory_id = memory.id
    neighbours.put(memory)
    if submission.parents:
        link_to_parents(tx, submission)
    narrowed = [_supersede(tx, submission, replaced, memory) for replaced in plan.changed]
    if plan.twin is None:
        submission.supports = True
    elif not plan.is_echo:
        add_support(tx, memory, submission)
    if plan.changed:
        ended = [replaced for replaced, stays in zip(plan.changed, narrowed, strict=True) if not stays]
        end_memories(tx, ended, "superseded")
        derive_children(tx, plan.changed)
    for rival in plan.rivals:
        if rival.status == memory.status == "active":  # The correction may just have made either stale.
            mark_conflict(tx, memory, rival)


def _create(tx: Transaction, submission: Submission, plan: Plan) -> MemoryRecord:
    candidate, stamp = plan.candidate, plan.stamp
    content = {
        "text": candidate.text,
        "value": candidate.value,
        "key": plan.key,
        "restrictions": stamp.restrictions,
    }
    fields: dict[str, Any] = {
        "slot": plan.slot,
        "fingerprint": plan.place.fingerprint,
        "topic": plan.place.topic,
        "purposes": stamp.purposes,
        "categories": stamp.categories,
        "jurisdictions": stamp.jurisdictions,
        "lead": submission.id,
        "tier": stamp.tier,
        "outsider": stamp.outsider,
        "sensitivity": stamp.sensitivity,
        "observed_at": stamp.observed_at,
        "confirmed_at": submission.received_at,
        "expires_at": submission.expires_at,
        "due_at": submission.expires_at,
        "content": tx.vault.seal(submission.tenant, submission.subject, content),
        "status": "active",
    }
    if submission.memory_id and (retracted := tx.get(MemoryRecord, submission.memory_id)):
        for name, value in fields.items():
            setattr(retracted, name, value)
        if _was_left_archived(tx, retracted):
            retracted.status = "archived"
        derive_children(tx, [retracted])
        return retracted
    return tx.add(
        MemoryRecord(
            id=submission.id,
            tenant=submission.tenant,
            scope=plan.place.scope,
            owner=plan.place.owner,
            subject=submission.subject,
            kind=candidate.kind,
            language=primary_language(candidate.language),
            created_at=submission.received_at,
            since=tx.now,
            **fields,
        )
    )


def _was_left_archived(tx: Transaction, memory: MemoryRecord) -> bool:
    moves = tx.find(Submission, memory_id=memory.id, op=("archive", "restore"), outcome="admitted")
    return bool(moves) and max(moves, key=lambda one: (one.decided_at, one.received_at)).op == "archive"


def _supersede(tx: Transaction, submission: Submission, replaced: MemoryRecord, memory: MemoryRecord) -> bool:
    """True when `replaced` stays, for purposes that the correction does not name."""
    taken = [purpose for purpose in replaced.purposes if purpose in memory.purposes]
    submission.effects = [
        *submission.effects,
        effect_on(tx, "supersede", replaced) | {"purposes": taken},
    ]
    memory.pinned |= replaced.pinned
    if len(taken) < len(replaced.purposes):
        replaced.purposes = [purpose for purpose in replaced.purposes if purpose not in taken]
        return True
    replaced.successor = memory.id
    return False


def _operate(tx: Transaction, neighbours: Neighbours, submission: Submission, target: MemoryRecord) -> None:
    submission.memory_id = target.id
    submission.effects = [effect_on(tx, submission.op, target)]
    match submission.op:
        case "pin" | "unpin":
            if target.pinned == (submission.op == "pin"):
                submission.effects = []
            target.pinned = submission.op == "pin"
        case "restore":
            return_to_use(tx, target)
            neighbours.forget()
        case "archive":
            set_aside(tx, [target], "archived")
        case _:
            end_memories(tx, [target], "deleted")
            derive_children(tx, [target])
