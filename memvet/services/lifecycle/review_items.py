"""Admitted memories that wait for a person: the queue's items, and the marks on memories in conflict."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence

from memvet.gate.conflicts import (
    MOST_OF_AN_OWNER,
    MOST_ON_A_TOPIC,
    MOST_RIVALS,
    comparable,
    contradicts,
    needs_a_person,
    stored_reading,
)
from memvet.gate.statements import reaches_past_its_topic
from memvet.ledger.queries.records import linked_rows, newest_statements
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission, joined_codes
from memvet.schemas.vocabulary import LIVING, ReviewKind
from memvet.services.lifecycle.views import content_of


def open_item(tx: Transaction, memory: MemoryRecord, kind: ReviewKind, code: str) -> ReviewRecord:
    """Put an admitted memory in front of a person."""
    return tx.add(
        ReviewRecord(
            str(uuid.uuid4()),
            memory.tenant,
            kind,
            memory.lead,
            joined_codes([code]),
            tx.now,
            memory_id=memory.id,
        )
    )


def close_item(tx: Transaction, item: ReviewRecord) -> None:
    tx.delete(item)
    if item.kind == "withheld" and (submission := tx.get(Submission, item.submission_id)):
        submission.content = submission.due_at = None
    if item.kind == "conflict":
        pair = {item.memory_id, item.other_id}
        for side in tx.load(MemoryRecord, filter(None, pair)).values():
            side.conflicts = [other for other in side.conflicts if other not in pair]


def close_moot_items(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    """A conflict is over once a side is out of recall, and any other question once its memory has ended."""
    ended, in_conflict = set(), {}
    for memory in memories:
        if memory.status not in LIVING:
            ended.add(memory.id)
        if memory.status != "active" and memory.conflicts:
            in_conflict[memory.id] = memory
    moot = linked_rows(tx, ReviewRecord, "memory_id", ended)
    moot += [item for item in tx.unflushed(ReviewRecord) if item.memory_id in ended]
    for side in ("memory_id", "other_id") if in_conflict else ():  # These may be of this very batch.
        moot += tx.find(ReviewRecord, **{side: set(in_conflict)}, kind="conflict")
    for item in dict.fromkeys(moot):
        close_item(tx, item)
    for memory in in_conflict.values():
        unmark(tx, memory, memory.conflicts)


def unmark(tx: Transaction, memory: MemoryRecord, rival_ids: Sequence[str]) -> None:
    for rival in tx.load(MemoryRecord, rival_ids).values():
        rival.conflicts = [other for other in rival.conflicts if other != memory.id]
    memory.conflicts = [other for other in memory.conflicts if other not in rival_ids]


def mark_conflict(tx: Transaction, memory: MemoryRecord, other: MemoryRecord) -> None:
    """Let each name the other, and queue the pair if it needs a person."""
    if other.id not in memory.conflicts:
        memory.conflicts, other.conflicts = [*memory.conflicts, other.id], [*other.conflicts, memory.id]
        if needs_a_person(memory, other):
            _queue_conflict(tx, memory, other)


def queue_marked_conflicts(tx: Transaction, memories: Iterable[MemoryRecord]) -> None:
    """These have changed tier, so a clash that was only marked may now need a person."""
    for memory in memories:
        for rival in tx.load(MemoryRecord, memory.conflicts).values():
            pair = [memory.id, rival.id]
            if needs_a_person(memory, rival) and not tx.find(ReviewRecord, memory_id=pair, other_id=pair):
                _queue_conflict(tx, memory, rival)


def _queue_conflict(tx: Transaction, memory: MemoryRecord, other: MemoryRecord) -> None:
    later, earlier = (memory, other) if memory.created_at >= other.created_at else (other, memory)
    open_item(tx, later, "conflict", "conflict.suspected").other_id = earlier.id


def mark_conflicts_on_return(tx: Transaction, memories: Sequence[MemoryRecord]) -> None:
    """While these were out of recall, what contradicts them may have been admitted."""
    returning = [memory for memory in memories if memory.status == "active" and memory.topic]
    on_topic = newest_statements(tx, "topic", {memory.topic or "" for memory in returning}, MOST_ON_A_TOPIC)
    of_owner = newest_statements(tx, "owner", {memory.owner for memory in returning}, MOST_OF_AN_OWNER)
    readings = {
        memory: reading
        for memory in dict.fromkeys([*returning, *on_topic, *of_owner])
        if (reading := stored_reading(content_of(tx, memory)))
    }
    near: dict[str | None, list[MemoryRecord]] = defaultdict(list)
    for other in on_topic:
        near[other.topic].append(other)
    for other in of_owner:
        if other in readings and reaches_past_its_topic(readings[other]):
            near[other.owner].append(other)
    for memory in filter(readings.__contains__, returning):
        others = dict.fromkeys([*near[memory.topic], *near[memory.owner]])
        if reaches_past_its_topic(readings[memory]):
            others |= dict.fromkeys(other for other in of_owner if other.owner == memory.owner)
        rivals = [
            other
            for other in comparable(others, memory.purposes, memory.slot, tx.now)
            if other in readings
            and contradicts(*(readings[side] for side in sorted((memory, other), key=_age)))
        ]
        for rival in rivals[:MOST_RIVALS]:
            mark_conflict(tx, memory, rival)


def _age(memory: MemoryRecord) -> tuple[float, float]:
    return -memory.observed_at, -memory.created_at
