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
    """On whose behalf, and to what end, memories are read.

    The request is refused if any of these but `subject_id` holds a secret, or an identity or payment number.
    """

    tenant_id: TenantId = Field(description="The tenant to read in.")
    subject_id: Label | None = Field(
        default=None,
        description="The person whose memories are wanted. Without one, only shared memories are seen.",
    )
    purpose: Label = Field(description="What the memories are wanted for.")
    agent_id: Label | None = Field(default=None, description="Adds that agent's memories.")
    run_id: Label | None = Field(default=None, description="Adds that run's memories.")
    role: Label | None = Field(
        default=None,
        description="Opens what the policy keeps for this role. A token must have been issued with that "
        "`--recall-role`, or be an operator's.",
    )
    language: Language | None = Field(
        default=None, description="Leaves out memories tagged with another language."
    )
    jurisdiction: Label | None = Field(
        default=None,
        description="Adds the memories that are tied to this place. Without it they stay hidden.",
    )
    min_tier: Annotated[Tier, AnyCase] = Field(default="claim", description="Leaves out lower tiers.")


MemoryIds = Annotated[tuple[Label, ...], Field(max_length=MOST_IDS)]


class FilteredReader(Period, Reader):
    """A reader with filters, all of which must hold. `since` and `until` bound when a memory was observed."""

    kind: Annotated[Kind, AnyCase] | None = Field(default=None, description="Only memories of this kind.")
    scope: Annotated[Scope, AnyCase] | None = Field(default=None, description="Only memories of this scope.")
    category: Label | None = Field(default=None, description="Only memories of this category.")
    key: Label | None = Field(default=None, description="Only what fills this slot.")
    key_prefix: Label | None = Field(default=None, description="Only memories whose key begins so.")
    source_type: Annotated[SourceType, AnyCase] | None = Field(
        default=None, description="Only memories from this type of source."
    )
    tags: Tags | None = Field(default=None, description="Only memories with all these tags.")
    metadata: Metadata | None = Field(
        default=None,
        description="Only memories whose metadata has these top-level fields, with equal values.",
    )
    memory_ids: MemoryIds | None = Field(default=None, description="Only among these.")

    @property
    def has_filters(self) -> bool:
        filters = FilteredReader.model_fields.keys() - Reader.model_fields.keys()
        return self.memory_ids is not None or any(getattr(self, name) for name in filters)


class RecallRequest(FilteredReader):
    """A reader's query and filters.

    Filters hold for pinned and conflicting memories too. `since` and `until` bound when a memory was observed.
    `tags`, `metadata` and `key_prefix` must unseal each of the reader's memories. Among tens of thousands,
    add a filter that needs no content, such as `scope`, `kind` or `since`.
    """

    query: (
        Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_QUERY)]
        | None
    ) = Field(
        default=None,
        description="What to look for, by meaning and by words, in up to 8,192 characters. Without one, what is "
        "open to the reader is listed, the last observed first.",
    )
    limit: int = Field(
        default=10,
        ge=1,
        le=100,
        description="How many to give. Pinned memories come first and on top of these. Memories in conflict come "
        "together, up to eight, the newest first.",
    )
    newest: bool = Field(default=False, description="Only the close matches, the last observed first.")
    rerank: bool = Field(
        default=False,
        description="A second, slower model reads the query with each of the best 30, and adds its score.",
    )
    include_unrelated: bool = Field(
        default=False, description="Gives the nearest memories even if none has to do with the query."
    )


class Recall(Model):
    receipt_id: str = Field(
        description="The record of this recall. Name it in the actions and the writes that follow from it."
    )
    memories: list[Memory] = Field(description="In a search, the best first.")


class ListRequest(FilteredReader):
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE, description="The most items on a page.")
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")


class Listing(Recall):
    next_cursor: str | None = Field(description="Null on the last page.")


class MemoryRequest(Reader):
    memory_id: Label = Field(description="The memory.")


class CopiesRequest(Model):
    """The memories of which another store holds copies."""

    tenant_id: TenantId = Field(description="The tenant.")
    purpose: Label = Field(description="What the copies are kept for.")
    memory_ids: MemoryIds = Field(default=(), description="The memories to ask about.")


class Copies(Model):
    keeper: str = Field(description="Names the ledger, tenant and purpose. Judge only copies made under it.")
    removals: int = Field(description="The tenant's removals so far. When it rises, check every copy.")
    active_ids: list[str] = Field(description="Those asked about that are in use. Drop copies of the others.")


class SessionRequest(Reader):
    session_id: Label = Field(description="The session under which the caller wrote them.")
    cursor: str | None = Field(
        default=None, max_length=256, description="The `next_cursor` of the page before."
    )


class SessionMemory(Model):
    """Whose a memory is, without its content."""

    memory_id: str = Field(description="The memory.")
    subject_id: str | None = Field(description="Its subject.")
    agent_id: str | None = Field(description="The agent that wrote it.")
    run_id: str | None = Field(description="The run that wrote it.")


class SessionPage(Model):
    items: list[SessionMemory] = Field(description="This page's items.")
    next_cursor: str | None = Field(description="Null on the last page.")


class AuthorityRequest(MemoryRequest):
    """The memory that an action would rest on."""


class Authority(Model):
    """Whether a memory may authorise an action, as of `checked_at`."""

    allowed: bool = Field(description="Whether the action may rest on its `value`.")
    why: str = Field(description="The reason, in words.")
    memory: Memory | None = Field(description="Given when the reader may see it.")
    receipt_id: str = Field(description="The record of this question, to attach the action to.")
    checked_at: datetime = Field(description="When it was checked.")


class ActionRequest(Model):
    tenant_id: TenantId = Field(description="The tenant.")
    receipt_id: Label = Field(description="The recall that the agent acted on.")
    name: Label = Field(description="What the agent did, such as `refund`.")
    detail: Annotated[str, StringConstraints(max_length=4096)] | None = Field(
        default=None, description="More about it."
    )
    memory_ids: tuple[Label, ...] | None = Field(
        default=None, max_length=1000, description="Those that it used. Unset: all on the receipt."
    )
    action_id: Label | None = Field(default=None, description="An idempotency key within the receipt.")


class Action(Model):
    """What an agent did after a recall, so that a revocation can name it."""

    action_id: str = Field(description="Its id.")
    receipt_id: str = Field(description="The recall that it is attached to.")
    name: str | None = Field(description="What the agent did.")
    detail: str | None = Field(description="More about it.")
    memory_ids: list[str] = Field(description="The memories that it used.")
    stale_memory_ids: list[str] = Field(description="Those that were no longer active when it was recorded.")
    actor: str = Field(description="Who recorded it.")
    at: datetime = Field(description="When it was recorded.")


class ReceiptLine(Model):
    memory_id: str = Field(description="The memory.")
    tier: Tier = Field(description="Its tier at the time.")
    checks: list[str] = Field(description="The checks that it passed.")


class Receipt(Model):
    """The record of one recall."""

    receipt_id: str = Field(description="Its id.")
    tenant_id: str = Field(description="The tenant.")
    purpose: str = Field(description="What the memories were wanted for.")
    reader: str = Field(description="Who recalled.")
    at: datetime = Field(description="When.")
    policy_version: str = Field(description="The policy in force then.")
    request: Reader | None = Field(
        description="On whose behalf. The query is never kept, since no detector has seen it."
    )
    memories: list[ReceiptLine] = Field(description="What was returned.")
    actions: list[Action] = Field(description="What was done with it.")
