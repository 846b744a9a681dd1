"""A removal as it is ordered, and what it reached."""

import uuid
from collections import Counter
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from memvet.gate.removals import RolledBack
from memvet.ledger.holds import Columns
from memvet.records import (
    ActionRecord,
    MemoryRecord,
    ReceiptRecord,
    Submission,
)
from memvet.schemas.vocabulary import ERASURES, RemovalKind


@dataclass(slots=True)
class RemovalOrder:
    """A removal as the journal holds it: pseudonyms and names, never content. The field names are its format."""

    tenant: str
    kind: RemovalKind
    at: float
    mark: str | None = None  # The tombstone of the source, writer, purpose, consent or subject.
    name: str | None = None  # The writer or the purpose.
    subject: str | None = None
    block: bool = False
    handles: list[str] = field(default_factory=list)  # Of every candidate that went.
    sources: list[str] = field(default_factory=list)  # That an erased subject had used.
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    period: RolledBack | None = None
    portable_subject: str | None = None
    portable_bars: list[str] = field(default_factory=list)
    portable_key: str | None = None  # Sealed. None: the portable pseudonyms are under this deployment's own.
    particulars: str | None = None  # Of its receipt. Sealed.

    @property
    def erases(self) -> bool:
        return self.kind in ERASURES

    @property
    def reason_holder(self) -> str | None:
        """The subject whose key its reason goes with. Sealing under an erased one's would make that key anew."""
        return None if self.kind == "subject" else self.subject


read_order = TypeAdapter(RemovalOrder).validate_python


@dataclass(slots=True)
class RemovalResult:
    """What a removal reached."""

    submissions: dict[Submission, Columns] = field(default_factory=dict)  # Each as it was.
    held: int = 0
    memories: list[MemoryRecord] = field(default_factory=list)
    before: dict[str, MemoryRecord] = field(default_factory=dict)  # As they were, for a dry run to show.
    weakened: list[MemoryRecord] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    receipts: list[ReceiptRecord] = field(default_factory=list)
    actions: list[ActionRecord] = field(default_factory=list)
    followed: list[Submission] = field(default_factory=list)  # The writes made after those recalls.
    sent_to_review: list[MemoryRecord] = field(default_factory=list)
    key_destroyed: bool = False
    key_spared: bool = False
    of_tenant: Counter[str] = field(default_factory=Counter)
    kept: list[str] = field(default_factory=list)  # The ids of what legal holds keep of it.
