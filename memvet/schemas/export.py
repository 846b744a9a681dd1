"""The lines of an export, in the order in which they stand. docs/custody.md describes them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, StringConstraints, model_validator

from memvet.schemas.candidate import Source
from memvet.schemas.holds import KeptKind
from memvet.schemas.proof import Particulars
from memvet.schemas.vocabulary import (
    LIVING,
    HoldKind,
    HoldTarget,
    Kind,
    Model,
    Moment,
    Op,
    Outcome,
    RemovalKind,
    ReviewKind,
    Scope,
    Sensitivity,
    Status,
    TenantId,
    Tier,
)

FORMAT = 2
READABLE = (1, FORMAT)  # Format 1 lacks some lines and fields, and differs in nothing else.

Id = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
# A keyed pseudonym. It means something only under the key file that the header names.
Mark = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]


class HeaderLine(Model):
    type: Literal["memvet-export"] = "memvet-export"
    format: int = FORMAT
    tenant_id: TenantId
    subject_id: str | None
    exported_at: Moment
    key_identity: Mark


class PolicyLine(Model):
    type: Literal["policy"] = "policy"
    version: str
    first_seen_at: Moment
    document: dict[str, JsonValue]


class HoldLine(Model):
    type: Literal["hold"] = "hold"
    id: Id
    kind: HoldKind
    target: HoldTarget
    name: str | None
    every_tenant: bool
    hides: bool
    reason: str
    actor: str
    at: Moment
    mark: Mark


class RemovalMarks(Model):
    barred: Mark | None
    subject: Mark | None
    candidates: list[Mark]
    sources: list[Mark]


class Period(Model):
    since: Moment
    until: Moment
    writer: str | None
    source: Mark | None


class Portable(Model):
    """Tombstones that hold under any key file. Whoever has them can test a guess at an erased id."""

    key: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    subject: Mark | None
    bars: list[Mark]


class RemovalLine(Model):
    type: Literal["removal"] = "removal"
    id: Id
    kind: RemovalKind
    name: str | None = Field(description="The source, writer, purpose or consent.")
    subject_id: str | None = Field(description="Whose purpose was withdrawn. Never an erased person.")
    block: bool
    actor: str
    at: Moment
    completed_at: Moment | None
    memories: int
    first_received_at: Moment | None
    marks: RemovalMarks
    period: Period | None = Field(default=None, description="What a rollback bars.")
    portable: Portable | None = None
    kept: list[Id] = Field(default=[], description="The lines of what legal holds keep from it.")
    released_at: Moment | None = None
    undone_at: Moment | None = None
    particulars: Particulars | None = Field(
        default=None, description="Of its receipt. Not in a subject's export."
    )


class ReviewItem(Model):
    id: Id
    kind: ReviewKind
    decision_id: Id
    codes: list[str]
    opened_at: Moment
    expires_at: Moment | None
    other_id: Id | None
    note: str | None


class State(Model):
    """What can change about a memory."""

    since: Moment
    status: Status
    tier: Tier
    outsider: bool
    purposes: list[str]
    lead: Id
    confirmed_at: Moment
    expires_at: Moment
    pinned: bool


class PastState(State):
    until: Moment


class MemoryContent(Model):
    text: str | None
    value: JsonValue
    key: str | None
    restrictions: list[str]
    metadata: dict[str, JsonValue] | None = None
    tags: list[str] | None = None


class MemoryMarks(Model):
    subject: Mark | None
    owner: Mark
    slot: Mark | None
    fingerprint: Mark | None
    topic: Mark | None


class MemoryLine(State):
    type: Literal["memory"] = "memory"
    id: Id
    content: MemoryContent | None
    subject_id: str | None
    source: Source | None
    agent_id: str | None
    run_id: str | None
    scope: Scope
    kind: Kind
    categories: list[str]
    jurisdictions: list[str]
    language: str | None
    sensitivity: Sensitivity
    created_at: Moment
    observed_at: Moment
    due_at: Moment | None
    successor: Id | None
    conflicts: list[Id]
    history: list[PastState]
    reviews: list[ReviewItem]
    marks: MemoryMarks

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.status in LIVING and not (self.content and self.source and self.due_at):
            raise ValueError("a memory that has not ended needs content, source and due_at")
        return self


class DecisionMarks(Model):
    handle: Mark
    digest: Mark | None
    subject: Mark | None
    source: Mark | None
    consent: Mark | None
    run: Mark | None


class DecisionLine(Model):
    type: Literal["decision"] = "decision"
    id: Id
    provenance: dict[str, Any] | None = Field(description="The candidate without its content.")
    content: dict[str, Any] | None = Field(description="What is held, or the excerpt of a rejection.")
    named: bool = Field(description="Its writer chose the candidate id.")
    verbatim: bool = Field(description="The export holds the candidate exactly as it was sent.")
    writer: str
    position: str
    received_at: Moment
    decided_at: Moment
    policy_version: str
    revision: int
    outcome: Outcome
    reasons: list[tuple[str, str]]
    findings: list[dict[str, Any]]
    detectors: str
    holds_id: bool
    final: bool
    mistaken: bool
    op: Op
    source_type: str | None
    receipt_id: str | None
    purposes: list[str]
    ceiling: Tier
    tier: Tier | None
    promoted: bool
    attested_by: Id | None = Field(description="The one of its parents that its promotion rests on.")
    outsider: bool
    sensitivity: Sensitivity
    observed_at: Moment | None
    expires_at: Moment | None
    due_at: Moment | None
    memory_id: Id | None
    supports: bool
    parents: list[Id]
    effects: list[dict[str, Any]]
    reviews: list[ReviewItem]
    marks: DecisionMarks
    portable: Portable | None = None


class Recalled(Model):
    memory_id: Id
    tier: Tier
    past: bool = Field(default=False, description="It was shown as an earlier version, in a history.")


class ActionItem(Model):
    id: Id
    at: Moment
    actor: str
    memory_ids: list[Id]
    stale_ids: list[Id]
    content: dict[str, Any] | None


class ReceiptMarks(Model):
    subject: Mark | None
    run: Mark | None


class ReceiptLine(Model):
    type: Literal["receipt"] = "receipt"
    id: Id
    at: Moment
    reader: str
    purpose: str
    policy_version: str
    request: dict[str, Any] | None
    memories: list[Recalled]
    actions: list[ActionItem]
    marks: ReceiptMarks


class GrantMarks(Model):
    subject: Mark


class GrantLine(Model):
    type: Literal["grant"] = "grant"
    writer: str
    allowed: bool
    marks: GrantMarks


class KeptLine(Model):
    type: Literal["kept"] = "kept"
    id: Id
    kind: KeptKind
    at: Moment
    record: dict[str, Any] = Field(description="The ledger's row as it was, unsealed.")
    marks: list[Mark]

    @model_validator(mode="after")
    def _is_a_row(self) -> Self:
        if not (
            isinstance(self.record.get("id"), str) and isinstance(self.record.get("subject", 0), str | None)
        ):
            raise ValueError("a kept record needs id and subject")
        return self


class EndLine(Model):
    type: Literal["end"] = "end"
    counts: dict[str, int]
    sha256: str


RecordLine = (
    PolicyLine | HoldLine | RemovalLine | MemoryLine | DecisionLine | ReceiptLine | GrantLine | KeptLine
)


class Imported(Model):
    tenant_id: str
    sha256: str
    dry_run: bool
    same_key: bool = Field(description="False when the export was made under another key file.")
    added: dict[str, int] = Field(description="By the type of line.")
    updated: dict[str, int] = Field(description="Records of which the export had a later state.")
    unchanged: dict[str, int]
    removed: int = Field(description="Memories that a revocation or an erasure, here or in the export, took.")
    bars_lost: int = Field(description="Removals that cannot bar all that they did under their own key file.")
