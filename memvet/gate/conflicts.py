"""When a candidate repeats, replaces or acts on an earlier memory."""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from memvet.gate.provenance import Stamp
from memvet.gate.trust import outranks
from memvet.records import MemoryRecord, Submission
from memvet.schemas.candidate import Candidate
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.vocabulary import DAY, LIVING, Op, Status, Tier
from memvet.schemas.writer import UNSIGNED

_FULL_STOPS = " .!。！۔።।"
_APPLIES_TO: dict[Op, tuple[Status, ...]] = {
    "update": ("active", "suspended"),
    "delete": LIVING,
    "pin": ("active",),
    "unpin": ("active", "archived"),
    "archive": ("active",),
    "restore": ("archived",),
}


def _spelling(text: str | None) -> str:
    return " ".join(unicodedata.normalize("NFC", text or "").split()).rstrip(_FULL_STOPS) or text or ""


def folded_text(text: str | None) -> str:
    return _spelling(text).casefold()


def folded_content(text: str | None, value: object) -> str:
    """Equal for repeats that differ only in letter case, spacing or a last full stop. A value must match."""
    words = folded_text(text)
    return words if value is None else f"{words}\n{json.dumps(value, sort_keys=True)}"


def respells(candidate: Candidate, tier: Tier, memory: MemoryRecord, its_text: str | None) -> bool:
    """Whether a candidate with a memory's folded words corrects how they are written."""
    if candidate.op == "update":
        return (candidate.text or "").split() != (its_text or "").split()
    may_replace = candidate.key is not None and not outranks(memory.tier, tier)
    return may_replace and _spelling(candidate.text) != _spelling(its_text)


def is_another_episode(candidate: Candidate, observed_at: float, memory: MemoryRecord) -> bool:
    """The same words tell of another episode when they give another time, or come on another day."""
    return candidate.kind == "episodic" and _is_another_time(observed_at, bool(candidate.observed_at), memory)


def _is_another_time(observed_at: float, is_dated: bool, memory: MemoryRecord) -> bool:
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
    text = content.get("text")
    if " " in (text or "").strip() and folded_text(text) == folded_text(other.get("text")):
        return True
    first, second = (
        (folded_content(side.get("text"), side.get("value")), (side.get("key") or "").casefold())
        for side in (content, other)
    )
    return first == second


def undone_since(submission: Submission, memory: MemoryRecord, now: float) -> str | None:
    """What has become of an admitted candidate's memory, if the candidate's work no longer stands."""
    status = "expired" if memory.status in LIVING and memory.expires_at <= now else memory.status
    match submission.op:
        case "delete":
            return None
        case "archive":
            return "active again" if status == "active" else None
        case "pin" | "unpin" if status == "active" and memory.pinned != (submission.op == "pin"):
            return "pinned" if memory.pinned else "unpinned"
        case "add" | "update" if (
            status == "active" and " provenance.purposes_narrowed " not in submission.codes
        ):
            return None if set(submission.purposes) <= set(memory.purposes) else "superseded"
    return None if status == "active" else status


def has_same_limits(memory: MemoryRecord, restrictions: list[str], stamp: Stamp) -> bool:
    """Folding two memories with different limits would widen one of them."""
    return (memory.purposes, memory.categories, memory.jurisdictions, restrictions) == (
        stamp.purposes,
        stamp.categories,
        stamp.jurisdictions,
        stamp.restrictions,
    )


def target_objections(op: Op, target: MemoryRecord, now: float) -> list[Objection]:
    status = "expired" if target.status in LIVING and target.expires_at <= now else target.status
    if status in _APPLIES_TO[op]:
        return []
    return [objection("conflict.target_inactive", status=status, op=op)]


def change_objections(
    op: Op, stamp: Stamp, writer: str, changed: MemoryRecord, its_writer: str
) -> list[Objection]:
    """What stands in the way of replacing, or acting on, `changed`."""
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
