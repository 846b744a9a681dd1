"""Admitted memories that wait for a person: the queue's items, and the marks on memories in conflict."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

from memvet.gate.conflicts import MOST_ON_A_TOPIC, rivals_among
from memvet.gate.stance import stance_of
from memvet.ledger.queries.records import linked_rows, on_topics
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
    ended, in_conflict = set(), set()
    for memory in memories:
        if memory.status not in LIVING:
            ended.add(memory.id)
        if memory.status != "active" and memory.conflicts:
            in_conflict.add(memory.id)
    moot = linked_rows(tx, ReviewRecord, "memory_id", ended)
    moot += [item for item in tx.unflushed(ReviewRecord) if item.memory_id in ended]
    for side in ("memory_id", "other_id") if in_conflict else ():  # These may be of this very batch.
        moot += tx.find(ReviewRecord, **{side: in_conflict}, kind="conflict")
    for item in dict.fromkeys(moot):
        close_item(tx, item)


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
    for other in on_topics(tx, {topic for _, _, topic in returning}, MOST_ON_A_TOPIC):
        on_topic[other.topic].append(other)
    for memory, stance, topic in returning:
        for rival in rivals_among(
            on_topic[topic], partial(content_of, tx), stance, memory.purposes, memory.slot, tx.now
        ):
            mark_conflict(tx, memory, rival)
