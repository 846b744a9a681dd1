"""Lasting and signed receipts, the check of an erasure, and the rest of an answer to a person."""

from datetime import datetime
from typing import Literal

from pydantic import Field, StrictBool

from memvet.schemas.holds import Retention
from memvet.schemas.listing import LONGEST_PAGE
from memvet.schemas.removal import KeyCopy, Remnant, Removal
from memvet.schemas.review import AboutSubject
from memvet.schemas.vocabulary import Label, Language, Model, Scope


class Particulars(Model):
    """What a removal's receipt says that the ledger could not work out again."""

    actor: str
    reason: str | None
    counts: dict[str, int]
    key: Literal["destroyed", "spared"] | None
    key_copies: list[KeyCopy]
    kept: list[Retention]
    topics_days: float = Field(ge=0, le=1e5)
    backups_days: float = Field(ge=0, le=1e5)


class RemovalReceipt(Removal):
    """A removal as it stands now, with all that was said when it was made."""

    reason: str | None = Field(description="Null once the key of the person whom it was about is destroyed.")
    counts: dict[str, int] = Field(description="What it reached. An older removal has only `memories`.")
    was_kept: list[Retention] = Field(default=[], description="What legal holds kept when it was made.")
    writer: str | None = Field(default=None, description="The writer that was revoked or rolled back.")
    source: str | None = Field(default=None, description="The source that was revoked or rolled back.")
    one_person: bool = Field(
        default=False, description="Whether a purpose was withdrawn for one person only."
    )
    outlives: list[Remnant] = Field(default=[], description="What is left of it, or of its writer's access.")
    blocked: bool
    key_destroyed: bool | None = Field(default=None, description="Null where that is not on record.")
    key_destroyed_at: datetime | None = None
    key_copies: list[KeyCopy] = []
    key_forgotten_by: datetime | None = None
    topics_forget_by: datetime | None = None
    backups_forget_by: datetime | None = Field(default=None, description="Null while a hold keeps anything.")


class Attestation(RemovalReceipt):
    """The payload of a signed receipt."""

    signed_at: datetime
    subject_id: str | None = Field(description="The erased person, if whoever asked for it named them.")


class SigningRequest(Model):
    subject_id: Label | None = Field(default=None, description="Name this person in it, if it erased them.")


class SignedReceipt(Model):
    signed: str = Field(description="A compact JSON Web Signature, under Ed25519.")


class ReceiptKey(Model):
    key_id: str = Field(description="Its RFC 7638 thumbprint, and the `kid` of each receipt.")
    pem: str


class Offboarding(RemovalReceipt):
    """In a dry run nothing was changed, and nothing is signed."""

    dry_run: bool
    signed: str | None = None


class TenantSummary(Model):
    tenant_id: str
    memories: int = Field(description="In use.")
    people: int = Field(description="The subjects of those.")
    held: int
    legal_holds: int
    writers: int = Field(description="Those that name it, which leaves out those for every tenant.")
    tokens: int
    offboarded_at: datetime | None
    removal_id: str | None


Finding = Literal["erased", "never_erased", "left", "returned", "held", "index_unreachable", "unconfirmed"]


class ErasureCheck(Model):
    erased: bool = Field(description="True only if the `finding` is `erased`.")
    finding: Finding
    erased_at: datetime | None = Field(description="Of the latest erasure.")
    removal_id: str | None
    left: dict[str, int] = Field(description="What should have gone or was never erased, by kind.")
    since: dict[str, int] = Field(description="What has been recorded after the erasure.")
    kept: int = Field(description="Records and keys that a legal hold keeps.")
    index_checked: bool
    checked_at: datetime


class MentionRequest(Model):
    name: Label
    subject_id: Label | None = Field(default=None, description="Leave out this person's own records.")
    cursor: Label | None = None
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE)


class Mention(Model):
    record_id: str = Field(description="Erase it as a memory, by this id.")
    kind: Literal["memory", "held", "excerpt"]
    subject_id: str | None
    scope: Scope | None
    at: datetime
    text: str = Field(description="With its value, key, tags and metadata.")


class ReadableRequest(AboutSubject):
    language: Language | None = Field(default=None, description="Default: that of most of their memories.")
    all: StrictBool = Field(default=False, description="Include what the policy keeps for a role.")


class ReadableExport(Model):
    language: str
    counts: dict[str, int] = Field(description="The records on the page, by the type of line.")
    left_out: dict[str, int] = Field(description="The records that are kept for a role.")
    html: str = Field(description="One page, which loads nothing.")
