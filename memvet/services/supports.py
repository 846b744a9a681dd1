"""A memory's state follows from its supports and their parents. This keeps it so."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memvet.gate.trust import lowest, outranks
from memvet.ledger import queries
from memvet.ledger.transaction import Transaction
from memvet.schemas.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.vocabulary import LIVING, SENSITIVITIES, TIERS, Status, Tier
from memvet.services.views import history_seconds

_KEPT_FOR_HISTORY: tuple[Status, ...] = ("superseded", "deleted", "expired")


def supports_of(tx: Transaction, memories: Iterable[MemoryRecord]) -> dict[str, list[Submission]]:
    grouped: dict[str, list[Submission]] = defaultdict(list)
    for submission in tx.find(Submission, memory_id=[memory.id for memory in memories]):
        if submission.supports and submission.memory_id:
            grouped[submission.memory_id].append(submission)
    return grouped


def add_support(tx: Transaction, memory: MemoryRecord, support: Submission) -> None:
    """What `settle` would conclude, without reading a much-repeated memory's other supports."""
    assert support.tier and support.expires_at and support.observed_at is not None
    support.supports = True
    if memory.status not in LIVING:
        return
    memory.sensitivity = max(memory.sensitivity, support.sensitivity, key=SENSITIVITIES.index)
    if outranks(support.tier, memory.tier):
        settle(tx, [memory])
    elif support.tier == memory.tier:
        memory.confirmed_at = max(memory.confirmed_at, support.received_at)
        memory.observed_at = max(memory.observed_at, support.observed_at)
        memory.due_at = memory.expires_at = max(memory.expires_at, support.expires_at)
        if support.outsider and not memory.outsider:
            settle(tx, [memory])


def end(tx: Transaction, memories: Sequence[MemoryRecord], status: Status) -> None:
    """Take memories out of use. Their children are the caller's to `settle_children`, or to remove."""
    for memory in memories:
        memory.status = status
        if status in _KEPT_FOR_HISTORY:
            memory.due_at = min(tx.now, memory.expires_at) + history_seconds(tx, memory)
        else:
            drop_content(memory)
    ids = [memory.id for memory in memories]
    items = [*tx.find(ReviewRecord, memory_id=ids), *tx.find(ReviewRecord, other_id=ids)]
    for item in dict.fromkeys(items):
        if item.kind != "held":
            close_item(tx, item)


def drop_content(memory: MemoryRecord) -> None:
    memory.content = memory.fingerprint = memory.topic = memory.due_at = None


def close_item(tx: Transaction, item: ReviewRecord) -> None:
    tx.delete(item)
    if item.kind == "conflict":
        pair = {item.memory_id, item.other_id}
        for side in tx.load(MemoryRecord, filter(None, pair)).values():
            side.conflicts = [other for other in side.conflicts if other not in pair]


def wake(tx: Transaction, memory: MemoryRecord) -> None:
    """Return a memory to use, unless its key has been taken meanwhile or its parents are out of use."""
    memory.status, memory.successor, memory.due_at = "stale", None, memory.expires_at
    settle(tx, [memory])


def settle_children(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    settle(tx, _children(tx, memories))


def settle(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    """Derive these memories again from their supports, then each descendant that this affects."""
    wave = list(memories)
    while wave:
        supports = supports_of(tx, wave)
        tx.load(
            MemoryRecord, [parent for group in supports.values() for one in group for parent in one.parents]
        )
        changed = [
            memory for memory in wave if supports[memory.id] and _derive(tx, memory, supports[memory.id])
        ]
        wave = _children(tx, changed)


def _children(tx: Transaction, memories: Iterable[MemoryRecord]) -> list[MemoryRecord]:
    ids = [memory.id for memory in memories]
    derived = queries.derived_from(tx, ids) if ids else []
    return list(
        tx.load(MemoryRecord, [one.memory_id for one in derived if one.supports and one.memory_id]).values()
    )


def _derive(tx: Transaction, memory: MemoryRecord, supports: list[Submission]) -> bool:
    """True when something that children inherit has changed."""
    before = (memory.status, memory.tier, memory.outsider, memory.expires_at)
    parents = {one: list(tx.load(MemoryRecord, one.parents).values()) for one in supports}
    sound = [one for one in supports if _is_sound(one, parents[one], memory)]

    def tier(support: Submission) -> Tier:
        own = support.tier or "claim"
        return own if support.promoted else lowest(own, *(parent.tier for parent in parents[support]))

    def expiry(support: Submission) -> float:
        return min([support.expires_at or 0, *(parent.expires_at for parent in parents[support])])

    # Only the best supports count, so that a stranger's repeat cannot prolong what the subject said.
    usable = [one for one in sound if expiry(one) > tx.now] or sound or supports
    memory.tier = max(map(tier, usable), key=TIERS.index)
    best = [one for one in usable if tier(one) == memory.tier]
    memory.lead = min(best, key=lambda one: (one.id != memory.lead, one.received_at, one.id)).id
    memory.outsider = any(one.outsider or any(parent.outsider for parent in parents[one]) for one in best)
    memory.confirmed_at = max(one.received_at for one in best)
    memory.observed_at = max(one.observed_at or 0 for one in best)
    memory.expires_at = max(map(expiry, best))
    if memory.status in LIVING:
        memory.due_at = memory.expires_at
    if memory.status == "active" and not sound:
        memory.status = "stale"
    elif memory.status == "stale" and sound:
        _activate(tx, memory)
    return before != (memory.status, memory.tier, memory.outsider, memory.expires_at)


def _is_sound(support: Submission, parents: list[MemoryRecord], memory: MemoryRecord) -> bool:
    """A correction may derive from the very memory that it replaced."""
    replaced = {effect["memory_id"] for effect in support.effects}
    return all(
        parent.id in replaced or (parent.status == "active" and set(memory.purposes) <= set(parent.purposes))
        for parent in parents
    )


def _activate(tx: Transaction, memory: MemoryRecord) -> None:
    for holder in tx.find(MemoryRecord, slot=memory.slot, status="active") if memory.slot else ():
        free = [purpose for purpose in memory.purposes if purpose not in holder.purposes]
        if holder.expires_at > tx.now:
            if not free:
                memory.successor = holder.id
                end(tx, [memory], "superseded")
                return
            memory.purposes = free
    memory.status = "active"
