"""When a candidate may replace, or act on, a memory."""

from collections.abc import Iterable

from memvet.gate.plan import Facts, Plan, Stamp
from memvet.gate.trust import outranks
from memvet.records import MemoryRecord, Submission
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import LIVING, Op, Status
from memvet.schemas.writer import UNSIGNED

_APPLIES_TO: dict[Op, tuple[Status, ...]] = {
    "update": ("active", "suspended", "frozen"),
    "delete": LIVING,
    "pin": ("active", "frozen"),
    "unpin": ("active", "frozen", "archived"),
    "archive": ("active", "frozen"),
    "restore": ("archived",),
}


def find_target(facts: Facts, plan: Plan) -> None:
    """Put the memory that the candidate names into the plan, or object.

    An update with no key takes over its target's.
    """
    candidate, target = facts.candidate, facts.target
    if target is None or (target.tenant, target.owner) != (candidate.tenant_id, plan.keys.owner):
        plan.objections.append(objection("conflict.target_unknown"))
    elif (status := target.status_at(facts.now)) not in _APPLIES_TO[candidate.op]:
        plan.objections.append(objection("conflict.target_inactive", status=status, op=candidate.op))
    elif not sharing_a_purpose([target], plan.stamp.purposes):
        plan.objections.append(objection("conflict.target_unknown"))
    else:
        plan.changed.append(target)
        if candidate.op == "update" and not candidate.key:
            plan.key, plan.slot = facts.lookups.content(target)["key"], target.slot
        if candidate.op == "restore" and sharing_a_purpose(
            facts.lookups.in_slot(target.slot), target.purposes
        ):
            plan.objections.append(objection("conflict.slot_taken"))


def sharing_a_purpose(memories: Iterable[MemoryRecord], purposes: Iterable[str]) -> list[MemoryRecord]:
    return [memory for memory in memories if not set(memory.purposes).isdisjoint(purposes)]


def undone_since(submission: Submission, memory: MemoryRecord, now: float) -> str | None:
    """Say what has become of an admitted candidate's memory, if the candidate's work no longer stands."""
    status = memory.status_at(now)
    match submission.op:
        case "delete":
            return None
        case "archive":
            return "active again" if status == "active" else None
        case "pin" | "unpin" if status == "active" and memory.pinned != (submission.op == "pin"):
            return "pinned" if memory.pinned else "unpinned"
        case "add" | "update" if status == "active" and not submission.has_reason(
            "provenance.purposes_narrowed"
        ):
            return None if set(submission.purposes) <= set(memory.purposes) else "superseded"
    return None if status == "active" else status


def change_objections(
    op: Op, stamp: Stamp, writer: str, changed: MemoryRecord, its_writer: str
) -> list[Objection]:
    """List what stands in the way of replacing, or acting on, `changed`."""
    applies = {
        "conflict.lower_tier": outranks(changed.tier, stamp.tier),
        "conflict.older": op in ("add", "update") and stamp.observed_at < changed.observed_at,
        "conflict.unsigned": writer == UNSIGNED,
        "gate.pinned_target": changed.pinned,
        "gate.verified_target": op in ("delete", "archive")
        and changed.tier == "verified"
        and writer != its_writer,
    }
    return [objection(code) for code, holds in applies.items() if holds]
