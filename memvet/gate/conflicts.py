"""When a candidate repeats, replaces or acts on an earlier memory."""

import json
import unicodedata

from memvet.gate.provenance import Standing
from memvet.gate.trust import outranks
from memvet.schemas.candidate import Candidate
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.records import MemoryRecord
from memvet.schemas.vocabulary import LIVING, Op, Status
from memvet.schemas.writer import UNSIGNED

_APPLIES_TO: dict[Op, tuple[Status, ...]] = {
    "update": ("active", "suspended"),
    "delete": LIVING,
    "pin": ("active",),
    "unpin": ("active", "archived"),
    "archive": ("active",),
    "restore": ("archived",),
}


def folded_text(text: str | None) -> str:
    return " ".join(unicodedata.normalize("NFC", text or "").casefold().split())


def folded_content(candidate: Candidate) -> str:
    """Equal for repeats that differ only in letter case or spacing. A value must match exactly."""
    words = folded_text(candidate.text)
    return words if candidate.value is None else f"{words}\n{json.dumps(candidate.value, sort_keys=True)}"


def has_same_limits(memory: MemoryRecord, restrictions: list[str], standing: Standing) -> bool:
    """Folding two memories with different limits would widen one of them."""
    return (memory.purposes, memory.categories, memory.jurisdictions, restrictions) == (
        standing.purposes,
        standing.categories,
        standing.jurisdictions,
        standing.restrictions,
    )


def target_objections(op: Op, target: MemoryRecord, now: float) -> list[Objection]:
    status = "expired" if target.status in LIVING and target.expires_at <= now else target.status
    if status in _APPLIES_TO[op]:
        return []
    return [objection("conflict.target_inactive", status=status, op=op)]


def change_objections(
    op: Op, standing: Standing, writer: str, changed: MemoryRecord, its_writer: str
) -> list[Objection]:
    """What stands in the way of replacing, or acting on, `changed`."""
    applies = {
        "conflict.lower_tier": outranks(changed.tier, standing.tier),
        "conflict.older": op in ("add", "update") and standing.observed_at < changed.observed_at,
        "conflict.unsigned": writer == UNSIGNED,
        "gate.pinned_target": changed.pinned,
        "gate.verified_target": op in ("delete", "archive")
        and changed.tier == "verified"
        and writer != its_writer,
    }
    return [objection(code) for code, holds in applies.items() if holds]
