"""A memory's state follows from its supports and their parents. This keeps it so."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memvet.gate.derivation import derive, renewed_by
from memvet.gate.trust import outranks
from memvet.ledger.queries.records import children_of, linked_rows
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.vocabulary import LIVING, SENSITIVITIES, Status, Tier
from memvet.services.lifecycle.holds import hidden_writes
from memvet.services.lifecycle.review_items import (
    close_moot_items,
    mark_conflicts_on_return,
    queue_marked_conflicts,
)
from memvet.services.lifecycle.views import history_seconds

_STANDING: tuple[Status, ...] = ("active", "frozen")  # A frozen memory keeps its key.
_KEPT_FOR_HISTORY: tuple[Status, ...] = ("superseded", "deleted", "expired")


def supports_of(tx: Transaction, memories: Iterable[MemoryRecord]) -> dict[str, list[Submission]]:
    """Give each memory's supports, by its id. One that has joined since the last flush is not seen."""
    grouped: dict[str, list[Submission]] = defaultdict(list)
    for submission in linked_rows(tx, Submission, "memory_id", [memory.id for memory in memories]):
        if submission.supports and submission.memory_id:
            grouped[submission.memory_id].append(submission)
    return grouped


def add_support(tx: Transaction, memory: MemoryRecord, support: Submission) -> None:
    """Count one more support, without reading a much-repeated memory's others."""
    assert support.tier
    support.supports = True
    if memory.status not in LIVING:
        return
    memory.sensitivity = max(memory.sensitivity, support.sensitivity, key=SENSITIVITIES.index)
    if outranks(support.tier, memory.tier) or memory.status == "frozen":
        # It was suspended as a run's claim, and is now more than that. Only a reviewer answers a contest.
        if memory.status == "suspended" and not tx.find(ReviewRecord, memory_id=memory.id, kind="contested"):
            mark_returning(memory)
        derive_again(tx, [memory])
    elif support.tier == memory.tier:
        memory.confirmed_at, memory.observed_at, memory.expires_at = renewed_by(memory, support)
        memory.due_at = memory.expires_at
        if support.outsider and not memory.outsider:
            derive_again(tx, [memory])


def end_memories(tx: Transaction, memories: Sequence[MemoryRecord], status: Status) -> None:
    """Take memories out of use. Their children are the caller's to `derive_children`, or to remove."""
    for memory in memories:
        retire(tx, memory, status)
    close_moot_items(tx, memories)


def retire(tx: Transaction, memory: MemoryRecord, status: Status) -> None:
    """End one memory without a query, for a walk that closes the queue's items once it is done."""
    memory.status = status
    if status in _KEPT_FOR_HISTORY:
        memory.due_at = min(tx.now, memory.expires_at) + history_seconds(tx, memory)
    else:
        drop_content(memory)


def set_aside(tx: Transaction, memories: Sequence[MemoryRecord], status: Status) -> None:
    """Take memories, and what derives from them, out of recall for now."""
    for memory in memories:
        memory.status = status
    close_moot_items(tx, memories)
    derive_children(tx, memories)


def drop_content(memory: MemoryRecord) -> None:
    memory.content = memory.fingerprint = memory.topic = memory.due_at = None


def mark_returning(memory: MemoryRecord) -> None:
    """Let `derive_again` return it to use, unless its key has been taken or its parents are out of use."""
    memory.status, memory.successor, memory.due_at = "stale", None, memory.expires_at


def return_to_use(tx: Transaction, memory: MemoryRecord) -> None:
    mark_returning(memory)
    derive_again(tx, [memory])


def derive_children(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    derive_again(tx, _children(tx, memories))


def derive_again(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    """Derive these memories again from their supports, then each descendant that this affects."""
    if not (wave := list(memories)):
        return
    tx.flush()
    was: dict[MemoryRecord, tuple[Status, Tier]] = {}
    while wave:
        supports = supports_of(tx, wave)
        tx.load(
            MemoryRecord,
            [parent for group in supports.values() for write in group for parent in write.parents],
        )
        for memory in wave:
            was.setdefault(memory, (memory.status, memory.tier))
        hidden = hidden_writes(tx, (write for group in supports.values() for write in group))
        changed = [
            memory
            for memory in wave
            if supports[memory.id] and _derive(tx, memory, supports[memory.id], hidden)
        ]
        wave = _children(tx, changed)
    moved = [memory for memory, (status, _) in was.items() if memory.status != status]
    close_moot_items(tx, moved)
    mark_conflicts_on_return(tx, moved)
    queue_marked_conflicts(tx, (memory for memory, (_, tier) in was.items() if memory.tier != tier))


def _children(tx: Transaction, memories: Iterable[MemoryRecord]) -> list[MemoryRecord]:
    derived = children_of(tx, [memory.id for memory in memories])
    return list(
        tx.load(
            MemoryRecord, [write.memory_id for write in derived if write.supports and write.memory_id]
        ).values()
    )


def _derive(
    tx: Transaction, memory: MemoryRecord, supports: list[Submission], hidden: set[Submission]
) -> bool:
    """Set a memory's state from its supports. True when something that children inherit has changed."""
    before = _inherited(memory)
    parents = {support: list(tx.load(MemoryRecord, support.parents).values()) for support in supports}
    state = derive(memory, parents, tx.now)._asdict()
    can_stand = state.pop("can_stand")
    for name, value in state.items():
        setattr(memory, name, value)
    if memory.status in LIVING:
        memory.due_at = memory.expires_at
    if memory.status in _STANDING and not can_stand:
        memory.status = "stale"
    elif memory.status == "stale" and can_stand:
        _activate(tx, memory)
    if memory.status in _STANDING:  # A lesser support cannot keep it in recall at this tier.
        best = {write for write in supports if not outranks(memory.tier, write.tier or "claim")}
        memory.status = "frozen" if best <= hidden else "active"
    return before != _inherited(memory)


def _inherited(memory: MemoryRecord) -> tuple[object, ...]:
    return memory.status, memory.tier, memory.outsider, memory.expires_at, memory.purposes


def _activate(tx: Transaction, memory: MemoryRecord) -> None:
    # One that was stale at the last flush may have been activated a moment ago.
    marks = [memory.slot] if memory.slot else []
    for holder in linked_rows(tx, MemoryRecord, "slot", marks, status=[*_STANDING, "stale"]):
        if holder.status_at(tx.now) in _STANDING:
            free = [purpose for purpose in memory.purposes if purpose not in holder.purposes]
            if not free:
                memory.successor = holder.id
                retire(tx, memory, "superseded")
                return
            memory.purposes = free
    memory.status = "active"


def descends_from(tx: Transaction, parent_ids: list[str], memory: MemoryRecord) -> bool:
    """Whether one of these is the memory or derives from it. A memory must never rest on its own descendant."""
    if not parent_ids or memory.id in parent_ids:
        return bool(parent_ids)
    lead = tx.get(Submission, memory.lead)
    if (lead and set(parent_ids) <= set(lead.parents)) or not children_of(tx, [memory.id]):
        return False
    tx.flush()
    # Either end of a lineage may be large, so walk from both, a step at a time, until one runs out.
    upper, lower = {memory.id}, set(parent_ids)
    down, up = set(upper), set(lower)
    while down and up and upper.isdisjoint(lower):
        if len(upper) <= len(lower):
            children = children_of(tx, down)
            down = {write.memory_id for write in children if write.supports and write.memory_id} - upper
            upper |= down
        else:
            writes = linked_rows(tx, Submission, "memory_id", up)
            up = {parent for write in writes if write.supports for parent in write.parents} - lower
            lower |= up
    return not upper.isdisjoint(lower)
