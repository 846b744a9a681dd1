"""The ledger's rows. Their tables are built from these fields.

Times are seconds since the epoch. A `mark` is a keyed pseudonym, and `bytes` are sealed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from memvet.schemas.approval import ApprovalStatus
from memvet.schemas.holds import KeptKind
from memvet.schemas.reasons import PAUSED, WITHHELD
from memvet.schemas.vocabulary import (
    LIVING,
    HoldKind,
    HoldTarget,
    Kind,
    Op,
    Outcome,
    RemovalKind,
    ReviewKind,
    Scope,
    Sensitivity,
    Status,
    Tier,
)

StateKind = Literal[
    "memory",
    "purposes",
    "decision",
    "grant",
    "token",
    "writer",
    "writer_key",
    "policy",
    "approval",
    "contest",
    "hold",
    "lift",
    "undo",
]
# While a pause is `lifting`, new records queue behind those that waited. Once it is `draining`, they pass.
HoldStage = Literal["standing", "lifting", "draining", "lifted"]
Channel = Literal["index", "rebuild", "topics"]


@dataclass(slots=True, eq=False)
class Submission:
    """One candidate with its current decision. Once admitted, it is a support of its memory."""

    id: str
    tenant: str
    handle: str  # Mark of tenant, writer and candidate id.
    digest: str | None  # Mark of the whole candidate. None: imported without its content.
    writer: str
    position: str
    received_at: float
    decided_at: float
    policy_version: str
    revision: int = 1
    outcome: Outcome = "rejected"
    reasons: list[list[str]] = field(default_factory=list)  # Pairs of code and message.
    codes: str = ""  # The same codes between spaces, for filters.
    findings: list[dict[str, Any]] = field(default_factory=list)
    detectors: str = ""
    holds_id: bool = False  # False leaves the candidate id free for a corrected record.
    final: bool = False  # A person, a removal or time has settled it: replay leaves it alone.
    op: Op = "add"
    subject: str | None = None  # Mark.
    source: str | None = None  # Mark.
    source_type: str | None = None
    consent: str | None = None  # Mark.
    run: str | None = None  # Mark.
    receipt_id: str | None = None
    purposes: list[str] = field(default_factory=list)
    ceiling: Tier = "claim"
    tier: Tier | None = None
    promoted: bool = False
    attested_by: str | None = None  # The one of its parents that the promotion rests on.
    outsider: bool = False
    sensitivity: Sensitivity = "none"
    observed_at: float | None = None
    expires_at: float | None = None
    memory_id: str | None = None
    supports: bool = False
    parents: list[str] = field(default_factory=list)
    effects: list[dict[str, Any]] = field(default_factory=list)  # What it did to others, for undoing.
    provenance: bytes | None = None  # The candidate without its content.
    content: bytes | None = None  # While it or a passage waits for review, or the excerpt of a rejection.
    due_at: float | None = None  # When the sweep drops `content`.
    mistaken: bool = False  # A reviewer marked the rejection as wrong.
    mark_admits: bool = False  # They were told that this lets a resend through, and none has come yet.
    # Once deleted, or rejected by a person: a sealed key, and the statement's pseudonym under it.
    portable: list[str] | None = None
    traceparent: str | None = None

    @property
    def writes_content(self) -> bool:
        return self.op in ("add", "update")

    @property
    def is_erased(self) -> bool:
        return self.has_reason("erased.")

    @property
    def is_revoked(self) -> bool:
        return self.has_reason("revoked.")

    @property
    def is_paused(self) -> bool:
        return self.outcome == "quarantined" and self.has_reason(PAUSED)

    def is_held(self, now: float) -> bool:
        return self.outcome == "quarantined" and (self.due_at or 0) > now

    def withholds(self, now: float) -> bool:
        """Whether it is admitted but for passages that wait for review."""
        return self.outcome == "admitted" and (self.due_at or 0) > now and self.has_reason(WITHHELD)

    def has_reason(self, *codes: str) -> bool:
        """Whether one of its reasons is, or begins with, one of these."""
        return any(f" {code}" in self.codes for code in codes)


@dataclass(slots=True, eq=False)
class MemoryRecord:
    id: str
    tenant: str
    scope: Scope
    owner: str  # Mark of who may recall it: a run, a subject, an agent, a tenant or everyone.
    subject: str | None  # Mark.
    kind: Kind
    slot: str | None  # Mark of owner and key.
    fingerprint: str | None  # Mark of owner and folded content.
    topic: str | None  # Mark of its owner and of what its reading is about.
    purposes: list[str]
    categories: list[str]
    jurisdictions: list[str]
    language: str | None
    lead: str  # The support whose provenance it shows.
    tier: Tier
    outsider: bool
    sensitivity: Sensitivity
    created_at: float
    observed_at: float
    confirmed_at: float
    expires_at: float
    content: bytes | None
    since: float  # When it took its present state.
    due_at: float | None  # When the sweep expires it or, once it has ended, drops `content`.
    status: Status = "active"
    pinned: bool = False
    successor: str | None = None
    conflicts: list[str] = field(default_factory=list)

    def is_current(self, now: float) -> bool:
        return self.status == "active" and self.expires_at > now

    def status_at(self, now: float) -> Status:
        """Its status, whether or not a sweep has come by since it expired."""
        return "expired" if self.status in LIVING and self.expires_at <= now else self.status


@dataclass(slots=True, eq=False)
class ReviewRecord:
    """An open item of the queue. Settling it deletes it; the audit log keeps the story."""

    id: str
    tenant: str
    kind: ReviewKind
    submission_id: str
    codes: str
    opened_at: float
    expires_at: float | None = None  # Of a hold. Other items last as long as their memory.
    memory_id: str | None = None
    other_id: str | None = None  # The memory that it would change, or seems to contradict.
    note: bytes | None = None


@dataclass(slots=True, eq=False)
class Spending:
    """The risk points used by one run, or by one writer in one hour."""

    id: str
    points: int
    due_at: float


@dataclass(slots=True, eq=False)
class ReservationRecord:
    """Points set aside until `due_at`."""

    id: str
    tenant: str
    writer: str
    run_account: str | None
    hour_account: str
    points: int
    due_at: float


@dataclass(slots=True, eq=False)
class Grant:
    """A subject's answer to a writer."""

    id: str
    tenant: str
    subject: str
    writer: str
    allowed: bool


@dataclass(slots=True, eq=False)
class Tombstone:
    """Bars whatever carries its mark."""

    id: str
    code: str
    until: float | None = None  # Set: only what was received by then.


@dataclass(slots=True, eq=False)
class RemovalRecord:
    id: str
    tenant: str
    kind: RemovalKind
    at: float
    entry: dict[str, Any]  # As in the journal.
    actor: str
    subject: str | None  # Mark.
    target: bytes | None  # What was revoked, so that an export can name it.
    memories: int
    first_received_at: float | None
    completed_at: float | None = None  # When the index confirmed it.
    kept: list[str] = field(default_factory=list)  # The ids of what legal holds keep from it.
    released_at: float | None = None  # When the last of those went.
    undone_at: float | None = None


@dataclass(slots=True, eq=False)
class HoldRecord:
    """A legal hold, a freeze or a pause. The journal has it as it was placed, so it never names a subject."""

    id: str
    tenant: str  # Empty for a writer that is paused in every tenant.
    kind: HoldKind
    target: HoldTarget
    mark: str
    note: str  # Its name and reason, sealed under the naming key.
    hides: bool
    actor: str
    at: float
    stage: HoldStage = "standing"
    lifted_at: float | None = None


@dataclass(slots=True, eq=False)
class KeptRecord:
    """A row as it was before it lost content, for as long as a legal hold names it or a rollback can be undone."""

    id: str
    tenant: str
    subject: str | None  # Mark.
    kind: KeptKind
    record_id: str
    marks: list[str]  # Of its subject, sources and purposes.
    at: float
    content: bytes  # The whole row.
    rollback_id: str | None = None
    due_at: float | None = None  # When the undo ends.


@dataclass(slots=True, eq=False)
class ReceiptRecord:
    id: str
    tenant: str
    subject: str | None  # Mark.
    run: str | None  # Mark.
    at: float
    reader: str
    purpose: str
    policy_version: str
    request: bytes | None  # Without the query, which no detector has seen.
    memories: list[dict[str, Any]]


@dataclass(slots=True, eq=False)
class ActionRecord:
    id: str
    tenant: str
    subject: str | None  # Mark.
    receipt_id: str
    at: float
    actor: str
    memory_ids: list[str]
    stale_ids: list[str]  # Those no longer active when the agent acted.
    content: bytes | None


@dataclass(slots=True, eq=False)
class WriterRecord:
    id: str
    bounds: dict[str, Any]
    created_at: float
    revoked_at: float | None = None
    seals_since: float | None = None  # A plain Kafka record from this time on is refused.


@dataclass(slots=True, eq=False)
class WriterKey:
    id: str  # The public key, in base64url.
    writer: str
    created_at: float
    expires_at: float | None = None


@dataclass(slots=True, eq=False)
class TokenRecord:
    id: str
    digest: str
    name: str
    role: str
    tenants: list[str]
    purposes: list[str]
    recall_roles: list[str]
    subject: str | None  # Mark.
    subject_id: bytes | None
    created_at: float
    expires_at: float | None
    revoked_at: float | None = None
    origin: dict[str, Any] | None = None


@dataclass(slots=True, eq=False)
class ApprovalRecord:
    """A request that the policy keeps for a second person."""

    id: str
    tenant: str
    action: str
    digest: str  # Mark of the request and its asker.
    subject: str | None  # Mark.
    tenants: list[str]  # These and the purposes are what its approver must have.
    purposes: list[str]
    asked_by: str
    at: float
    expires_at: float
    content: bytes | None  # The request and its asker.
    due_at: float | None  # When the sweep drops `content`.
    status: ApprovalStatus = "pending"
    decided_by: str | None = None
    decided_at: float | None = None


@dataclass(slots=True, eq=False)
class StateChange:
    """A record's state after a change that no restore may undo. The journal has a copy."""

    id: str
    tenant: str
    kind: StateKind
    record_id: str
    at: float
    state: dict[str, Any]  # Codes, marks and settings: never content.


def joined_codes(codes: Iterable[str]) -> str:
    """Reason codes as a `codes` column holds them: between spaces, so that a query can match a whole one."""
    return f" {' '.join(codes)} "
