"""Carry out an admitted candidate, and undo what it did to other memories."""

from collections.abc import Iterable
from typing import Any

from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, Submission, Tombstone
from memvet.schemas.reasons import objection
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import LIVING
from memvet.services.lifecycle.decisions import Author, close_hold, record_decision
from memvet.services.lifecycle.derivation import (
    derive_again,
    derive_children,
    drop_content,
    end_memories,
    mark_returning,
    set_aside,
    supports_of,
)
from memvet.services.lifecycle.portable import note_statement
from memvet.services.lifecycle.review_items import close_moot_items
from memvet.services.lifecycle.views import content_of, stored_objections


def prefer(tx: Transaction, kept: MemoryRecord, writes: list[Submission], dropped: MemoryRecord) -> None:
    """Supersede `dropped` by the memory that a reviewer kept, for the purposes that they share.

    Undoing the last of the kept one's `writes` puts `dropped` back.
    """
    taken = [purpose for purpose in dropped.purposes if purpose in kept.purposes]
    effect = effect_on(tx, "supersede", dropped) | {"purposes": taken}
    for submission in writes:
        submission.effects = [*submission.effects, effect]
    if left := [purpose for purpose in dropped.purposes if purpose not in taken]:
        dropped.purposes = left
        tx.journal_narrowed(writes)
    else:
        dropped.successor = kept.id
        tx.journal(dropped)
        end_memories(tx, [dropped], "superseded")
    derive_children(tx, [dropped])


def suspend(tx: Transaction, memories: list[MemoryRecord]) -> None:
    """Keep memories, and what derives from them, out of recall until a person has looked."""
    set_aside(
        tx, [memory for memory in memories if memory.status in ("active", "frozen", "stale")], "suspended"
    )


def retract(tx: Transaction, submission: Submission) -> None:
    """Take back an admission.

    Unlike a revocation it bars nothing, and derivatives only leave recall.
    """
    memory = tx.get(MemoryRecord, submission.memory_id or "")
    was_support, submission.supports = submission.supports, False
    if memory and was_support:
        tx.flush()
        if supports_of(tx, [memory])[memory.id]:
            derive_again(tx, [memory])
        elif memory.status in LIVING:
            end_memories(tx, [memory], "retracted")
            derive_children(tx, [memory])
        else:
            drop_content(memory)
    undo(tx, [submission])


def undo(tx: Transaction, submissions: Iterable[Submission]) -> list[str]:
    """Put back what these submissions changed, and give the ids of the memories restored.

    The newest change goes first, and only where nothing later stands in the way.
    """
    done = [
        (effect, submission) for submission in dict.fromkeys(submissions) for effect in submission.effects
    ]
    done.sort(key=lambda pair: (pair[0]["at"], pair[1].received_at), reverse=True)
    changed = tx.load(MemoryRecord, [effect["memory_id"] for effect, _ in done])
    restored: dict[MemoryRecord, None] = {}
    for effect, submission in done:
        memory = changed.get(effect["memory_id"])
        if memory and content_of(tx, memory) and _undo(tx, submission, effect, memory):
            restored[memory] = None
        submission.effects = []
    if restored:
        derive_again(tx, restored)
        close_moot_items(tx, restored)
        derive_children(tx, restored)
    return [memory.id for memory in restored if memory.status in LIVING]


def replaced_by_inference(tx: Transaction, memory: MemoryRecord) -> bool:
    """Whether it went only because a later statement was read as changing it, and could still return."""
    return memory.status == "superseded" and memory.expires_at > tx.now and has_inferred_successor(tx, memory)


def has_inferred_successor(tx: Transaction, memory: MemoryRecord) -> bool:
    """Whether no key or target, but only a reading of their words, links it to its successor."""
    replacement = tx.get(Submission, memory.successor or "")
    effects = replacement.effects if replacement else []  # Unlike its reasons, these outlast its erasure.
    return any(effect["memory_id"] == memory.id and effect.get("inferred") for effect in effects)


def reinstate(tx: Transaction, memory: MemoryRecord) -> None:
    """Return a replaced memory to use beside its successor, for the purposes that have not been withdrawn."""
    if content_of(tx, memory) and _bring_back(tx, memory, memory.purposes):
        derive_again(tx, [memory])


def effect_on(tx: Transaction, did: str, memory: MemoryRecord) -> dict[str, Any]:
    return {"did": did, "memory_id": memory.id, "was": memory.status, "at": tx.now}


def _undo(tx: Transaction, submission: Submission, effect: dict[str, Any], memory: MemoryRecord) -> bool:
    """Reverse one effect on a memory, and say whether that was done.

    It changes `memory` alone. The caller settles it.
    """
    if effect["was"] == "suspended":  # It was in doubt, and no reviewer has cleared it.
        return False
    match effect["did"], memory.status:
        case "supersede", "superseded" if _is_taken_back(tx, memory.successor):
            return _bring_back(tx, memory, effect["purposes"])
        case "supersede", "active" | "frozen" | "stale" if _is_taken_back(tx, submission.memory_id):
            return _bring_back(tx, memory, sorted({*memory.purposes, *effect["purposes"]}))
        case "pin" | "unpin", _:
            memory.pinned = effect["did"] == "unpin"
        case "delete", "deleted" if effect["was"] == "archived":
            if restored := _bring_back(tx, memory, memory.purposes):
                memory.status = "archived"
            return restored
        case ("delete", "deleted") | ("archive", "archived"):
            return _bring_back(tx, memory, memory.purposes)
        case "restore", "active" | "frozen" | "stale":
            memory.status = "archived"
        case _:
            return False
    return True


def _is_taken_back(tx: Transaction, correction_id: str | None) -> bool:
    """Say whether a correction, and each that followed it, was revoked or retracted.

    One that still stands, or that was itself deleted, has the last word.
    """
    visited = set()
    while correction_id not in visited and (correction := tx.get(MemoryRecord, correction_id or "")):
        if correction.status not in ("revoked", "retracted"):
            return False
        visited.add(correction_id)
        correction_id = correction.successor
    return True


def _bring_back(tx: Transaction, memory: MemoryRecord, purposes: list[str]) -> bool:
    def withdrawn(purpose: str) -> bool:
        marks = [tx.pseudonyms.purpose(memory.tenant, purpose, whose) for whose in {None, memory.subject}]
        return bool(tx.load(Tombstone, marks))

    allowed = [purpose for purpose in purposes if not withdrawn(purpose)]
    if not allowed or memory.expires_at <= tx.now:
        return False
    memory.purposes = allowed
    mark_returning(memory)
    return True


def turn_down(tx: Transaction, submission: Submission, code: str, by: Author) -> None:
    """Reject for good what is held or admitted, keeping the reasons that it was held for."""
    earlier = stored_objections(submission, "quarantined")
    if isinstance(by, Signoff):
        note_statement(tx, submission)
    if submission.outcome == "admitted":
        retract(tx, submission)
        earlier = []
    close_hold(tx, submission)
    submission.final = True
    record_decision(tx, submission, [objection(code), *earlier], "revised", by)
