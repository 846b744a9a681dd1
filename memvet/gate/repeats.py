"""When a candidate says again what a memory says, and whether that is new evidence."""

import json
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from memvet.gate.annotations import annotate, has_same_annotations
from memvet.gate.passages import OMISSION
from memvet.gate.plan import Facts, Plan
from memvet.gate.statements import bearing
from memvet.gate.targets import sharing_a_purpose
from memvet.gate.trust import outranks
from memvet.records import MemoryRecord
from memvet.schemas.candidate import Candidate
from memvet.schemas.reasons import objection
from memvet.schemas.vocabulary import DAY, Tier
from memvet.schemas.writer import UNSIGNED

# The same words may be kept under many different limits. Past this many, a repeat gets a copy of its own.
_MOST_TWINS = 32

_FULL_STOPS = " .!。！۔።।"


def find_repeat(facts: Facts, plan: Plan) -> None:
    """Put into the plan the memory that the candidate repeats, and the others that hold its key."""
    earlier, stamp = facts.earlier, plan.stamp
    # To admit it again must not revive what has been replaced or deleted since, even for one purpose.
    kept = [purpose for purpose in stamp.purposes if earlier and purpose in earlier.purposes]
    stamp.purposes = kept or stamp.purposes
    annotate(facts, plan)
    if earlier and (earlier.status != "retracted" or not kept):
        plan.twin, plan.changed = earlier, []
    else:
        in_slot = facts.lookups.in_slot(plan.slot)
        twins = in_slot if plan.slot else facts.lookups.with_words(plan.keys.fingerprint)[-_MOST_TWINS:]
        twins = [memory for memory in twins if memory.fingerprint == plan.keys.fingerprint]
        alike = chain(twins, _reworded(facts, plan))
        plan.twin = next((memory for memory in alike if _repeats(facts, plan, memory)), None)
        replaced = dict.fromkeys([*plan.changed, *sharing_a_purpose(in_slot, stamp.purposes)])
        plan.changed = [memory for memory in replaced if memory is not plan.twin]
    if plan.twin and _is_echo(facts, plan, plan.twin):
        plan.is_echo = True
        plan.objections.append(objection("provenance.echo"))


def _reworded(facts: Facts, plan: Plan) -> Iterator[MemoryRecord]:
    """The memories that it says again in other words. Under a key or a target, other words are a correction."""
    reading, lookups = plan.keys.reading, facts.lookups
    if reading is None or plan.slot or plan.changed or plan.candidate.value is not None:
        return
    for memory in lookups.on_topic(plan.keys.topic):
        theirs = lookups.reading(memory)
        is_alike = theirs and theirs.gist == reading.gist and bearing(reading, theirs) == "repeats"
        if is_alike and lookups.content(memory)["value"] is None:
            yield memory


def _repeats(facts: Facts, plan: Plan, memory: MemoryRecord) -> bool:
    candidate, stamp = plan.candidate, plan.stamp
    if memory.kind != candidate.kind:
        return False
    stored = facts.lookups.content(memory)
    if OMISSION in (stored["text"] or "") and not (plan.withheld or OMISSION in (candidate.text or "")):
        return False  # It would lose the passage that the memory lacks.
    # Folding two memories with different limits would widen one of them.
    limits = memory.purposes, memory.categories, memory.jurisdictions, stored["restrictions"]
    is_named = plan.slot is not None or memory in plan.changed
    return (
        limits == (stamp.purposes, stamp.categories, stamp.jurisdictions, stamp.restrictions)
        and has_same_annotations(plan, stored)
        and not (is_named and _respells(candidate, stamp.tier, memory, stored["text"]))
        and not (
            memory.kind == "episodic"
            and _is_another_time(stamp.observed_at, bool(candidate.observed_at), memory)
        )
    )


def _is_echo(facts: Facts, plan: Plan, twin: MemoryRecord) -> bool:
    """Whether the writer has the words from the memory itself, or is no witness of all of them."""
    candidate, lookups = facts.candidate, facts.lookups
    if facts.submission.writer == UNSIGNED or plan.withheld or lookups.descends_from(plan.parents, twin):
        return True
    # An agent is no witness of its own, and need not say where it had the words from.
    if candidate.source.type in ("agent", "inference"):
        return lookups.is_known_to(facts.submission, twin)
    return candidate.receipt_id is not None and lookups.is_on_receipt(candidate.receipt_id, twin)


def _spelling(text: str | None) -> str:
    return " ".join(unicodedata.normalize("NFC", text or "").split()).rstrip(_FULL_STOPS) or text or ""


def folded_text(text: str | None) -> str:
    return _spelling(text).casefold()


def folded_content(text: str | None, value: object) -> str:
    """Equal for repeats that differ only in letter case, spacing or a last full stop. A value must match."""
    words = folded_text(text)
    return words if value is None else f"{words}\n{json.dumps(value, sort_keys=True)}"


def _respells(candidate: Candidate, tier: Tier, memory: MemoryRecord, its_text: str | None) -> bool:
    """Whether a candidate with a memory's folded words corrects how they are written."""
    if candidate.op == "update":
        return (candidate.text or "").split() != (its_text or "").split()
    may_replace = candidate.key is not None and not outranks(memory.tier, tier)
    return may_replace and _spelling(candidate.text) != _spelling(its_text)


def _is_another_time(observed_at: float, is_dated: bool, memory: MemoryRecord) -> bool:
    """Whether the same words tell of another episode: they give another time, or come on another day."""
    if is_dated and _is_dated(memory):
        return observed_at != memory.observed_at
    return observed_at // DAY != memory.observed_at // DAY


def _is_dated(memory: MemoryRecord) -> bool:
    return memory.observed_at < memory.created_at


def says_the_same(memory: MemoryRecord, other: MemoryRecord) -> bool:
    """Whether two memories are one statement, kept under different limits."""
    return (
        memory.fingerprint == other.fingerprint
        and (memory.slot == other.slot or None in (memory.slot, other.slot))
        and not are_two_episodes(memory, other)
    )


def are_two_episodes(memory: MemoryRecord, other: MemoryRecord) -> bool:
    return memory.kind == other.kind == "episodic" and _is_another_time(
        other.observed_at, _is_dated(other), memory
    )


def is_a_copy(content: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether two stored contents have the same words. A bare value says something else under another key."""
    text, keys = content.get("text"), {(side.get("key") or "").casefold() for side in (content, other)}
    if len(keys - {""}) == 2 and content.get("value") != other.get("value"):
        return False
    if " " in (text or "").strip() and folded_text(text) == folded_text(other.get("text")):
        return True
    first, second = (
        (folded_content(side.get("text"), side.get("value")), (side.get("key") or "").casefold())
        for side in (content, other)
    )
    return first == second
