"""Carry out an admitted candidate, and undo what it did to other memories."""

import uuid
from collections.abc import Iterable
from typing import Any

from memvet.ledger.transaction import Transaction
from memvet.schemas.records import MemoryRecord, ReviewKind, ReviewRecord, Submission, Tombstone
from memvet.schemas.vocabulary import LIVING, primary_language
from memvet.services import supports
from memvet.services.judging import Plan
from memvet.services.shelf import Shelf
from memvet.services.views import content_of


def enact(tx: Transaction, shelf: Shelf, submission: Submission, plan: Plan) -> None:
    submission.effects = []
    if not plan.candidate.writes_content:
        _operate(tx, shelf, submission, plan.changed[0])
        return
    memory = plan.twin or _create(tx, submission, plan)
    submission.memory_id = memory.id
    shelf.put(memory)
    narrowed = [_supersede(submission, replaced, memory) for replaced in plan.changed]
    if plan.twin is None:
        submission.supports = True
    elif not plan.is_echo:
        supports.add_support(tx, memory, submission)
    if plan.changed:
        ended = [replaced for replaced, stays in zip(plan.changed, narrowed, strict=True) if not stays]
        supports.end(tx, ended, "superseded")
        supports.settle_children(tx, plan.changed)
    for rival in plan.rivals:
        memory.conflicts, rival.conflicts = [*memory.conflicts, rival.id], [*rival.conflicts, memory.id]
        open_item(tx, memory, "conflict", "conflict.suspected").other_id = rival.id


def open_item(tx: Transaction, memory: MemoryRecord, kind: ReviewKind, code: str) -> ReviewRecord:
    """Put an admitted memory in front of a person."""
    return tx.add(
        ReviewRecord(
            str(uuid.uuid4()), memory.tenant, kind, memory.lead, f" {code} ", tx.now, memory_id=memory.id
        )
    )


def suspend(tx: Transaction, memories: list[MemoryRecord]) -> None:
    """Keep memories, and what derives from them, out of recall until a person has looked."""
    for memory in memories:
        if memory.status in ("active", "stale"):
            memory.status = "suspended"
    supports.settle_children(tx, memories)


def retract(tx: Transaction, submission: Submission) -> None:
    """Take back an admission. Unlike a revocation it bars nothing, and derivatives only leave recall."""
    memory = tx.get(MemoryRecord, submission.memory_id or "")
    was_support, submission.supports = submission.supports, False
    if memory and was_support:
        if supports.supports_of(tx, [memory])[memory.id]:
            supports.settle(tx, [memory])
        elif memory.status in LIVING:
            supports.end(tx, [memory], "retracted")
            supports.settle_children(tx, [memory])
        else:
            supports.drop_content(memory)
    undo(tx, [submission])


def undo(tx: Transaction, submissions: Iterable[Submission]) -> list[str]:
    """Put back what these changed, newest first, where nothing later stands in the way. Gives the ids."""
    restored = []
    for submission in sorted(submissions, key=lambda one: -one.decided_at):
        for effect in submission.effects:
            memory = tx.get(MemoryRecord, effect["memory_id"])
            if memory and content_of(tx, memory) and _undo(tx, effect, memory):
                restored.append(memory.id)
        submission.effects = []
    return restored


def _create(tx: Transaction, submission: Submission, plan: Plan) -> MemoryRecord:
    candidate, standing = plan.candidate, plan.standing
    content = {
        "text": candidate.text,
        "value": candidate.value,
        "key": plan.key,
        "restrictions": standing.restrictions,
    }
    fields: dict[str, Any] = {
        "slot": plan.slot,
        "fingerprint": plan.place.fingerprint,
        "topic": plan.place.topic,
        "purposes": standing.purposes,
        "categories": standing.categories,
        "jurisdictions": standing.jurisdictions,
        "lead": submission.id,
        "tier": standing.tier,
        "outsider": standing.outsider,
        "sensitivity": standing.sensitivity,
        "observed_at": standing.observed_at,
        "confirmed_at": submission.received_at,
        "expires_at": submission.expires_at,
        "due_at": submission.expires_at,
        "content": tx.vault.seal(submission.tenant, submission.subject, content),
        "status": "active",
    }
    if submission.memory_id and (retracted := tx.get(MemoryRecord, submission.memory_id)):
        for name, value in fields.items():
            setattr(retracted, name, value)
        supports.settle_children(tx, [retracted])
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


def _supersede(submission: Submission, replaced: MemoryRecord, memory: MemoryRecord) -> bool:
    """True when `replaced` stays, for purposes that the correction does not name."""
    taken = [purpose for purpose in replaced.purposes if purpose in memory.purposes]
    submission.effects = [
        *submission.effects,
        {"did": "supersede", "memory_id": replaced.id, "purposes": taken},
    ]
    memory.pinned |= replaced.pinned
    if len(taken) < len(replaced.purposes):
        replaced.purposes = [purpose for purpose in replaced.purposes if purpose not in taken]
        return True
    replaced.successor = memory.id
    return False


def _operate(tx: Transaction, shelf: Shelf, submission: Submission, target: MemoryRecord) -> None:
    submission.memory_id = target.id
    submission.effects = [{"did": submission.op, "memory_id": target.id, "was": target.status}]
    match submission.op:
        case "pin" | "unpin":
            if target.pinned == (submission.op == "pin"):
                submission.effects = []
            target.pinned = submission.op == "pin"
        case "restore":
            supports.wake(tx, target)
            shelf.forget()
        case "archive":
            target.status = "archived"
        case _:
            supports.end(tx, [target], "deleted")
    supports.settle_children(tx, [target])


def _undo(tx: Transaction, effect: dict[str, Any], memory: MemoryRecord) -> bool:
    match effect["did"], memory.status:
        case "supersede", _:
            return _give_back(tx, memory, effect["purposes"])
        case "pin" | "unpin", _:
            memory.pinned = effect["did"] == "unpin"
        case "delete", "deleted" if effect["was"] == "archived":
            memory.status, memory.due_at = "archived", memory.expires_at
        case ("delete", "deleted") | ("archive", "archived"):
            return _wake_if_allowed(tx, memory, memory.purposes)
        case "restore", "active":
            memory.status = "archived"
            supports.settle_children(tx, [memory])
        case _:
            return False
    return True


def _give_back(tx: Transaction, memory: MemoryRecord, taken: list[str]) -> bool:
    if memory.status == "superseded":
        return _latest_is_gone(tx, memory) and _wake_if_allowed(tx, memory, taken)
    return memory.status == "active" and _wake_if_allowed(tx, memory, sorted({*memory.purposes, *taken}))


def _latest_is_gone(tx: Transaction, memory: MemoryRecord) -> bool:
    """Follow the corrections. One that still stands, or that was itself deleted, has the last word."""
    visited = {memory.id}
    while memory.successor and memory.successor not in visited:
        visited.add(memory.successor)
        memory = tx.get(MemoryRecord, memory.successor) or memory
        if memory.status not in ("revoked", "retracted"):
            return False
    return True


def _wake_if_allowed(tx: Transaction, memory: MemoryRecord, purposes: list[str]) -> bool:
    def withdrawn(purpose: str) -> bool:
        marks = [tx.marks.purpose(memory.tenant, purpose, whose) for whose in {None, memory.subject}]
        return bool(tx.load(Tombstone, marks))

    allowed = [purpose for purpose in purposes if not withdrawn(purpose)]
    if not allowed or memory.expires_at <= tx.now:
        return False
    memory.purposes = allowed
    supports.wake(tx, memory)
    return memory.status == "active"
