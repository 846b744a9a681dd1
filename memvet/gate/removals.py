"""Which candidates an earlier revocation, rollback or erasure bars."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from memvet.records import Submission, Tombstone
from memvet.schemas.candidate import Candidate
from memvet.schemas.reasons import Objection, objection

# A system's clock may run a little ahead of the broker's.
_CLOCK_SKEW_SECONDS = 300
_IMPORTED_FILE = re.compile(r"(?:mcp|mem0):export(?=:)")


class RolledBack(NamedTuple):
    """A period in which one writer's or one source's records were undone."""

    since: float
    until: float
    writer: str | None
    source: str | None  # Mark.

    def covers(self, writer: str, source: str | None, received_at: float) -> bool:
        is_theirs = self.writer in (None, writer) and self.source in (None, source)
        return is_theirs and self.since <= received_at <= self.until


def is_imported(ref: str) -> bool:
    """Whether a source is another memory product, whose records come again with every import."""
    return ref.startswith(("mcp:export", "mem0:"))


def refs_of(ref: str) -> list[str]:
    """Give a source ref and, for an imported file, the ref that all such files share.

    A file that has grown gets a new ref, but holds the same records.
    """
    family = _IMPORTED_FILE.match(ref)
    return [ref, family[0]] if family else [ref]


def has_returned(
    source_type: str | None, observed_at: datetime | None, received_at: float, erased_at: float
) -> bool:
    """Whether a system of record speaks of a time after an erasure.

    Its ref lives on, unlike a message's.
    """
    if source_type != "system" or observed_at is None:
        return False
    return erased_at < observed_at.timestamp() <= received_at + _CLOCK_SKEW_SECONDS


def tombstone_objections(
    candidate: Candidate, received_at: float, tombstones: Collection[Tombstone], used_refs: Collection[str]
) -> list[Objection]:
    """Give an objection for each tombstone that bars a candidate.

    `used_refs` are the marks that stand for a source ref which an erased subject had used.
    """
    erasures = [stone.until for stone in tombstones if stone.code == "erased.subject" and stone.until]
    is_back = bool(erasures) and has_returned(
        candidate.source.type, candidate.observed_at, received_at, max(erasures)
    )
    return [
        objection(stone.code)
        for stone in tombstones
        if (stone.until is None or received_at <= stone.until) and not (is_back and stone.id in used_refs)
    ]


def rollback_objections(
    submission: Submission, source: str, periods: Iterable[RolledBack]
) -> list[Objection]:
    is_undone = any(period.covers(submission.writer, source, submission.received_at) for period in periods)
    return [objection("revoked.rolled_back")] if is_undone else []
