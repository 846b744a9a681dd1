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

    type: Annotated[SourceType, AnyCase] = Field(
        description="What kind of source it is. It bounds the tier: `system` can be verified, `user` stated, and "
        "the rest are claims."
    )
    ref: Reference = Field(description="The message, document or record. Revocation goes by it.")


class Candidate(Model):
    """A request to add or change one memory, of at most 32 KiB and 16 levels. A null stands for an absent field."""

    tenant_id: TenantId = Field(description="The customer or institution whose memory this is.")
    purposes: tuple[Label, ...] = Field(
        min_length=1, max_length=_MAX_LIST, description="What it may be recalled for."
    )
    source: Source = Field(description="Whose words these are, and where they stand.")
    text: str | None = Field(
        default=None, description="The content in words. An add or an update needs `text`, `value` or both."
    )
    value: JsonValue = Field(
        default=None,
        description="Typed content. It is screened, keys and all, and only it can authorise an action.",
    )
    metadata: Metadata | None = Field(
        default=None,
        description="The writer's own JSON object, to filter on: at most 4 KiB. No query searches it, and it "
        "authorises nothing. It is content: screened, sealed and erased with the text, and a secret in it rejects "
        "the candidate even where the policy masks text. A random string of 32 characters or more that is not "
        "hexadecimal counts as a secret, except under a name such as `id` or `doc_id`. A repeat with other metadata "
        "is a memory of its own. An `update` that leaves it out keeps it, unless it is an outsider's and the update "
        "is not, and `{}` clears it.",
    )
    tags: Tags | None = Field(
        default=None,
        description="Up to 64 labels of up to 256 characters, to filter on. They are treated as `metadata` is.",
    )
    subject_id: Label | None = Field(
        default=None,
        description="The person whom it is about. Scope `user` needs one, and shared scopes take none. It is "
        "stored only sealed or as a pseudonym, and is the one string that is not screened.",
    )
    candidate_id: Label | None = Field(
        default=None,
        description="The idempotency key within a tenant and writer; by default a keyed hash of the candidate. "
        "Reuse with other content is refused.",
    )
    occurrence: int = Field(
        default=1,
        ge=1,
        description="Tells a statement from an equal, earlier one that has no `candidate_id`. `admit` and "
        "`publish` number a file's rows themselves.",
    )
    basis: Annotated[Basis | None, AnyCase] = Field(
        default=None,
        description="How it is known; by default, as `source.type` suggests. `inference`, `hypothesis` and "
        "`document_claim` make it a claim, and the last also an outsider's.",
    )
    scope: Annotated[Scope, AnyCase] = Field(
        default="user",
        description="Who may recall it: one run, one subject, one agent, the tenant, or every tenant.",
    )
    kind: Annotated[Kind, AnyCase] = Field(
        default="semantic",
        description="What sort of memory it is. A `procedural` one waits for a person, and a `working` one lives "
        "only in its run.",
    )
    op: Annotated[Op, AnyCase] = Field(
        default="add", description="What to do. All but `add` need a `target`, or for `update` a `key`."
    )
    target: Label | None = Field(default=None, description="The memory id that `op` acts on.")
    key: Label | None = Field(
        default=None,
        description="The slot that the fact fills, such as `seat`. One memory is active for each owner, key and "
        "purpose. Letter case does not count in the key. In the text it does: under one key, other case is a correction.",
    )
    derived_from: tuple[Label, ...] = Field(
        default=(),
        max_length=MAX_PARENTS,
        description="The ids of the memories that it summarises or translates. It inherits their limits, and goes"
        " when they are revoked or erased.",
    )
    receipt_id: Label | None = Field(
        default=None,
        description="The recall that the writer had seen. Repeating a memory on it renews nothing, and if one "
        "is revoked, this write goes to review.",
    )
    reservation_id: Label | None = Field(default=None, description="The budget reservation to draw on.")
    consent: Annotated[Literal["explicit", "none"] | None, AnyCase] = Field(
        default=None,
        description="`explicit` when the subject agreed to this being kept. Without it, a special category is "
        "held. memvet takes the writer's word.",
    )
    consent_ref: Reference | None = Field(
        default=None, description="Where that consent is recorded. A revocation of consent goes by it."
    )
    category: Label | None = Field(
        default=None, description="A class of your own, for which the policy can have rules."
    )
    language: Language | None = Field(default=None, description="The language of the text, as a BCP 47 tag.")
    jurisdiction: Labels = Field(default=(), description="Where it may be used. Empty: anywhere.")
    restrictions: Labels = Field(default=(), description="Conditions of reuse, shown at every recall.")
    agent_id: Label | None = Field(
        default=None, description="The agent that wrote it. Scope `agent` needs one."
    )
    run_id: Label | None = Field(
        default=None,
        description="The run that wrote it, whose budget pays. Scope `run` and kind `working` need one.",
    )
    session_id: Label | None = Field(default=None, description="The conversation that it came from.")
    model: Label | None = Field(default=None, description="The model that wrote it.")
    confidence: float | None = Field(default=None, ge=0, le=1, description="How sure its writer is.")
    observed_at: Moment | None = Field(
        default=None,
        description="When it was said or seen. It orders statements, and never counts as later than the "
        "candidate's arrival.",
    )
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
