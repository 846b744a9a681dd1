"""Undo a rollback: put back what it took, and repeat what those writes had done to other memories."""

from collections.abc import Sequence
from typing import Any

from memvet.errors import NotFound, Refused
from memvet.gate.trust import outranks
from memvet.ledger.holds import Columns
from memvet.ledger.queries.holds import undoable
from memvet.ledger.queries.records import receipts_of
from memvet.ledger.transaction import Transaction
from memvet.records import KeptRecord, MemoryRecord, RemovalRecord, Submission, Tombstone
from memvet.schemas.reasons import WITHHELD, Objection
from memvet.schemas.removal import RemovalRequest, Undo
from memvet.schemas.token import OPERATORS
from memvet.schemas.vocabulary import LIVING
from memvet.services.admission.rescan import rescan_writes
from memvet.services.admission.resume import enter_waiting
from memvet.services.lifecycle.decisions import Author, open_hold, record_decision
from memvet.services.lifecycle.derivation import derive_again, derive_children, mark_returning, retire
from memvet.services.lifecycle.holds import drop_kept, finish_removals
from memvet.services.lifecycle.review_items import close_moot_items, open_item
from memvet.services.lifecycle.second_person import require_second_person
from memvet.services.lifecycle.signoffs import without_personal_data
from memvet.services.lifecycle.views import memory_views
from memvet.services.removal.previews import check_preview
from memvet.services.removal.tainted_runs import clear_runs
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_IN_USE = ("active", "frozen", "stale")


def undo_rollback(
    deployment: Deployment, principal: Principal, tenant: str, removal_id: str, request: RemovalRequest
) -> Undo:
    """Put back what a rollback took, but for what has been erased or revoked since, and lift its bar."""
    principal.require(OPERATORS, tenant, every_purpose=True)
    require_second_person(undo_rollback, deployment, principal, tenant, request, removal_id=removal_id)
    signoff = without_personal_data(deployment, principal.signoff(request.reason))
    with deployment.write(keep=not request.dry_run) as tx:
        tx.lock([(tenant, None)])
        rollback = (
            tx.get(RemovalRecord, removal_id) if removal_id.isascii() and removal_id.isprintable() else None
        )
        if rollback is None or rollback.tenant != tenant:
            raise NotFound("This tenant has no such removal.", code="no_removal")
        rows = undoable(tx, tenant, rollback_id=removal_id)
        if rollback.kind != "rollback" or not rows:
            raise Refused(
                "There is nothing to undo. Only a rollback can be undone, once, within the history period.",
                code="no_undo",
            )
        barred = _barred_by_others(tx, rollback)
        # The journal has this before the states that follow from it.
        freed = [handle for handle in rollback.entry["handles"] if handle not in barred]
        # A restore goes by the dates, and a rollback has the broker's if that ran ahead.
        tx.journal_state(tenant, "undo", removal_id, {"handles": freed}, at=max(tx.now, rollback.at))
        writes, memories, changed = put_back(tx, rollback, freed, signoff)
        receipt = Undo(
            removal_id=removal_id,
            dry_run=request.dry_run,
            preview=check_preview(
                request, [*(write.id for write in writes), *(f"changed {name}" for name in changed)]
            ),
            memory_ids=[memory.id for memory in memories],
            memories=memory_views(tx, memories) if request.dry_run else [],
            changed=changed,
            candidates=len(writes),
            people=len({write.subject for write in writes if write.subject}),
            lost=max(0, rollback.memories - len(memories)),
        )
        counts = receipt.model_dump(include={"candidates", "lost"})
        tx.audit_signed(
            tenant, None, "rollback_undone", signoff, removal_id=removal_id, memories=len(memories), **counts
        )
    if request.dry_run:
        principal.log_viewing(deployment, tenant, "incident", receipt.memory_ids)
    else:
        rescan_writes(
            deployment, [write.id for write in writes], signoff
        )  # No rescan has seen them meanwhile.
        enter_waiting(deployment, tenant)
    return receipt


def _barred_by_others(tx: Transaction, rollback: RemovalRecord) -> set[str]:
    """Give the candidates that another removal bars as well. A later rollback of the same ones stands in the way."""
    ours, barred = set(rollback.entry["handles"]), set()
    for other in tx.find(RemovalRecord, tenant=rollback.tenant):
        shared = set() if other is rollback or other.undone_at else ours.intersection(other.entry["handles"])
        if other.kind != "rollback" or other.at < rollback.at:
            barred |= shared
        elif shared and undoable(tx, other.tenant, rollback_id=other.id):  # Else it only repeated this one.
            raise Refused(f"The later rollback {other.id} covers the same writes. Undo it first.")
    return barred


def put_back(
    tx: Transaction, rollback: RemovalRecord, handles: Sequence[str], by: Author
) -> tuple[list[Submission], list[MemoryRecord], list[str]]:
    """Carry out an undo, for a person or for the journal.

    Gives the writes and the memories that are back, and the ids of the other memories that this changes.
    """
    rollback.undone_at = rollback.undone_at or tx.now
    kept = {
        row: tx.vault.unseal(row.content) for row in undoable(tx, rollback.tenant, rollback_id=rollback.id)
    }
    related = [key for was in kept.values() for key in (was["id"], was.get("memory_id")) if key]
    known, decided = tx.load(MemoryRecord, related), tx.load(Submission, related)
    memories: dict[MemoryRecord, KeptRecord] = {}
    writes: dict[Submission, KeptRecord] = {}
    for row, was in kept.items():
        if row.kind == "memory" and known[row.record_id].status == "revoked":
            _restore_memory(tx, known[row.record_id], was)
            memories[known[row.record_id]] = row
    for row, was in sorted(kept.items(), key=lambda pair: pair[1].get("received_at", 0)):
        memory = known.get(was.get("memory_id") or "")
        # Its memory's time is up, or another rollback has that. It may follow once that one is undone.
        if row.kind == "decision" and not (memory and memory.status in ("revoked", "erased")):
            _restore_write(tx, decided[row.record_id], was, memory, by)
            writes[decided[row.record_id]] = row
    for stone in tx.load(Tombstone, handles).values():
        if stone.code == "revoked.rolled_back":
            tx.delete(stone)
    changed = _repeat_effects(tx, list(writes), set(memories), rollback.at)
    supported = [known[write.memory_id] for write in writes if write.supports and write.memory_id]
    derive_again(tx, dict.fromkeys([*changed, *supported]))
    close_moot_items(tx, changed)
    derive_children(tx, [*changed, *memories])
    clear_runs(tx, receipts_of(tx, [memory.id for memory in memories]))
    drop_kept(tx, [*memories.values(), *writes.values()])
    finish_removals(tx, rollback.tenant)
    return list(writes), list(memories), list(dict.fromkeys(memory.id for memory in changed))


def _restore_memory(tx: Transaction, memory: MemoryRecord, was: Columns) -> None:
    memory.content = was["content"] and tx.vault.seal(memory.tenant, memory.subject, was["content"])
    for name in ("status", "fingerprint", "topic", "due_at"):
        setattr(memory, name, was[name])
    if memory.status in _IN_USE:
        mark_returning(memory)
    elif memory.status == "suspended":
        open_item(tx, memory, "contested", "gate.contested")


def _restore_write(
    tx: Transaction, write: Submission, was: Columns, memory: MemoryRecord | None, by: Author
) -> None:
    for name in ("supports", "final", "effects", "due_at"):
        setattr(write, name, was[name])
    objections = [Objection(code, message, was["outcome"]) for code, message in was["reasons"]]
    if was["outcome"] == "quarantined":
        open_hold(tx, write, was["content"], objections, was["due_at"], None)
    elif was["content"]:
        write.content = tx.vault.seal(write.tenant, write.subject, was["content"])
        if memory and memory.status in LIVING and WITHHELD in was["codes"].split():
            open_item(tx, memory, "withheld", WITHHELD).expires_at = write.due_at
    record_decision(tx, write, objections, "revised", by)


def _repeat_effects(
    tx: Transaction, writes: list[Submission], restored: set[MemoryRecord], since: float
) -> list[MemoryRecord]:
    """Do again what the rollback had undone, oldest first, and give the memories that this changes."""
    done = sorted(
        ((effect, write) for write in writes for effect in write.effects), key=lambda pair: pair[0]["at"]
    )
    targets = tx.load(MemoryRecord, [effect["memory_id"] for effect, _ in done])
    changed = []
    for effect, write in done:
        memory = targets[effect["memory_id"]]
        if memory in restored or memory.status not in LIVING:
            continue
        # What has been stated again, or promoted, since the rollback has the last word.
        if memory.confirmed_at > since or (outranks(memory.tier, write.tier or "claim") and not write.final):
            write.effects = [other for other in write.effects if other is not effect]
        else:
            _repeat(tx, write, effect, memory)
            changed.append(memory)
    return changed


def _repeat(tx: Transaction, write: Submission, effect: dict[str, Any], memory: MemoryRecord) -> None:
    match effect["did"]:
        case "supersede" if left := [name for name in memory.purposes if name not in effect["purposes"]]:
            memory.purposes = left
        case "supersede":
            memory.successor = write.memory_id
            retire(tx, memory, "superseded")
        case "delete":
            retire(tx, memory, "deleted")
        case "archive" if memory.status in _IN_USE:
            memory.status = "archived"
        case "restore" if memory.status == "archived":
            mark_returning(memory)
        case "pin" | "unpin":
            memory.pinned = effect["did"] == "pin"
