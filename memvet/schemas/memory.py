"""A memory as its readers see it."""

from datetime import datetime

from pydantic import Field, JsonValue

from memvet.schemas.candidate import Source
from memvet.schemas.vocabulary import Basis, Kind, Model, Scope, Sensitivity, Status, Tier


class Memory(Model):
    """A memory as its readers see it."""

    memory_id: str = Field(description="Its id.")
    text: str | None = Field(description="Null for a value alone, and once the content is gone.")
    value: JsonValue = Field(description="Its typed content.")
    metadata: dict[str, JsonValue] = Field(default={}, description="The writer's own fields.")
    tags: list[str] = Field(default=[], description="The writer's own labels.")
    tier: Tier = Field(
        description="How far it is believed: the lowest of its source's tier, its writer's ceiling and its "
        "parents' tiers, unless it was promoted."
    )
    can_authorize: bool = Field(
        description="It is active and verified, and has a `value`. Before acting, still ask for its authority, "
        "which is also refused while another verified memory contradicts it."
    )
    source: Source = Field(description="Where it came from.")
    basis: Basis = Field(description="How it is known.")
    confidence: float | None = Field(description="How sure its writer was.")
    outsider_lineage: bool = Field(
        description="It comes, at any remove, from a tool, document, page or email."
    )
    created_at: datetime = Field(description="When it became a memory.")
    confirmed_at: datetime = Field(description="When it was last stated at its present tier.")
    expires_at: datetime = Field(description="When it leaves recall.")
    restrictions: list[str] = Field(description="Conditions of reuse, for the reader to heed.")
    score: float | None = Field(description="In a recall, how well it matches the query.")
    passage: str | None = Field(
        default=None, description="In a recall, the part of a long memory that matches the query."
    )
    status: Status = Field(description="Where it is in its life. Only an `active` memory is recalled.")
    pinned: bool = Field(description="It comes first in a recall, whatever the query.")
    conflicts_with: list[str] = Field(description="Active memories that seem to contradict it.")
    tenant_id: str = Field(description="The tenant.")
    subject_id: str | None = Field(description="The person whom it is about.")
    scope: Scope = Field(description="Who may recall it.")
    kind: Kind = Field(description="What sort of memory it is.")
    key: str | None = Field(description="The slot that it fills.")
    purposes: list[str] = Field(description="What it may be recalled for.")
    categories: list[str] = Field(description="Its own category, and those of its parents.")
    jurisdiction: list[str] = Field(description="Where it may be used. Empty: anywhere.")
    language: str | None = Field(description="The language that its writer named.")
    sensitivity: Sensitivity = Field(description="How sensitive its content is.")
    derived_from: list[str] = Field(description="The ids of its parents.")
    superseded_by: str | None = Field(description="The id of the memory that replaced it.")
    writer: str = Field(description="Who sent it.")
    agent_id: str | None = Field(description="The agent that wrote it.")
    run_id: str | None = Field(description="The run that wrote it.")
    session_id: str | None = Field(description="The conversation that it came from.")
    model: str | None = Field(description="The model that wrote it.")
    observed_at: datetime = Field(description="When it was said or seen.")
