"""What a rollback takes is kept for the history period. A later removal still reaches it there."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memvet.gate.repeats import is_a_copy
from memvet.ledger.holds import SEALED, Columns, key_holder
from memvet.ledger.queries.holds import undoable
from memvet.ledger.queries.records import children_of
from memvet.ledger.transaction import Transaction
from memvet.records import KeptRecord, MemoryRecord, Submission
from memvet.schemas.holds import KeptKind
from memvet.schemas.vocabulary import DAY, LIVING
from memvet.services.lifecycle.holds import end_undo


def keep_for_undo(
    tx: Transaction, rollback_id: str, at: float, taken: Sequence[tuple[type[Any], Columns]]
) -> None:
    """Keep these rows as they were before the rollback."""
    tx.flush()
    tx.vault.expect_sealed(before[name] for kind, before in taken for name in SEALED[kind])
    tx.vault.expect_holders((row["tenant"], key_holder(row["tenant"], row["subject"])) for _, row in taken)
    for (kind, before), marks in zip(taken, tx.holds.marks_of(taken), strict=True):
        record = tx.holds.unsealed(kind, before)
        categories = record.get("categories") or [(record.get("provenance") or {}).get("category")]
        days = min(tx.policy.rules(record["tenant"], name).lifetimes.history_days for name in categories)
        due_at = at + days * DAY
        if kind is MemoryRecord and record["content"]:  # Content stays no longer than it would have.
            is_living = record["status"] in LIVING
            due_at = min(due_at, record["expires_at"] + days * DAY if is_living else record["due_at"])
        if due_at > tx.now:
            tx.holds.keep(kind, record, marks, tx.now, rollback_id).due_at = due_at


def forfeit_undo(tx: Transaction, writes: Iterable[Submission], ended: Iterable[MemoryRecord]) -> list[str]:
    """Take from every undo these writes, and what rests on them or on those memories. Gives their records' ids."""
    wave, forfeited = [*writes, *children_of(tx, [memory.id for memory in ended])], []
    while rows := _for_undo(tx, "decision", [write.id for write in wave]):
        end_undo(tx, rows)
        taken = tx.load(Submission, [row.record_id for row in rows]).values()
        touched = {
            key for write in taken if write.writes_content for key in (write.memory_id, write.id) if key
        }
        others = tx.find(Submission, memory_id=touched)
        left = (
            tx.vault.unseal(row.content) for row in _for_undo(tx, "decision", [write.id for write in others])
        )
        lost = _for_undo(tx, "memory", touched - {write["memory_id"] for write in left if write["supports"]})
        end_undo(tx, lost)
        ids = {row.record_id for row in lost}
        forfeited += [*(row.record_id for row in rows), *ids]
        wave = [*children_of(tx, ids), *(write for write in others if write.memory_id in ids)]
    return forfeited


def rolled_back_copies(
    tx: Transaction, memory: MemoryRecord, contents: Sequence[Mapping[str, Any]]
) -> list[Submission]:
    """Find the rolled-back writes that have the words of a memory which is being erased."""
    ids = []
    for row in undoable(tx, memory.tenant, subject=memory.subject):
        record = tx.vault.unseal(row.content)
        kept = record["content"] and {"key": (record.get("provenance") or {}).get("key")} | record["content"]
        if kept and any(is_a_copy(content, kept) for content in contents):
            ids.append(row.record_id)
    return [*tx.load(Submission, ids).values(), *tx.find(Submission, memory_id=ids)]


def _for_undo(tx: Transaction, kind: KeptKind, record_ids: Iterable[str]) -> list[KeptRecord]:
    return [row for row in tx.find(KeptRecord, record_id=record_ids, kind=kind) if row.rollback_id]
