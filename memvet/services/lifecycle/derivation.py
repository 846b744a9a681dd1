"""A memory's state follows from its supports and their parents. This keeps it so."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memvet.gate.trust import lowest, outranks
from memvet.ledger.queries.records import children_of, linked_rows
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.vocabulary import LIVING, SENSITIVITIES, TIERS, Status, Tier
from memvet.services.lifecycle.review_items import close_moot_items, mark_conflicts_on_return
from memvet.services.lifecycle.views import history_seconds

_KEPT_FOR_HISTORY: tuple[Status, ...] = ("superseded", "deleted", "expired")


def supports_of(tx: Transaction, memories: Iterable[MemoryRecord]) -> dict[str, list[Submission]]:
    """A submission that has joined a memory since the last flush is not seen."""
    grouped: dict[str, list[Submission]] = defaultdict(list)
    for submission in linked_rows(tx, Submission, "memory_id", [memory.id for memory in memories]):
        if submission.supports and submission.memory_id:
            grouped[submission.memory_id].append(submission)
    return grouped


def add_support(tx: Transaction, memory: MemoryRecord, support: Submission) -> None:
    """What `derive_again` would conclude, without reading a much-repeated memory's other supports."""
    assert support.tier and support.expires_at and support.observed_at is not None
    support.supports = True
    if memory.status not in LIVING:
        return
    memory.sensitivity = max(memory.sensitivity, support.sensitivity, key=SENSITIVITIES.index)
    if outranks(support.tier, memory.tier):
        # It was suspended as a run's claim, and is now more than that. Only a reviewer answers a contest.
        if memory.status == "suspended" and not tx.find(ReviewRecord, memory_id=memory.id, kind="contested"):
            mark_returning(memory)
        derive_again(tx, [memory])
    elif support.tier == memory.tier:
        memory.confirmed_at = max(memory.confirmed_at, support.received_at)
        memory.observed_at = max(memory.observed_at, support.observed_at)
        memory.due_at = memory.expires_at = max(memory.expires_at, support.expires_at)
        if support.outsider and not memory.outsider:
            derive_again(tx, [memory])


def end_memories(tx: Transaction, memories: Sequence[MemoryRecord], status: Status) -> None:
    """Take memories out of use. Their children are the caller's to `derive_children`, or to remove."""
    for memory in memories:
        retire(tx, memory, status)
    close_moot_items(tx, memories)


def retire(tx: Transaction, memory: MemoryRecord, status: Status) -> None:
    """`end_memories` without a query, for a walk that closes the queue's items once it is done."""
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
    """`derive_again` then returns it to use, unless its key has been taken or its parents are out of use."""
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
    was: dict[MemoryRecord, Status] = {}
    while wave:
        supports = supports_of(tx, wave)
        tx.load(
            MemoryRecord, [parent for group in supports.values() for one in group for parent in one.parents]
        )
        for memory in wave:
            was.setdefault(memory, memory.status)
        changed = [
            memory for memory in wave if supports[memory.id] and _derive(tx, memory, supports[memory.id])
        ]
        wave = _children(tx, changed)
    moved = [memory for memory, status in was.items() if memory.status != status]
    close_moot_items(tx, moved)
    mark_conflicts_on_return(tx, moved)


def _children(tx: Transaction, memories: Iterable[MemoryRecord]) -> list[MemoryRecord]:
    derived = children_of(tx, [memory.id for memory in memories])
    return list(
        tx.load(MemoryRecord, [one.memory_id for one in derived if one.supports and one.memory_id]).values()
    )


def _derive(tx: Transaction, memory: MemoryRecord, supports: list[Submission]) -> bool:
    """True when something that children inherit has changed."""
    before = _inherited(memory)
    # A repeat that joined while a correction had taken one purpose does not vouch for that one.
    named = {purpose for one in supports for purpose in one.purposes}
    memory.purposes = [purpose for purpose in memory.purposes if purpose in named] or memory.purposes
    parents = {one: list(tx.load(MemoryRecord, one.parents).values()) for one in supports}
    sound = [one for one in supports if _is_sound(one, parents[one], memory)]

    def tier(support: Submission) -> Tier:
        own = support.tier or "claim"
        return own if support.promoted else lowest(own, *(parent.tier for parent in parents[support]))

    def expiry(support: Submission) -> float:
        return min([support.expires_at or 0, *(parent.expires_at for parent in parents[support])])

    # Only the best supports count, so that a stranger's repeat cannot prolong what the subject said.
    can_stand = [one for one in sound if expiry(one) > tx.now]
    usable = can_stand or [one for one in supports if expiry(one) > tx.now] or supports
    memory.tier = max(map(tier, usable), key=TIERS.index)
    best = [one for one in usable if tier(one) == memory.tier]
    memory.lead = min(best, key=lambda one: (one.id != memory.lead, one.received_at, one.id)).id
    memory.outsider = any(one.outsider or any(parent.outsider for parent in parents[one]) for one in best)
    memory.confirmed_at = max(one.received_at for one in best)
    memory.observed_at = max(one.observed_at or 0 for one in best)
    # Once it has expired, a lesser support does not bring it back, whether or not a sweep has come by.
    latest = max(map(expiry, best))
    memory.expires_at = latest if memory.expires_at > tx.now else min(latest, memory.expires_at)
    if memory.status in LIVING:
        memory.due_at = memory.expires_at
    if memory.status == "active" and not can_stand:
        memory.status = "stale"
    elif memory.status == "stale" and can_stand:
        _activate(tx, memory)
    return before != _inherited(memory)


def _inherited(memory: MemoryRecord) -> tuple[object, ...]:
    return memory.status, memory.tier, memory.outsider, memory.expires_at, memory.purposes


def _is_sound(support: Submission, parents: list[MemoryRecord], memory: MemoryRecord) -> bool:
    """Evidence must stay verified. A correction may derive from the very memory that it replaced."""
    if any(
        one.id == support.attested_by and (one.status, one.tier) != ("active", "verified") for one in parents
    ):
        return False
    replaced = {effect["memory_id"] for effect in support.effects}
    return not set(support.purposes).isdisjoint(memory.purposes) and all(
        parent.id in replaced or (parent.status == "active" and set(memory.purposes) <= set(parent.purposes))
        for parent in parents
    )


def _activate(tx: Transaction, memory: MemoryRecord) -> None:
    # One that was stale at the last flush may have been activated a moment ago.
    marks = [memory.slot] if memory.slot else []
    for holder in linked_rows(tx, MemoryRecord, "slot", marks, status=["active", "stale"]):
        if holder.status == "active" and holder.expires_at > tx.now:
            free = [purpose for purpose in memory.purposes if purpose not in holder.purposes]
            if not free:
                memory.successor = holder.id
                retire(tx, memory, "superseded")
                return
            memory.purposes = free
    memory.status = "active"


def descends_from(tx: Transaction, parent_ids: list[str], memory: MemoryRecord) -> bool:
    """A memory must never rest on its own descendant, or it would outlive its revoked source."""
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
            down = {one.memory_id for one in children if one.supports and one.memory_id} - upper
            upper |= down
        else:
            writes = linked_rows(tx, Submission, "memory_id", up)
            up = {parent for one in writes if one.supports for parent in one.parents} - lower
            lower |= up
    return not upper.isdisjoint(lower)
