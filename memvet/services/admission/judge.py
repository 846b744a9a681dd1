"""Weigh one candidate against the ledger as it stands. Nothing is changed here."""

from dataclasses import dataclass, field

from memvet.gate import conflicts, content, provenance, removals
from memvet.gate.provenance import Parent, Stamp
from memvet.ledger.queries.records import is_known_to, linked_rows
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, ReceiptRecord, ReviewRecord, Submission, Tombstone
from memvet.schemas.candidate import Candidate
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import Sensitivity
from memvet.schemas.writer import SUBJECT, UNSIGNED
from memvet.services.admission.context import LookupKeys, Neighbours
from memvet.services.lifecycle.derivation import descends_from
from memvet.services.lifecycle.review_items import rivals_among
from memvet.services.lifecycle.views import content_of

# The same words may be kept under many different limits. Past this many, a repeat gets a copy of its own.
_MOST_TWINS = 32


@dataclass(slots=True)
class Plan:
    """What admitting the candidate would do, and what speaks against it."""

    candidate: Candidate
    place: LookupKeys
    stamp: Stamp
    objections: list[Objection]
    parents: list[str]
    key: str | None
    slot: str | None
    twin: MemoryRecord | None = None  # The memory that it repeats.
    is_echo: bool = False  # The repeat is no new evidence.
    changed: list[MemoryRecord] = field(default_factory=list)  # What it replaces or acts on.
    rivals: list[MemoryRecord] = field(default_factory=list)


def judge(
    tx: Transaction,
    neighbours: Neighbours,
    submission: Submission,
    candidate: Candidate,
    place: LookupKeys,
    sensitivity: Sensitivity,
) -> Plan:
    tombstones = tx.load(Tombstone, place.bars).values()
    objections = removals.tombstone_objections(candidate, submission.received_at, tombstones, place.used_refs)
    periods = neighbours.rolled_back(candidate.tenant_id, place, submission.received_at)
    objections += removals.rollback_objections(submission, place.source, periods)
    parents, known_ids = _parents(tx, candidate, place, objections)
    rules = tx.policy.rules(candidate.tenant_id, candidate.category)
    stamp, remarks = provenance.stamp(
        candidate,
        parents,
        ceiling=submission.ceiling,
        sensitivity=sensitivity,
        received_at=submission.received_at,
        rules=rules,
    )
    plan = Plan(candidate, place, stamp, objections + remarks, known_ids, candidate.key, place.slot)
    if stamp.expires_at <= tx.now:
        plan.objections.append(objection("invalid.expired"))
    # The subject's and a system's words did not come from the run.
    if place.recalls and stamp.tier == "claim" and tx.load(Tombstone, place.recalls):
        plan.objections.append(objection("gate.after_revoked_recall"))
    if candidate.target:
        _find_target(tx, neighbours, plan, candidate.target)
    if plan.key != candidate.key:
        plan.objections += content.limit_objections(candidate, plan.key, submission.ceiling, rules)
    if candidate.writes_content:
        _find_neighbours(tx, neighbours, plan, submission)
    for memory in plan.changed:
        lead = tx.get(Submission, memory.lead)
        plan.objections += conflicts.change_objections(
            candidate.op, stamp, submission.writer, memory, lead.writer if lead else ""
        )
    at_stake = (*plan.changed, *_suspended_copies(neighbours, plan, submission))
    if submission.writer != SUBJECT.name and any(_is_contested(tx, one) for one in at_stake):
        plan.objections.append(objection("gate.contested_target"))
    return plan


def _suspended_copies(neighbours: Neighbours, plan: Plan, submission: Submission) -> list[MemoryRecord]:
    """The same words under another key or purpose would be a new memory, and back in recall."""
    if plan.twin:
        return [] if plan.twin.id == submission.memory_id else [plan.twin]
    # A bare value, such as "yes", says something else under another key.
    is_wordy = " " in (plan.candidate.text or "")
    return [one for one in neighbours.suspended_copies(plan.place) if is_wordy or one.slot == plan.slot]


def _is_contested(tx: Transaction, memory: MemoryRecord) -> bool:
    return memory.status == "suspended" and bool(
        linked_rows(tx, ReviewRecord, "memory_id", [memory.id], kind=["contested"])
    )


def _parents(
    tx: Transaction, candidate: Candidate, place: LookupKeys, objections: list[Objection]
) -> tuple[list[Parent], list[str]]:
    """The parents that it may inherit from, and the ids of all that are its subject's to name."""
    if not candidate.derived_from:
        return [], []
    tenant = candidate.tenant_id
    stored = {
        one.id: one for one in tx.load(MemoryRecord, candidate.derived_from).values() if one.tenant == tenant
    }
    reaching = {place.owner, tx.pseudonyms.owner("global", tenant, None, None, None)}
    if place.scope != "global":
        reaching.add(tx.pseudonyms.owner("tenant", tenant, None, None, None))
    if place.scope == "run":
        reaching.add(tx.pseudonyms.owner("user", tenant, place.subject, None, None))
        reaching.add(tx.pseudonyms.owner("agent", tenant, None, candidate.agent_id, None))
        reaching.add(tx.pseudonyms.owner("run", tenant, None, None, candidate.run_id))
    parents = []
    for parent_id in dict.fromkeys(candidate.derived_from):
        record = stored.get(parent_id)
        faults = provenance.parent_objections(record, place.subject, tx.now)
        objections += faults
        if record and not faults:
            parents.append(Parent(record, content_of(tx, record)["restrictions"], record.owner in reaching))
    return parents, [one.id for one in stored.values() if one.subject in (None, place.subject)]


def _find_target(tx: Transaction, neighbours: Neighbours, plan: Plan, target_id: str) -> None:
    candidate, purposes = plan.candidate, set(plan.stamp.purposes)
    target = tx.get(MemoryRecord, target_id)
    if target is None or (target.tenant, target.owner) != (candidate.tenant_id, plan.place.owner):
        plan.objections.append(objection("conflict.target_unknown"))
    elif faults := conflicts.target_objections(candidate.op, target, tx.now):
        plan.objections += faults
    elif purposes.isdisjoint(target.purposes):
        plan.objections.append(objection("conflict.target_unknown"))
    else:
        plan.changed.append(target)
        if candidate.op == "update" and not candidate.key:
            plan.key, plan.slot = content_of(tx, target)["key"], target.slot
        if candidate.op == "restore" and _sharing_a_purpose(
            neighbours.under("slot", target.slot), target.purposes
        ):
            plan.objections.append(objection("conflict.slot_taken"))


def _find_neighbours(tx: Transaction, neighbours: Neighbours, plan: Plan, submission: Submission) -> None:
    place, purposes = plan.place, plan.stamp.purposes
    # To admit it again must not revive what has been replaced or deleted since, even for one purpose.
    earlier = tx.get(MemoryRecord, submission.memory_id) if submission.memory_id else None
    if earlier and (kept := [purpose for purpose in purposes if purpose in earlier.purposes]):
        purposes = plan.stamp.purposes = kept
    if earlier and (earlier.status != "retracted" or not kept):
        plan.twin, plan.changed = earlier, []
    else:
        in_slot = neighbours.under("slot", plan.slot)
        twins = in_slot if plan.slot else neighbours.under("fingerprint", place.fingerprint)[-_MOST_TWINS:]
        plan.twin = next((one for one in twins if _repeats(tx, plan, one)), None)
        holders = _sharing_a_purpose(in_slot, purposes)
        plan.changed = [one for one in dict.fromkeys([*plan.changed, *holders]) if one is not plan.twin]
    if plan.twin:
        plan.is_echo = _is_echo(tx, plan, plan.twin, submission)
        if plan.is_echo:
            plan.objections.append(objection("provenance.echo"))
    elif place.stance:
        others = (one for one in neighbours.under("topic", place.rival_topic) if one not in plan.changed)
        plan.rivals = rivals_among(tx, others, place.stance, purposes, plan.slot)
        if plan.rivals:
            plan.objections.append(objection("conflict.suspected"))


def _sharing_a_purpose(memories: list[MemoryRecord], purposes: list[str]) -> list[MemoryRecord]:
    return [memory for memory in memories if not set(purposes).isdisjoint(memory.purposes)]


def _repeats(tx: Transaction, plan: Plan, memory: MemoryRecord) -> bool:
    candidate, stamp = plan.candidate, plan.stamp
    if (memory.fingerprint, memory.kind) != (plan.place.fingerprint, candidate.kind):
        return False
    stored = content_of(tx, memory)
    is_named = plan.slot is not None or memory in plan.changed
    return (
        conflicts.has_same_limits(memory, stored["restrictions"], stamp)
        and not (is_named and conflicts.respells(candidate, stamp.tier, memory, stored["text"]))
        and not conflicts.is_another_episode(candidate, stamp.observed_at, memory)
    )


def _is_echo(tx: Transaction, plan: Plan, twin: MemoryRecord, submission: Submission) -> bool:
    """Whether the writer has the words from the memory itself, or is unsigned and so no witness."""
    if submission.writer == UNSIGNED or descends_from(tx, plan.parents, twin):
        return True
    # An agent is no witness of its own, and need not say where it had the words from.
    if plan.candidate.source.type in ("agent", "inference"):
        lead = tx.get(Submission, twin.lead)
        is_its_own = lead is not None and lead is not submission and lead.writer == submission.writer
        return is_its_own or is_known_to(tx, twin.id, submission)
    seen = tx.get(ReceiptRecord, plan.candidate.receipt_id) if plan.candidate.receipt_id else None
    return seen is not None and any(item["memory_id"] == twin.id for item in seen.memories)
