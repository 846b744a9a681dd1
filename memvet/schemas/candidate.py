"""What an agent asks to have remembered."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from memvet.schemas.vocabulary import (
    AnyCase,
    Basis,
    Kind,
    Label,
    Language,
    Model,
    Moment,
    Op,
    Reference,
    Scope,
    SourceType,
    TenantId,
)

MAX_PARENTS = 64
MAX_METADATA_BYTES = 4096
MOST_CANDIDATES = 256  # In one batch.
_MAX_LIST = 64

Labels = Annotated[
    tuple[Label, ...],
    Field(max_length=_MAX_LIST),
    BeforeValidator(
        lambda given: (given,) if isinstance(given, str) else given,
        json_schema_input_type=Label | list[Label],
    ),
]


def _small(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    spelt = json.dumps(metadata, ensure_ascii=False, separators=(",", ":"))
    if len(spelt.encode(errors="replace")) > MAX_METADATA_BYTES:
        raise ValueError(f"it is over {MAX_METADATA_BYTES // 1024} KiB as JSON. Put content in text or value")
    return metadata


Metadata = Annotated[dict[str, JsonValue], AfterValidator(_small)]
Tags = Annotated[Labels, AfterValidator(lambda tags: tuple(sorted(set(tags))))]


class Source(Model):
    """Where the content came from."""

    type: Annotated[SourceType, AnyCase]
    ref: Reference = Field(description="The message, document or record. Revocation goes by it.")


class Candidate(Model):
    """A request to add or change one memory. A null stands for an absent field."""

    tenant_id: TenantId
    purposes: tuple[Label, ...] = Field(min_length=1, max_length=_MAX_LIST)
    source: Source
    text: str | None = None
    value: JsonValue = Field(default=None, description="Typed content. Only this can authorise an action.")
    metadata: Metadata | None = Field(
        default=None,
        description="The writer's own fields, to filter on: at most 4 KiB. It authorises nothing.",
    )
    tags: Tags | None = Field(default=None, description="The writer's own labels, to filter on.")
    subject_id: Label | None = Field(default=None, description="The person whom the memory is about.")
    candidate_id: Label | None = Field(default=None, description="Idempotency key of a tenant and writer.")
    occurrence: int = Field(
        default=1, ge=1, description="Tells a statement from an equal, earlier one that has no candidate_id."
    )
    basis: Annotated[Basis | None, AnyCase] = Field(default=None, description="Defaults from source.type.")
    scope: Annotated[Scope, AnyCase] = "user"
    kind: Annotated[Kind, AnyCase] = "semantic"
    op: Annotated[Op, AnyCase] = "add"
    target: Label | None = Field(default=None, description="The memory id that `op` acts on.")
    key: Label | None = Field(default=None, description="The slot that the fact fills, such as `seat`.")
    derived_from: tuple[Label, ...] = Field(default=(), max_length=MAX_PARENTS)
    receipt_id: Label | None = Field(default=None, description="The recall that the writer had seen.")
    reservation_id: Label | None = Field(default=None, description="The budget reservation to draw on.")
    consent: Annotated[Literal["explicit", "none"] | None, AnyCase] = None
    consent_ref: Reference | None = None
    category: Label | None = None
    language: Language | None = None
    jurisdiction: Labels = Field(default=(), description="Where it may be used. Empty: anywhere.")
    restrictions: Labels = Field(default=(), description="Conditions of reuse, shown at every recall.")
    agent_id: Label | None = None
    run_id: Label | None = None
    session_id: Label | None = None
    model: Label | None = None
    confidence: float | None = Field(default=None, ge=0, le=1)
    observed_at: Moment | None = None
    expires_at: Moment | None = Field(default=None, description="Can shorten a lifetime, not lengthen it.")

    @property
    def writes_content(self) -> bool:
        return self.op in ("add", "update")

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: part for name, part in given.items() if part is not None or name not in FIELD_NAMES}

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        faults = []
        has_content = bool(self.text and self.text.strip()) or self.value is not None
        if self.writes_content and not has_content:
            faults.append("text or value is required")
        if self.op == "add" and self.target:
            faults.append("target needs an op other than add")
        if self.op == "update" and not (self.target or self.key):
            faults.append("op update needs target or key")
        if not self.writes_content and not self.target:
            faults.append(f"op {self.op} needs target")
        if not self.writes_content and (self.metadata or self.tags):
            faults.append("metadata and tags need op add or update")
        if self.scope == "user" and not self.subject_id:
            faults.append("subject_id is required in scope user")
        if self.scope not in ("run", "user") and self.subject_id:
            faults.append(f"scope {self.scope} is shared, so it takes no subject_id")
        if self.scope == "agent" and not self.agent_id:
            faults.append("agent_id is required in scope agent")
        if (self.scope == "run" or self.kind == "working") and not self.run_id:
            faults.append("run_id is required in scope run and for kind working")
        if faults:
            raise ValueError("; ".join(faults))
        return self


FIELD_NAMES = frozenset(Candidate.model_fields)
# These are screened in full, and kept no longer than the memory. The other fields are its provenance.
CONTENT_FIELDS = ("text", "value", "metadata", "tags")
