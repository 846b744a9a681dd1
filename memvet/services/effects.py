"""Carry out an admitted candidate, and undo what it did to other memories."""

from collections.abc import Iterable
from typing import Any

from memvet.ledger import queries
from memvet.ledger.transaction import Transaction
from memvet.schemas.records import MemoryRecord, Submission, Tombstone
from memvet.schemas.vocabulary import LIVING, primary_language
from memvet.services import items, supports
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
    if submission.parents:
        queries.link_to_parents(tx, submission)
    narrowed = [_supersede(tx, submission, replaced, memory) for replaced in plan.changed]
    if plan.twin is None:
        submission.supports = True
    elif not plan.is_echo:
        supports.add_support(tx, memory, submission)
    if plan.changed:
        ended = [replaced for replaced, stays in zip(plan.changed, narrowed, strict=True) if not stays]
        supports.end(tx, ended, "superseded")
        supports.settle_children(tx, plan.changed)
    for rival in plan.rivals:
        if rival.status == memory.status == "active":  # The correction may just have made either stale.
            items.mark_conflict(tx, memory, rival)


def prefer(tx: Transaction, writes: list[Submission], dropped: MemoryRecord) -> None:
    """A reviewer kept the memory of these writes. Undoing the last of them puts `dropped` back."""
    effect = _effect(tx, "supersede", dropped) | {"purposes": dropped.purposes}
    for submission in writes:
        submission.effects = [*submission.effects, effect]
    dropped.successor = writes[0].memory_id
    tx.journal(dropped)
    supports.end(tx, [dropped], "superseded")
    supports.settle_children(tx, [dropped])


def suspend(tx: Transaction, memories: list[MemoryRecord]) -> None:
    """Keep memories, and what derives from them, out of recall until a person has looked."""
    supports.set_aside(tx, [one for one in memories if one.status in ("active", "stale")], "suspended")


def retract(tx: Transaction, submission: Submission) -> None:
    """Take back an admission. Unlike a revocation it bars nothing, and derivatives only leave recall."""
    memory = tx.get(MemoryRecord, submission.memory_id or "")
    was_support, submission.supports = submission.supports, False
    if memory and was_support:
        tx.flush()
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
    done = [(effect, one) for one in dict.fromkeys(submissions) for effect in one.effects]
    done.sort(key=lambda pair: (pair[0]["at"], pair[1].received_at), reverse=True)
    changed = tx.load(MemoryRecord, [effect["memory_id"] for effect, _ in done])
    restored: dict[MemoryRecord, None] = {}
    for effect, submission in done:
        memory = changed.get(effect["memory_id"])
        if memory and content_of(tx, memory) and _undo(tx, submission, effect, memory):
            restored[memory] = None
        submission.effects = []
    if restored:
        supports.settle(tx, restored)
        items.close_moot_items(tx, restored)
        supports.settle_children(tx, restored)
    return [memory.id for memory in restored if memory.status in LIVING]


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
        if _was_left_archived(tx, retracted):
            retracted.status = "archived"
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


def _was_left_archived(tx: Transaction, memory: MemoryRecord) -> bool:
    moves = tx.find(Submission, memory_id=memory.id, op=("archive", "restore"), outcome="admitted")
    return bool(moves) and max(moves, key=lambda one: (one.decided_at, one.received_at)).op == "archive"


def _supersede(tx: Transaction, submission: Submission, replaced: MemoryRecord, memory: MemoryRecord) -> bool:
    """True when `replaced` stays, for purposes that the correction does not name."""
    taken = [purpose for purpose in replaced.purposes if purpose in memory.purposes]
    submission.effects = [
        *submission.effects,
        _effect(tx, "supersede", replaced) | {"purposes": taken},
    ]
    memory.pinned |= replaced.pinned
    if len(taken) < len(replaced.purposes):
        replaced.purposes = [purpose for purpose in replaced.purposes if purpose not in taken]
        return True
    replaced.successor = memory.id
    return False


def _effect(tx: Transaction, did: str, memory: MemoryRecord) -> dict[str, Any]:
    return {"did": did, "memory_id": memory.id, "was": memory.status, "at": tx.now}


def _operate(tx: Transaction, shelf: Shelf, submission: Submission, target: MemoryRecord) -> None:
    submission.memory_id = target.id
    submission.effects = [_effect(tx, submission.op, target)]
    match submission.op:
        case "pin" | "unpin":
            if target.pinned == (submission.op == "pin"):
                submission.effects = []
            target.pinned = submission.op == "pin"
        case "restore":
            supports.wake(tx, target)
            shelf.forget()
        case "archive":
            supports.set_aside(tx, [target], "archived")
        case _:
            supports.end(tx, [target], "deleted")
            supports.settle_children(tx, [target])


def _undo(tx: Transaction, submission: Submission, effect: dict[str, Any], memory: MemoryRecord) -> bool:
    """Changes `memory` alone. The caller settles it."""
    if effect["was"] == "suspended":  # It was in doubt, and no reviewer has cleared it.
        return False
    match effect["did"], memory.status:
        case "supersede", "superseded" if _is_taken_back(tx, memory.successor):
            return _bring_back(tx, memory, effect["purposes"])
        case "supersede", "active" | "stale" if _is_taken_back(tx, submission.memory_id):
            return _bring_back(tx, memory, sorted({*memory.purposes, *effect["purposes"]}))
        case "pin" | "unpin", _:
            memory.pinned = effect["did"] == "unpin"
        case "delete", "deleted" if effect["was"] == "archived":
            if restored := _bring_back(tx, memory, memory.purposes):
                memory.status = "archived"
            return restored
        case ("delete", "deleted") | ("archive", "archived"):
            return _bring_back(tx, memory, memory.purposes)
        case "restore", "active" | "stale":
            memory.status = "archived"
        case _:
            return False
    return True


def _is_taken_back(tx: Transaction, correction_id: str | None) -> bool:
    """Follow the corrections. One that still stands, or that was itself deleted, has the last word."""
    visited = set()
    while correction_id not in visited and (correction := tx.get(MemoryRecord, correction_id or "")):
        if correction.status not in ("revoked", "retracted"):
            return False
        visited.add(correction_id)
        correction_id = correction.successor
    return True


def _bring_back(tx: Transaction, memory: MemoryRecord, purposes: list[str]) -> bool:
    def withdrawn(purpose: str) -> bool:
        marks = [tx.marks.purpose(memory.tenant, purpose, whose) for whose in {None, memory.subject}]
        return bool(tx.load(Tombstone, marks))

    allowed = [purpose for purpose in purposes if not withdrawn(purpose)]
    if not allowed or memory.expires_at <= tx.now:
        return False
    memory.purposes = allowed
    supports.bring_back(memory)
    return True
