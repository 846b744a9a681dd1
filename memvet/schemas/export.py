"""The lines of an export, in the order in which they stand. docs/reference/formats.md describes the file."""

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
    """The first line of an export."""

    type: Literal["memvet-export"] = "memvet-export"
    format: int = Field(default=FORMAT, description="The version of the export format.")
    tenant_id: TenantId = Field(description="Whose records these are.")
    subject_id: str | None = Field(description="The person, in a subject's export.")
    exported_at: Moment = Field(description="The moment of the ledger that it shows.")
    key_identity: Mark = Field(description="Names the key file that made the pseudonyms.")


class PolicyLine(Model):
    """A policy that an exported record names."""

    type: Literal["policy"] = "policy"
    version: str = Field(description="As records name it.")
    first_seen_at: Moment = Field(description="When the ledger first used it.")
    document: dict[str, JsonValue] = Field(description="Its settings.")


class HoldLine(Model):
    """A pause, freeze or legal hold in force. An import never lifts one."""

    type: Literal["hold"] = "hold"
    id: Id = Field(description="The hold's id.")
    kind: HoldKind = Field(description="The kind of hold.")
    target: HoldTarget = Field(description="What kind of thing it is on.")
    name: str | None = Field(description="That thing's name.")
    every_tenant: bool = Field(description="It applies in every tenant.")
    hides: bool = Field(description="It keeps memories out of recall.")
    reason: str = Field(description="Why. A subject's export has only their freeze, without its reason.")
    actor: str = Field(description="Who placed it.")
    at: Moment = Field(description="When it was placed.")
    mark: Mark = Field(description="The pseudonym of what it is on.")


class RemovalMarks(Model):
    barred: Mark | None
    subject: Mark | None
    candidates: list[Mark]
    sources: list[Mark]


class Period(Model):
    """What a rollback bars."""

    since: Moment = Field(description="Its start.")
    until: Moment = Field(description="Its end.")
    writer: str | None = Field(description="The writer that was rolled back.")
    source: Mark | None = Field(description="The pseudonym of the source that was.")


class Portable(Model):
    """Tombstones that hold under any key file. Whoever has them can test a guess at an erased id."""

    key: Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
    subject: Mark | None
    bars: list[Mark]


class RemovalLine(Model):
    """An erasure, a revocation or a rollback."""

    type: Literal["removal"] = "removal"
    id: Id = Field(description="The removal's id.")
    kind: RemovalKind = Field(description="The kind of removal.")
    name: str | None = Field(description="The source, writer, purpose or consent.")
    subject_id: str | None = Field(description="Whose purpose was withdrawn. Never an erased person.")
    block: bool = Field(description="The erased subject may not return.")
    actor: str = Field(description="Who made it.")
    at: Moment = Field(description="When it was made.")
    completed_at: Moment | None = Field(description="When every store had confirmed it.")
    memories: int = Field(description="How many it took.")
    first_received_at: Moment | None = Field(description="When the oldest of them was received.")
    marks: RemovalMarks = Field(
        description="Keyed pseudonyms, which only an import needs. Pass them on unread."
    )
    period: Period | None = Field(default=None, description="What a rollback bars.")
    portable: Portable | None = Field(default=None, description="Its tombstones for another key file.")
    kept: list[Id] = Field(default=[], description="The lines of what legal holds keep from it.")
    released_at: Moment | None = Field(default=None, description="When the last of what was kept went.")
    undone_at: Moment | None = Field(default=None, description="When a rollback was undone.")
    particulars: Particulars | None = Field(
        default=None, description="Of its receipt. Not in a subject's export."
    )


class ReviewItem(Model):
    """An item of the review queue."""

    id: Id = Field(description="The item's id.")
    kind: ReviewKind = Field(description="Why it waits.")
    decision_id: Id = Field(description="The decision that it is about.")
    codes: list[str] = Field(description="Its reason codes.")
    opened_at: Moment = Field(description="When it entered the queue.")
    expires_at: Moment | None = Field(description="When it lapses.")
    other_id: Id | None = Field(description="The other side of a conflict.")
    note: str | None = Field(description="What a subject wrote with a contest.")


class State(Model):
    """What can change about a memory."""

    since: Moment = Field(description="When this state began.")
    status: Status = Field(description="Whether it is in use, or how it ended.")
    tier: Tier = Field(description="How far it is believed.")
    outsider: bool = Field(description="It comes from, or derives from, an outside source.")
    purposes: list[str] = Field(description="What it may be recalled for.")
    lead: Id = Field(description="The decision whose provenance it shows.")
    confirmed_at: Moment = Field(description="When it was last confirmed.")
    expires_at: Moment = Field(description="When its life ends.")
    pinned: bool = Field(description="Recall gives it whatever the query.")


class PastState(State):
    """An earlier state of a memory."""

    until: Moment = Field(description="When this state ended.")


class MemoryContent(Model):
    """What a memory says."""

    text: str | None = Field(description="As at recall.")
    value: JsonValue = Field(description="As at recall.")
    key: str | None = Field(description="As at recall.")
    restrictions: list[str] = Field(description="As at recall.")
    metadata: dict[str, JsonValue] | None = Field(default=None, description="As at recall.")
    tags: list[str] | None = Field(default=None, description="As at recall.")


class LastContest(Model):
    """The last time that a memory's subject contested it."""

    at: Moment = Field(description="When they asked.")
    kept: bool = Field(description="A reviewer has put the memory back.")


class MemoryMarks(Model):
    subject: Mark | None
    owner: Mark
    slot: Mark | None
    fingerprint: Mark | None
    topic: Mark | None


class MemoryLine(State):
    """A memory, with its earlier states."""

    type: Literal["memory"] = "memory"
    id: Id = Field(description="The memory's id.")
    content: MemoryContent | None = Field(description="Null once it is removed or out of time.")
    subject_id: str | None = Field(description="From its `lead` decision.")
    source: Source | None = Field(description="From its `lead` decision.")
    agent_id: str | None = Field(description="From its `lead` decision.")
    run_id: str | None = Field(description="From its `lead` decision.")
    scope: Scope = Field(description="As at recall.")
    kind: Kind = Field(description="As at recall.")
    categories: list[str] = Field(description="As at recall.")
    jurisdictions: list[str] = Field(description="As at recall.")
    language: str | None = Field(description="As at recall.")
    sensitivity: Sensitivity = Field(description="As at recall.")
    created_at: Moment = Field(description="As at recall.")
    observed_at: Moment = Field(description="As at recall.")
    due_at: Moment | None = Field(description="When it expires or, once it has ended, when its content goes.")
    successor: Id | None = Field(description="The memory that replaced it.")
    conflicts: list[Id] = Field(description="The memories that seem to contradict it.")
    contest: LastContest | None = Field(default=None, description="Null unless its subject has contested it.")
    history: list[PastState] = Field(description="Its earlier states.")
    reviews: list[ReviewItem] = Field(description="Its items in the review queue.")
    marks: MemoryMarks = Field(
        description="Keyed pseudonyms, which only an import needs. Pass them on unread."
    )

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
    """A candidate's current decision, with its provenance."""

    type: Literal["decision"] = "decision"
    id: Id = Field(description="The decision's id.")
    provenance: dict[str, Any] | None = Field(
        description="The candidate without its text and value. Null once erased."
    )
    content: dict[str, Any] | None = Field(description="What is held, or the excerpt of a rejection.")
    named: bool = Field(description="Its writer chose the candidate id.")
    verbatim: bool = Field(description="The export holds the candidate exactly as it was sent.")
    writer: str = Field(description="Who sent it.")
    position: str = Field(description="Where it stood in its file or topic.")
    received_at: Moment = Field(description="When it first arrived.")
    decided_at: Moment = Field(description="When it was decided.")
    policy_version: str = Field(description="The version of the policy that applied.")
    revision: int = Field(description="Grows with each change to the decision.")
    outcome: Outcome = Field(description="What became of it.")
    reasons: list[tuple[str, str]] = Field(description="Pairs of code and message.")
    findings: list[dict[str, Any]] = Field(description="What the detectors found.")
    detectors: str = Field(description="Names the detectors that screened it.")
    holds_id: bool = Field(description="Its candidate id is taken.")
    final: bool = Field(description="A replay leaves it alone.")
    mistaken: bool = Field(description="A reviewer marked its rejection as wrong.")
    op: Op = Field(description="What the candidate asked for.")
    source_type: str | None = Field(description="As the gate weighed it.")
    receipt_id: str | None = Field(description="The recall that the candidate named.")
    purposes: list[str] = Field(description="As the gate weighed it.")
    ceiling: Tier = Field(description="Its writer's highest tier.")
    tier: Tier | None = Field(description="The tier that it was given.")
    promoted: bool = Field(description="It was promoted.")
    attested_by: Id | None = Field(description="The one of its parents that its promotion rests on.")
    outsider: bool = Field(description="As the gate weighed it.")
    sensitivity: Sensitivity = Field(description="How personal it is.")
    observed_at: Moment | None = Field(description="As the gate weighed it.")
    expires_at: Moment | None = Field(description="When its life ends.")
    due_at: Moment | None = Field(description="When `content` goes.")
    memory_id: Id | None = Field(description="Its memory.")
    supports: bool = Field(description="That memory rests on it.")
    parents: list[Id] = Field(description="What it derives from.")
    effects: list[dict[str, Any]] = Field(
        description="What it did to other memories, for a rollback. Pass them on unread."
    )
    reviews: list[ReviewItem] = Field(description="Its items in the review queue.")
    marks: DecisionMarks = Field(
        description="Keyed pseudonyms, which only an import needs. Pass them on unread."
    )
    portable: Portable | None = Field(
        default=None, description="Bars a deleted or rejected write under another key file."
    )


class Recalled(Model):
    """A memory that a recall gave."""

    memory_id: Id = Field(description="The memory's id.")
    tier: Tier = Field(description="Its tier at the time.")
    past: bool = Field(default=False, description="It was shown as an earlier version, in a history.")


class ActionItem(Model):
    """What an agent did with a recall."""

    id: Id = Field(description="The action's id.")
    at: Moment = Field(description="When it was recorded.")
    actor: str = Field(description="Who recorded it.")
    memory_ids: list[Id] = Field(description="The memories that it used.")
    stale_ids: list[Id] = Field(description="Those that were no longer active.")
    content: dict[str, Any] | None = Field(description="Its name and detail.")


class ReceiptMarks(Model):
    subject: Mark | None
    run: Mark | None


class ReceiptLine(Model):
    """A recall, with the actions that rested on it."""

    type: Literal["receipt"] = "receipt"
    id: Id = Field(description="The receipt's id.")
    at: Moment = Field(description="When the recall was made.")
    reader: str = Field(description="Who recalled.")
    purpose: str = Field(description="What for.")
    policy_version: str = Field(description="The version of the policy that applied.")
    request: dict[str, Any] | None = Field(description="The request, without its query.")
    memories: list[Recalled] = Field(description="What it gave.")
    actions: list[ActionItem] = Field(description="What was done with it.")
    marks: ReceiptMarks = Field(
        description="Keyed pseudonyms, which only an import needs. Pass them on unread."
    )


class GrantMarks(Model):
    subject: Mark


class GrantLine(Model):
    """A subject's answer to a writer that was new to them."""

    type: Literal["grant"] = "grant"
    writer: str = Field(description="The writer, or `NAME/PURPOSE` for an answer through a limited link.")
    allowed: bool = Field(description="What the subject said.")
    marks: GrantMarks = Field(
        description="Keyed pseudonyms, which only an import needs. Pass them on unread."
    )


class KeptLine(Model):
    """What a legal hold keeps, in a tenant's export alone. What only an undo keeps is not exported."""

    type: Literal["kept"] = "kept"
    id: Id = Field(description="As a removal's `kept` names it.")
    kind: KeptKind = Field(description="The kind of record.")
    at: Moment = Field(description="When it was set aside.")
    record: dict[str, Any] = Field(description="The ledger's row as it was, unsealed.")
    marks: list[Mark] = Field(
        description="Keyed pseudonyms, which only an import needs. Pass them on unread."
    )

    @model_validator(mode="after")
    def _is_a_row(self) -> Self:
        if not (
            isinstance(self.record.get("id"), str) and isinstance(self.record.get("subject", 0), str | None)
        ):
            raise ValueError("a kept record needs id and subject")
        return self


class EndLine(Model):
    """The last line of an export."""

    type: Literal["end"] = "end"
    counts: dict[str, int] = Field(description="The number of lines of each type.")
    sha256: str = Field(description="The checksum of every line before this one.")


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
