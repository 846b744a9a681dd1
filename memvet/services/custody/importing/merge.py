"""Where imported records meet the ledger: the removals that reach them, and the memories in their way."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from itertools import permutations

from memvet.gate.removals import has_returned
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReviewRecord, Submission
from memvet.schemas.vocabulary import LIVING
from memvet.services.lifecycle.derivation import (
    derive_again,
    derive_children,
    end_memories,
    return_to_use,
    supports_of,
)
from memvet.services.lifecycle.review_items import close_item
from memvet.services.removal.cascade import RemovalOrder


def orders_by_mark(tx: Transaction, orders: Iterable[RemovalOrder]) -> dict[str, list[RemovalOrder]]:
    by_mark: dict[str, list[RemovalOrder]] = defaultdict(list)
    for order in orders:
        used = (tx.pseudonyms.erased_source(order.mark or "", source) for source in order.sources)
        period = order.period and tx.pseudonyms.rollbacks(order.tenant)
        for mark in filter(None, [order.mark, period, *order.handles, *used]):
            by_mark[mark].append(order)
    return by_mark


def reached(
    tx: Transaction, by_mark: dict[str, list[RemovalOrder]], ids: list[str]
) -> Iterator[tuple[RemovalOrder, Submission]]:
    submissions = list(tx.load(Submission, ids).values())
    for one, marks in zip(submissions, _bars(tx, submissions), strict=True):
        taking = {
            order.id: order
            for mark in marks
            for order in by_mark.get(mark, ())
            if _takes(tx, order, mark, one)
        }
        yield from ((order, one) for order in taking.values())


def _bars(tx: Transaction, submissions: list[Submission]) -> Iterator[list[str]]:
    """For each, the marks by which a removal could name it, or a memory that it rests on."""
    related = tx.load(
        MemoryRecord, filter(None, [i for one in submissions for i in (one.memory_id, *one.parents)])
    )
    gone = [memory for memory in related.values() if memory.status in ("revoked", "erased")]
    leads = tx.load(Submission, [memory.lead for memory in gone])
    handle_of = {memory.id: leads[memory.lead].handle for memory in gone}
    for one in submissions:
        bars = [one.source, one.consent, one.subject, tx.pseudonyms.writer(one.tenant, one.writer)]
        bars += [
            tx.pseudonyms.purpose(one.tenant, name, whose)
            for name in one.purposes
            for whose in {None, one.subject}
        ]
        bars.append(tx.pseudonyms.rollbacks(one.tenant))
        if one.holds_id:
            bars.append(one.handle)
        if one.subject and one.source:
            bars.append(tx.pseudonyms.erased_source(one.subject, one.source))
        if not one.has_reason("provenance.parent_"):
            bars += [handle_of.get(memory_id or "") for memory_id in (one.memory_id, *one.parents)]
        yield list(filter(None, bars))


def _takes(tx: Transaction, order: RemovalOrder, mark: str, submission: Submission) -> bool:
    period = order.period if mark == tx.pseudonyms.rollbacks(order.tenant) else None
    if period and not period.covers(submission.writer, submission.source, submission.received_at):
        return False
    if order.kind == "rollback" and submission.effects:  # A revocation leaves them to be undone.
        return True
    refused_later = submission.outcome == "rejected" and submission.received_at > order.at
    if submission.is_erased or (not order.erases and (refused_later or submission.is_revoked)):
        return False
    if mark == tx.pseudonyms.erased_source(submission.subject or "", submission.source or ""):
        observed_at = (tx.vault.unseal(submission.provenance) or {}).get("observed_at")
        dated = datetime.fromisoformat(observed_at) if observed_at else None
        return not has_returned(submission.source_type, dated, submission.received_at, order.at)
    # What a person said after their erasure stays theirs.
    return mark != submission.subject or order.block or submission.received_at <= order.at


def fit_in(tx: Transaction, everyone: list[MemoryRecord], imported: Container[str]) -> None:
    memories = [memory for memory in everyone if memory.status in LIVING]
    backing = supports_of(tx, memories)
    unsupported = [memory for memory in memories if not backing[memory.id]]  # It was rejected here meanwhile.
    end_memories(tx, unsupported, "retracted")
    derive_children(tx, unsupported)
    active = [memory for memory in memories if memory.status == "active"]
    _give_way(tx, active)
    parents = {one: {parent for support in backing[one.id] for parent in support.parents} for one in active}
    earlier = tx.load(MemoryRecord, [one for ids in parents.values() for one in ids if one not in imported])
    derive_again(tx, [memory for memory in active if not earlier.keys().isdisjoint(parents[memory])])
    _pair_rivals(tx, everyone, imported)


def _pair_rivals(tx: Transaction, memories: list[MemoryRecord], imported: Container[str]) -> None:
    """A conflict stands while both sides are active, and no imported side has it as settled."""
    ids = [memory.id for memory in memories]
    conflicts = [
        item
        for side in ("memory_id", "other_id")
        for item in tx.find(ReviewRecord, **{side: ids}, kind="conflict")
    ]
    pairs = {item: [item.memory_id or "", item.other_id or ""] for item in conflicts}
    tx.load(MemoryRecord, [side for pair in pairs.values() for side in pair])
    for item, pair in pairs.items():
        sides = [side for side in tx.load(MemoryRecord, pair).values() if side.status == "active"]
        unmarked = [(one, other) for one, other in permutations(sides, 2) if other.id not in one.conflicts]
        if len(sides) < 2 or any(one.id in imported for one, _ in unmarked):
            close_item(tx, item)
        else:
            for one, other in unmarked:
                one.conflicts = [*one.conflicts, other.id]


def _give_way(tx: Transaction, memories: list[MemoryRecord]) -> None:
    """A key has one active memory for a purpose. Where two now claim it, the imported one gives way."""
    holders: dict[str | None, list[MemoryRecord]] = defaultdict(list)
    for holder in tx.find(MemoryRecord, slot={one.slot for one in memories if one.slot}, status="active"):
        if holder.expires_at > tx.now:
            holders[holder.slot].append(holder)
    for memory in memories:
        others = [one for one in holders[memory.slot] if one is not memory and one.status == "active"]
        if memory.expires_at > tx.now and any(set(one.purposes) & set(memory.purposes) for one in others):
            return_to_use(tx, memory)
            derive_children(tx, [memory])
