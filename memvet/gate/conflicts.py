"""When a statement seems to contradict a memory."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from memvet.gate.plan import Facts, Plan
from memvet.gate.stance import Stance, contradicts, stance_of
from memvet.gate.targets import sharing_a_purpose
from memvet.records import MemoryRecord
from memvet.schemas.reasons import objection

# How many memories on one topic a new one is compared with.
MOST_ON_A_TOPIC = 16
# A memory is marked against its newest few rivals, or a crowd of them would fill the queue with pairs.
_MOST_RIVALS = 3


def find_rivals(facts: Facts, plan: Plan) -> None:
    """Put into the plan the memories that the candidate seems to contradict."""
    if stance := plan.keys.stance:
        others = [
            memory for memory in facts.lookups.on_topic(plan.keys.rival_topic) if memory not in plan.changed
        ]
        plan.rivals = rivals_among(
            others, facts.lookups.content, stance, plan.stamp.purposes, plan.slot, facts.now
        )
    if plan.rivals:
        plan.objections.append(objection("conflict.suspected"))


def rivals_among(
    others: Iterable[MemoryRecord],
    content: Callable[[MemoryRecord], Mapping[str, Any]],
    stance: Stance,
    purposes: list[str],
    slot: str | None,
    now: float,
) -> list[MemoryRecord]:
    """Give those on its rival topic that a statement seems to contradict, newest first."""
    newest = sorted(others, key=lambda other: -other.created_at)[:MOST_ON_A_TOPIC]
    rivals = (
        other
        for other in sharing_a_purpose(newest, purposes)
        if other.is_current(now)
        and not (slot and other.slot)  # Two keys say that these are two different facts.
        and (theirs := stance_of(content(other).get("text")))
        and contradicts(stance, theirs)
    )
    return list(islice(rivals, _MOST_RIVALS))
