"""What the rules are given about one candidate, and what they answer."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from memvet.gate.removals import RolledBack
from memvet.records import MemoryRecord, Submission, Tombstone
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.policy import Rules
from memvet.schemas.reasons import Objection
from memvet.schemas.statement import Reading
from memvet.schemas.vocabulary import TIERS, Scope, Sensitivity, Tier


class LookupKeys(NamedTuple):
    """The pseudonyms under which the ledger files a candidate, and finds what bears on it."""

    scope: Scope
    subject: str | None
    owner: str
    source: str
    consent: str | None = None
    run: str | None = None
    slot: str | None = None
    fingerprint: str | None = None
    reading: Reading | None = None
    topic: str | None = None
    tombstones: tuple[str, ...] = ()  # Those that would bar it.
    used_refs: tuple[str, ...] = ()  # Those of them that a returning subject's system record may pass.
    recalls: tuple[str, ...] = ()  # The tombstones that would say that its writer has seen a revoked memory.


class Lookups(Protocol):
    """What a rule may ask about other memories. These are asked only when needed, and change nothing."""

    def in_slot(self, slot: str | None) -> list[MemoryRecord]:
        """The unexpired memories under a key that are active, or wait for a reviewer."""

    def with_words(self, fingerprint: str | None) -> list[MemoryRecord]:
        """The same, by their folded content."""

    def on_topic(self, topic: str | None) -> list[MemoryRecord]:
        """The newest few that are active."""

    def near(self, keys: LookupKeys) -> list[MemoryRecord]:
        """Those on a statement's topic and, if it may bear on any other, its owner's newest."""

    def reading(self, memory: MemoryRecord) -> Reading | None: ...

    def sources_of(self, memory: MemoryRecord) -> set[str | None]:
        """The pseudonyms of its supports' sources."""

    def suspended_copies(self, keys: LookupKeys) -> list[MemoryRecord]: ...

    def content(self, memory: MemoryRecord) -> Mapping[str, Any]: ...

    def writer_of(self, memory: MemoryRecord) -> str: ...

    def is_contested(self, memory: MemoryRecord) -> bool: ...

    def descends_from(self, parent_ids: list[str], memory: MemoryRecord) -> bool:
        """Whether one of these is the memory, or derives from it at any remove."""

    def is_known_to(self, submission: Submission, memory: MemoryRecord) -> bool:
        """Whether anybody has recalled the memory, or this submission's writer has stated it before."""

    def is_on_receipt(self, receipt_id: str, memory: MemoryRecord) -> bool: ...


@dataclass(slots=True)
class Facts:
    """A screened candidate, and the ledger as it stands around it."""

    candidate: Candidate
    submission: Submission
    keys: LookupKeys
    rules: Rules
    now: float
    lookups: Lookups
    findings: Sequence[Finding] = ()
    tombstones: Collection[Tombstone] = ()
    rolled_back: Sequence[RolledBack] = ()
    follows_revoked_recall: bool = False
    parents: Mapping[str, MemoryRecord] = field(default_factory=dict)  # Those that its tenant has.
    wider_owners: Collection[str] = ()  # Of the memories that all its readers can recall too.
    target: MemoryRecord | None = None
    earlier: MemoryRecord | None = None  # The memory of its own earlier admission.
    is_id_taken: bool = False
    may_withhold: bool = True
    answers: Collection[bool | None] = (True,)  # The subject's, to its writer, for each of its purposes.


@dataclass(slots=True)
class Stamp:
    """What a candidate stands for, once its source, its writer and its parents are weighed."""

    tier: Tier
    outsider: bool
    sensitivity: Sensitivity
    purposes: list[str]
    categories: list[str]
    jurisdictions: list[str]
    restrictions: list[str]
    observed_at: float
    expires_at: float


@dataclass(slots=True)
class Plan:
    """What admitting the candidate would do, and what speaks against it."""

    candidate: Candidate
    keys: LookupKeys
    stamp: Stamp
    objections: list[Objection]
    parents: list[str]
    key: str | None
    slot: str | None
    annotations: dict[str, Any] = field(default_factory=dict)  # Its metadata and tags, where it has any.
    twin: MemoryRecord | None = None  # The memory that it repeats.
    is_echo: bool = False  # The repeat is no new evidence.
    changed: list[MemoryRecord] = field(default_factory=list)  # What it replaces or acts on.
    inferred: list[MemoryRecord] = field(default_factory=list)  # Those of them that it does not name.
    rivals: list[MemoryRecord] = field(default_factory=list)
    withheld: list[tuple[int, int]] = field(
        default_factory=list
    )  # The spans of its text that wait for review.

    @property
    def strongest_changed(self) -> str | None:
        """Of the memories that it would change, the id of the one to show beside it."""
        by_weight = sorted(
            self.changed, key=lambda memory: (memory.pinned, TIERS.index(memory.tier), memory.id)
        )
        return by_weight[-1].id if by_weight else None
