"""Admitted memories that wait for a person: the queue's items, and the marks on memories in conflict."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence

from memvet.gate.stance import Stance, contradicts, stance_of
from memvet.ledger.queries.records import MOST_ON_A_TOPIC, linked_rows, on_topics
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord
from memvet.schemas.vocabulary import LIVING, ReviewKind
from memvet.services.lifecycle.views import content_of

# A memory is marked against its newest few rivals, or a crowd of them would fill the queue with pairs.
_MOST_RIVALS = 3


def open_item(tx: Transaction, memory: MemoryRecord, kind: ReviewKind, code: str) -> ReviewRecord:
    """Put an admitted memory in front of a person."""
    return tx.add(
        ReviewRecord(
            str(uuid.uuid4()), memory.tenant, kind, memory.lead, f" {code} ", tx.now, memory_id=memory.id
        )
    )


def close_item(tx: Transaction, item: ReviewRecord) -> None:
    tx.delete(item)
    if item.kind == "conflict":
        pair = {item.memory_id, item.other_id}
        for side in tx.load(MemoryRecord, filter(None, pair)).values():
            side.conflicts = [other for other in side.conflicts if other not in pair]


def close_moot_items(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    """A conflict is over once a side is out of recall, and any other question once its memory has ended."""
    ended, in_conflict = set(), set()
    for memory in memories:
        if memory.status not in LIVING:
            ended.add(memory.id)
        if memory.status != "active" and memory.conflicts:
            in_conflict.add(memory.id)
    moot = linked_rows(tx, ReviewRecord, "memory_id", ended)
    for side in ("memory_id", "other_id") if in_conflict else ():  # These may be of this very batch.
        moot += tx.find(ReviewRecord, **{side: in_conflict}, kind="conflict")
    for item in dict.fromkeys(moot):
        close_item(tx, item)


def rivals_among(
    tx: Transaction, others: Iterable[MemoryRecord], stance: Stance, purposes: list[str], slot: str | None
) -> list[MemoryRecord]:
    """Those on its rival topic that a statement seems to contradict, newest first."""
    rivals: list[MemoryRecord] = []
    for other in sorted(others, key=lambda one: -one.created_at)[:MOST_ON_A_TOPIC]:
        in_use = other.status == "active" and other.expires_at > tx.now
        # Two keys say that these are two different facts.
        if in_use and not (slot and other.slot) and not set(purposes).isdisjoint(other.purposes):
            theirs = stance_of(content_of(tx, other).get("text"))
            if theirs and contradicts(stance, theirs):
                rivals.append(other)
                if len(rivals) == _MOST_RIVALS:
                    break
    return rivals


def mark_conflict(tx: Transaction, one: MemoryRecord, other: MemoryRecord) -> None:
    if other.id not in one.conflicts:
        one.conflicts, other.conflicts = [*one.conflicts, other.id], [*other.conflicts, one.id]
        later, earlier = (one, other) if one.created_at >= other.created_at else (other, one)
        open_item(tx, later, "conflict", "conflict.suspected").other_id = earlier.id


def mark_conflicts_on_return(tx: Transaction, memories: Sequence[MemoryRecord]) -> None:
    """While these were out of recall, the opposite may have been admitted."""
    returning = []
    for memory in memories:
        if memory.status == "active" and memory.topic:
            stance = stance_of(content_of(tx, memory).get("text"))
            if stance:
                returning.append(
                    (memory, stance, tx.pseudonyms.topic(memory.tenant, memory.owner, stance.rival_topic))
                )
    on_topic: dict[str | None, list[MemoryRecord]] = defaultdict(list)
    for other in on_topics(tx, {topic for _, _, topic in returning}):
        on_topic[other.topic].append(other)
    for memory, stance, topic in returning:
        for rival in rivals_among(tx, on_topic[topic], stance, memory.purposes, memory.slot):
            mark_conflict(tx, memory, rival)
