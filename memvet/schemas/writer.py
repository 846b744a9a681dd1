"""Who may write, and how far they are believed."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, StringConstraints

from memvet.schemas.vocabulary import ANY, SCOPES, SOURCE_TYPES, Label, Model, Scope, SourceType, Tier

WriterName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$")]
_32_BYTES = r"^[A-Za-z0-9_-]{43}$"


class Writer(Model):
    name: WriterName = Field(description="The writer's name, as decisions and the audit log show it.")
    tenants: tuple[Label, ...] = Field(
        min_length=1, description="Where it may write. `*` stands for every tenant."
    )
    source_types: tuple[SourceType, ...] = Field(
        default=tuple(kind for kind in SOURCE_TYPES if kind != "system"),
        description="The types of source that it may name.",
    )
    scopes: tuple[Scope, ...] = Field(default=("run", "user"), description="The scopes that it may write in.")
    purposes: tuple[Label, ...] = Field(
        default=(ANY,), description="The purposes that it may write for. `*` stands for all."
    )
    ceiling: Tier = Field(default="claim", description="The highest tier that its memories can have.")
    ask_subject: bool = Field(default=False, description="Hold its writes until each subject allows it.")


class BoundWriter(Writer):
    """A writer whose token is for one subject."""

    subject_id: Label


class FleetWriter(Writer):
    """An entry of a fleet file."""

    public_keys: tuple[str, ...] = Field(
        default=(), description="The Ed25519 keys that sign its Kafka records, in base64url."
    )
    seals: bool | None = Field(
        default=None, description="Refuse its plain Kafka records from now on. Unset: as it was."
    )


class PublicKey(Model):
    public_key: str = Field(description="An Ed25519 key, in base64url.")
    expires_at: datetime | None = Field(description="When it stops being good, once another has replaced it.")
    last_used_at: datetime | None = Field(
        description="When Kafka last received a record that it signed, to within five minutes."
    )


class RegisteredWriter(Writer):
    keys: list[PublicKey] = Field(description="The keys that sign its Kafka records.")
    seals_since: datetime | None = Field(description="From when its plain Kafka records are refused.")
    created_at: datetime = Field(description="When it was registered.")
    revoked_at: datetime | None = Field(description="When it was revoked.")


class SealingKey(Model):
    """What a writer needs to seal its Kafka records. Key and secret are 32 bytes each, in unpadded base64url."""

    public_key: str = Field(pattern=_32_BYTES, description="The deployment's X25519 key.")
    tenant_id: Label | None = Field(description="Null where each tenant's secret derives from this one.")
    partition_secret: str = Field(
        pattern=_32_BYTES, repr=False, description="Makes records' keys. Keep it from the topic's readers."
    )


class Fleet(Model):
    """The file that `memvet writers add --file` reads, in YAML."""

    writers: tuple[FleetWriter, ...] = Field(
        description="The writers to register. One that exists is updated."
    )


class Registration(Fleet):
    overlap_hours: float = Field(
        default=24, ge=0, allow_inf_nan=False, description="How long the keys that they had stay good."
    )


OPERATOR = Writer(
    name="operator", tenants=(ANY,), source_types=SOURCE_TYPES, scopes=SCOPES, ceiling="verified"
)
# The person themselves, on their own page.
SUBJECT = Writer(name="subject", tenants=(ANY,), source_types=("user",), ceiling="stated")
UNSIGNED = "unsigned"
# The name under which a record that failed authentication is filed.
UNKNOWN = Writer(name="unknown", tenants=(ANY,))
RESERVED_NAMES = frozenset({OPERATOR.name, SUBJECT.name, UNSIGNED, UNKNOWN.name, "memvet"})


def unsigned_writer(tenants: tuple[str, ...]) -> Writer:
    return Writer(name=UNSIGNED, tenants=tenants, source_types=SOURCE_TYPES, scopes=SCOPES)


SYSTEM = "memvet"
