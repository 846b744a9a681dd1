"""When a statement with no key or target replaces a memory, or seems to contradict one."""

from collections.abc import Iterable, Mapping
from typing import Any

from memvet.gate.plan import Facts, Plan
from memvet.gate.statements import bearing, bearings
from memvet.gate.targets import sharing_a_purpose
from memvet.gate.trust import outranks
from memvet.records import MemoryRecord
from memvet.schemas.reasons import objection
from memvet.schemas.statement import Reading
from memvet.schemas.writer import UNSIGNED

# How many memories a statement is compared with: on its topic and, if it tells of a change, of its owner.
MOST_ON_A_TOPIC = 16
MOST_OF_AN_OWNER = 200
# A statement is marked against its newest few rivals, and one that would replace more than these is in doubt.
MOST_RIVALS = 3
# A writer that states less confidence than this replaces nothing without a key.
_LEAST_CONFIDENCE = 0.7

_WHY = {
    "change": "tells of a change to",
    "state": "cannot be true together with",
    "addition": "takes up again what was ended in",
}


def stored_reading(content: Mapping[str, Any]) -> Reading | None:
    return Reading(*content["reading"]) if content.get("reading") else None


def find_rivals(facts: Facts, plan: Plan) -> None:
    """Put into the plan the memories that the candidate plainly changes, and those that it may contradict."""
    reading, lookups = plan.keys.reading, facts.lookups
    if reading is None:
        return
    others = {
        memory: theirs
        for memory in comparable(lookups.near(plan.keys), plan.stamp.purposes, plan.slot, facts.now)
        if memory not in plan.changed
        and _may_share_a_place(memory.jurisdictions, plan.stamp.jurisdictions)
        and (theirs := lookups.reading(memory))
    }
    found = dict(zip(others, bearings(reading, list(others.values())), strict=True))
    replaced = [
        memory for memory in others if found[memory] == "replaces" and _may_replace(facts, plan, memory)
    ]
    # One statement is kept once for each set of metadata and tags.
    if replaced and len({memory.fingerprint for memory in replaced}) <= MOST_RIVALS:
        plan.changed += replaced
        plan.inferred = replaced
        plan.objections.append(objection("conflict.replaces", why=_WHY[reading.tells]))
    plan.rivals = [
        memory
        for memory, theirs in others.items()
        if memory not in plan.changed
        and (
            found[memory] in ("replaces", "clashes")
            # It has arrived late, and the memory may be what changed it.
            or (memory.observed_at > plan.stamp.observed_at and contradicts(theirs, reading))
        )
    ][:MOST_RIVALS]
    if plan.rivals:
        plan.objections.append(objection("conflict.suspected"))


def comparable(
    memories: Iterable[MemoryRecord], purposes: list[str], slot: str | None, now: float
) -> list[MemoryRecord]:
    """Those that a statement can bear on, newest first. Two keys say that these are two different facts."""
    newest = sorted(sharing_a_purpose(memories, purposes), key=lambda memory: -memory.created_at)
    return [memory for memory in newest if memory.is_current(now) and not (slot and memory.slot)]


def contradicts(later: Reading, earlier: Reading) -> bool:
    return bearing(later, earlier) in ("replaces", "clashes")


def needs_a_person(memory: MemoryRecord, other: MemoryRecord) -> bool:
    """Whether a clash is one for the queue. Within a lower tier, recall puts the newer first."""
    return memory.tier != other.tier or memory.tier == "verified"


def _may_share_a_place(jurisdictions: list[str], others: list[str]) -> bool:
    return not (jurisdictions and others and set(jurisdictions).isdisjoint(others))


def _is_tentative(plan: Plan, memory: MemoryRecord, now: float) -> bool:
    """Whether its writer doubts it, or has given it under half of the time that the memory has left."""
    candidate = plan.candidate
    return (
        candidate.basis == "hypothesis"
        or (candidate.confidence is not None and candidate.confidence < _LEAST_CONFIDENCE)
        or (
            candidate.expires_at is not None
            and candidate.expires_at.timestamp() - now < (memory.expires_at - now) / 2
        )
    )


def _may_replace(facts: Facts, plan: Plan, memory: MemoryRecord) -> bool:
    """Whether to treat it as if it had the memory's key. If not, both stay and are marked."""
    stamp, reading, lookups = plan.stamp, plan.keys.reading, facts.lookups
    assert reading
    if (
        plan.candidate.target  # Its writer has said what it replaces.
        or _is_tentative(plan, memory, facts.now)
        or memory.kind != plan.candidate.kind
        or memory.jurisdictions != stamp.jurisdictions
        or memory.observed_at > stamp.observed_at
        # Where there is no subject, two statements about "the user" may be about two people.
        or not (plan.keys.subject or reading.whose or reading.about)
        or lookups.descends_from(plan.parents, memory)
    ):
        return False
    if outranks(memory.tier, stamp.tier):
        return True  # It is held for that, and so is never recalled ahead of the better source.
    # Only words were compared, and programs act on a typed value.
    if memory.pinned or facts.submission.writer == UNSIGNED or lookups.content(memory)["value"] is not None:
        return False
    is_an_outsiders_claim = stamp.outsider and stamp.tier == "claim"
    # One ref may stand for a whole conversation, with the user's words and a tool's.
    return not is_an_outsiders_claim or (memory.outsider and lookups.sources_of(memory) == {plan.keys.source})
