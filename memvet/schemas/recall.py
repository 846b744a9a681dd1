"""A recall, its receipt, and the actions that an agent attaches to it."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from memvet.schemas.candidate import Metadata, Tags
from memvet.schemas.listing import LONGEST_PAGE, Period
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import AnyCase, Kind, Label, Language, Model, Scope, SourceType, TenantId, Tier

LONGEST_QUERY = 8192
MOST_IDS = 1000


class Reader(Model):
    """On whose behalf, and to what end, memories are read."""

    tenant_id: TenantId
    subject_id: Label | None = Field(default=None, description="Without one, only shared memories are seen.")
    purpose: Label
    agent_id: Label | None = None
    run_id: Label | None = None
    role: Label | None = None
    language: Language | None = Field(default=None, description="Leaves out memories tagged with another.")
    jurisdiction: Label | None = None
    min_tier: Annotated[Tier, AnyCase] = "claim"


MemoryIds = Annotated[tuple[Label, ...], Field(max_length=MOST_IDS)]


class FilteredReader(Period, Reader):
    """A reader with filters, all of which must hold. `since` and `until` bound when a memory was observed."""

    kind: Annotated[Kind, AnyCase] | None = None
    scope: Annotated[Scope, AnyCase] | None = None
    category: Label | None = None
    key: Label | None = None
    key_prefix: Label | None = None
    source_type: Annotated[SourceType, AnyCase] | None = None
    tags: Tags | None = Field(default=None, description="A memory must have all of them.")
    metadata: Metadata | None = Field(default=None, description="Each field must equal the memory's.")
    memory_ids: MemoryIds | None = Field(default=None, description="Only among these.")

    @property
    def has_filters(self) -> bool:
        filters = FilteredReader.model_fields.keys() - Reader.model_fields.keys()
        return self.memory_ids is not None or any(getattr(self, name) for name in filters)


class RecallRequest(FilteredReader):
    """A reader's query and filters."""

    query: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUERY)]
        | None
    ) = Field(
        default=None, description="Without one, what is open to the reader is listed, the newest first."
    )
    limit: int = Field(default=10, ge=1, le=100, description="Pinned and conflicting memories come on top.")
    newest: bool = Field(default=False, description="Only the close matches, the last observed first.")
    rerank: bool = Field(default=False, description="A second, slower model orders the best matches.")
    include_unrelated: bool = Field(
        default=False, description="Gives the nearest memories even if none has to do with the query."
    )


class Recall(Model):
    receipt_id: str
    memories: list[Memory]


class ListRequest(FilteredReader):
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE)
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")


class Listing(Recall):
    next_cursor: str | None = Field(description="Null on the last page.")


class MemoryRequest(Reader):
    memory_id: Label


class CopiesRequest(Model):
    """The memories of which another store holds copies."""

    tenant_id: TenantId
    purpose: Label
    memory_ids: MemoryIds = ()


class Copies(Model):
    keeper: str = Field(description="Names the ledger, tenant and purpose. Judge only copies made under it.")
    removals: int = Field(description="The tenant's removals so far. When it rises, check every copy.")
    active_ids: list[str] = Field(description="Those asked about that are in use. Drop copies of the others.")


class SessionRequest(Reader):
    session_id: Label
    cursor: str | None = Field(default=None, max_length=256)


class SessionMemory(Model):
    """Whose a memory is, without its content."""

    memory_id: str
    subject_id: str | None
    agent_id: str | None
    run_id: str | None


class SessionPage(Model):
    items: list[SessionMemory]
    next_cursor: str | None = Field(description="Null on the last page.")


class AuthorityRequest(MemoryRequest):
    """The memory that an action would rest on."""


class Authority(Model):
    """Whether a memory may authorise an action, as of `checked_at`."""

    allowed: bool
    why: str
    memory: Memory | None = Field(description="Given when the reader may see it.")
    receipt_id: str
    checked_at: datetime


class ActionRequest(Model):
    tenant_id: TenantId
    receipt_id: Label
    name: Label = Field(description="What the agent did, such as `refund`.")
    detail: Annotated[str, StringConstraints(max_length=4096)] | None = None
    memory_ids: tuple[Label, ...] | None = Field(
        default=None, max_length=1000, description="Those that it used. Unset: all on the receipt."
    )
    action_id: Label | None = Field(default=None, description="An idempotency key within the receipt.")


class Action(Model):
    action_id: str
    receipt_id: str
    name: str | None
    detail: str | None
    memory_ids: list[str]
    stale_memory_ids: list[str] = Field(description="Those that were no longer active when it was recorded.")
    actor: str
    at: datetime


class ReceiptLine(Model):
    memory_id: str
    tier: Tier
    checks: list[str] = Field(description="The checks that it passed.")


class Receipt(Model):
    receipt_id: str
    tenant_id: str
    purpose: str
    reader: str
    at: datetime
    policy_version: str
    request: Reader | None = Field(description="The query is never kept.")
    memories: list[ReceiptLine]
    actions: list[Action]
