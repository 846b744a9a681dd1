"""Tie a removal to its dry run, so that it takes only what a person has seen."""

import hashlib
from collections.abc import Iterable

from memvet.errors import Refused
from memvet.schemas.removal import RemovalRequest
from memvet.services.removal.order import RemovalResult


def taken(reached: RemovalResult) -> list[str]:
    """Name what a removal takes and puts back. Recalls and rejections are left out: they never stop coming."""
    return [
        *(f"removed {memory.id}" for memory in reached.memories),
        *(f"weakened {memory.id}" for memory in reached.weakened),
        *(f"restored {memory_id}" for memory_id in reached.restored),
        *(
            f"held {write.id}"
            for write, was in reached.submissions.items()
            if was["outcome"] == "quarantined"
        ),
    ]


def preview_of(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:32]


def check_preview(request: RemovalRequest, parts: Iterable[str]) -> str | None:
    """Give a dry run its `preview`. Raises `Refused` if the request has another, so call it before the commit."""
    preview = preview_of(parts)
    if request.preview not in (None, preview):
        raise Refused(
            "Nothing was done: what this would take has changed since its dry run. Run that again.",
            code="preview_outdated",
        )
    return preview if request.dry_run else None
