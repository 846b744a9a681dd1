"""A memory as its readers see it."""

from datetime import datetime

from pydantic import Field, JsonValue

from memvet.schemas.candidate import Source
from memvet.schemas.vocabulary import Basis, Kind, Model, Scope, Sensitivity, Status, Tier


class Memory(Model):
    memory_id: str
    text: str | None = Field(description="Null for a value alone, and once the content is gone.")
    value: JsonValue
    metadata: dict[str, JsonValue] = {}
    tags: list[str] = []
    tier: Tier
    can_authorize: bool = Field(description="Whether `value` may authorise an action. Text never does.")
    source: Source
    basis: Basis
    confidence: float | None
    outsider_lineage: bool = Field(
        description="It comes, at any remove, from a tool, document, page or email."
    )
    created_at: datetime
    confirmed_at: datetime
    expires_at: datetime
    restrictions: list[str]
    score: float | None = Field(description="In a recall, how well it matches the query.")
    passage: str | None = Field(
        default=None, description="In a recall, the part of a long memory that matches the query."
    )
    status: Status
    pinned: bool
    conflicts_with: list[str] = Field(description="Active memories that seem to contradict it.")
    tenant_id: str
    subject_id: str | None
    scope: Scope
    kind: Kind
    key: str | None
    purposes: list[str]
    categories: list[str]
    jurisdiction: list[str]
    language: str | None
    sensitivity: Sensitivity
    derived_from: list[str]
    superseded_by: str | None
    writer: str
    agent_id: str | None
    run_id: str | None
    session_id: str | None
    model: str | None
    observed_at: datetime
