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
from memvet.services.lifecycle.review_items import close_item, unmark
from memvet.services.removal.order import RemovalOrder


def orders_by_tombstone(tx: Transaction, orders: Iterable[RemovalOrder]) -> dict[str, list[RemovalOrder]]:
    by_tombstone: dict[str, list[RemovalOrder]] = defaultdict(list)
    for order in orders:
        used = (tx.pseudonyms.erased_source(order.mark or "", source) for source in order.sources)
        period = order.period and tx.pseudonyms.rollbacks(order.tenant)
        for key in filter(None, [order.mark, period, *order.handles, *used]):
            by_tombstone[key].append(order)
    return by_tombstone


def reached(
    tx: Transaction, by_tombstone: dict[str, list[RemovalOrder]], ids: list[str]
) -> Iterator[tuple[RemovalOrder, Submission]]:
    submissions = list(tx.load(Submission, ids).values())
    for submission, keys in zip(submissions, _tombstone_keys(tx, submissions), strict=True):
        taking = {
            order.id: order
            for key in keys
            for order in by_tombstone.get(key, ())
            if _takes(tx, order, key, submission)
        }
        yield from ((order, submission) for order in taking.values())


def _tombstone_keys(tx: Transaction, submissions: list[Submission]) -> Iterator[list[str]]:
    """List for each the pseudonyms by which a removal could name it, or a memory that it rests on."""
    related = tx.load(
        MemoryRecord,
        filter(None, [i for submission in submissions for i in (submission.memory_id, *submission.parents)]),
    )
    gone = [memory for memory in related.values() if memory.status in ("revoked", "erased")]
    leads = tx.load(Submission, [memory.lead for memory in gone])
    handle_of = {memory.id: leads[memory.lead].handle for memory in gone}
    for submission in submissions:
        keys = [
            submission.source,
            submission.consent,
            submission.subject,
            tx.pseudonyms.writer(submission.tenant, submission.writer),
        ]
        keys += [
            tx.pseudonyms.purpose(submission.tenant, name, whose)
            for name in submission.purposes
            for whose in {None, submission.subject}
        ]
        keys += [tx.pseudonyms.rollbacks(submission.tenant), tx.pseudonyms.tenant(submission.tenant)]
        if submission.holds_id:
            keys.append(submission.handle)
        if submission.subject and submission.source:
            keys.append(tx.pseudonyms.erased_source(submission.subject, submission.source))
        if not submission.has_reason("provenance.parent_"):
            keys += [
                handle_of.get(memory_id or "") for memory_id in (submission.memory_id, *submission.parents)
            ]
        yield list(filter(None, keys))


def _takes(tx: Transaction, order: RemovalOrder, key: str, submission: Submission) -> bool:
    period = order.period if key == tx.pseudonyms.rollbacks(order.tenant) else None
    if period and not period.covers(submission.writer, submission.source, submission.received_at):
        return False
    if order.kind == "rollback" and submission.effects:  # A revocation leaves them to be undone.
        return True
    refused_later = submission.outcome == "rejected" and submission.received_at > order.at
    if submission.is_erased or (not order.erases and (refused_later or submission.is_revoked)):
        return False
    if key == tx.pseudonyms.erased_source(submission.subject or "", submission.source or ""):
        observed_at = (tx.vault.unseal(submission.provenance) or {}).get("observed_at")
        dated = datetime.fromisoformat(observed_at) if observed_at else None
        return not has_returned(submission.source_type, dated, submission.received_at, order.at)
    # What a person said after their erasure stays theirs.
    return key != submission.subject or order.block or submission.received_at <= order.at


def fit_in(tx: Transaction, everyone: list[MemoryRecord], imported: Container[str]) -> None:
    memories = [memory for memory in everyone if memory.status in LIVING]
    backing = supports_of(tx, memories)
    unsupported = [memory for memory in memories if not backing[memory.id]]  # It was rejected here meanwhile.
    end_memories(tx, unsupported, "retracted")
    derive_children(tx, unsupported)
    active = [memory for memory in memories if memory.status == "active"]
    _give_way(tx, active)
    parents = {
        memory: {parent for support in backing[memory.id] for parent in support.parents} for memory in active
    }
    earlier = tx.load(
        MemoryRecord, [parent for ids in parents.values() for parent in ids if parent not in imported]
    )
    derive_again(tx, [memory for memory in active if not earlier.keys().isdisjoint(parents[memory])])
    _pair_rivals(tx, everyone, imported)


def _pair_rivals(tx: Transaction, memories: list[MemoryRecord], imported: Container[str]) -> None:
    """Keep each conflict whose sides are both active, unless an imported side has it as settled."""
    for memory in memories:
        rivals = tx.load(MemoryRecord, memory.conflicts)
        standing = [
            rival
            for rival in rivals.values()
            if rival.status == memory.status == "active"
            and (memory.id in rival.conflicts or rival.id not in imported)
        ]
        unmark(tx, memory, [name for name in memory.conflicts if rivals.get(name) not in standing])
        for rival in standing:
            rival.conflicts = list(dict.fromkeys([*rival.conflicts, memory.id]))
    by_id = {memory.id: memory for memory in memories}
    for side, other in permutations(("memory_id", "other_id")):
        for item in tx.find(ReviewRecord, **{side: list(by_id)}, kind="conflict"):
            if getattr(item, other) not in by_id[getattr(item, side)].conflicts:
                close_item(tx, item)


def _give_way(tx: Transaction, memories: list[MemoryRecord]) -> None:
    """End an imported memory whose key is taken here.

    A key has one active memory for a purpose. Where two now claim it, the imported one gives way.
    """
    holders: dict[str | None, list[MemoryRecord]] = defaultdict(list)
    for holder in tx.find(
        MemoryRecord, slot={memory.slot for memory in memories if memory.slot}, status="active"
    ):
        if holder.expires_at > tx.now:
            holders[holder.slot].append(holder)
    for memory in memories:
        others = [other for other in holders[memory.slot] if other is not memory and other.status == "active"]
        if memory.expires_at > tx.now and any(set(other.purposes) & set(memory.purposes) for other in others):
            return_to_use(tx, memory)
            derive_children(tx, [memory])
