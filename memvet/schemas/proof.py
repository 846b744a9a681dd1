"""Lasting and signed receipts, the check of an erasure, and the rest of an answer to a person."""

from datetime import datetime
from typing import Literal

from pydantic import Field, StrictBool

from memvet.schemas.holds import Retention
from memvet.schemas.listing import LONGEST_PAGE
from memvet.schemas.removal import KeyCopy, Preview, Remnant, Removal
from memvet.schemas.review import AboutSubject
from memvet.schemas.vocabulary import Label, Language, Model, Scope


class Particulars(Model):
    """What a removal's receipt says that the ledger could not work out again."""

    actor: str = Field(description="Who ordered it.")
    reason: str | None = Field(description="Why.")
    counts: dict[str, int] = Field(description="What it reached, by kind of record.")
    key: Literal["destroyed", "spared"] | None = Field(description="What became of the subject's key.")
    key_copies: list[KeyCopy] = Field(description="Where that key's wrapped bytes stay for a while.")
    kept: list[Retention] = Field(description="What legal holds kept.")
    topics_days: float = Field(ge=0, le=1e5, description="How long the topics kept records then.")
    backups_days: float = Field(ge=0, le=1e5, description="How long backups were kept then.")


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
    blocked: bool = Field(description="Future writes about the subject are refused.")
    key_destroyed: bool | None = Field(
        default=None,
        description="Whether it destroyed the person's or the tenant's keys. False while a legal hold spares "
        "one, and if there was none. Null where that is not on record.",
    )
    key_destroyed_at: datetime | None = Field(default=None, description="When the key was destroyed.")
    key_copies: list[KeyCopy] = Field(
        default=[], description="Where the destroyed key's wrapped bytes stay for a while."
    )
    key_forgotten_by: datetime | None = Field(
        default=None, description="When the last of those copies has gone."
    )
    topics_forget_by: datetime | None = Field(
        default=None,
        description="Of an erasure: when Kafka has dropped the last copy. Other removals give that in `outlives`.",
    )
    backups_forget_by: datetime | None = Field(
        default=None,
        description="Of an erasure: when the last backup that has any of it has aged out. Null while a legal "
        "hold keeps anything, and then counted from its lift.",
    )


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
    pem: str = Field(description="The public key, in PEM.")


class Offboarding(RemovalReceipt):
    """In a dry run nothing was changed, and nothing is signed."""

    dry_run: bool = Field(description="Nothing was changed.")
    preview: Preview = None
    signed: str | None = Field(default=None, description="The receipt, as a JSON Web Signature.")


class TenantSummary(Model):
    tenant_id: str = Field(description="The tenant.")
    memories: int = Field(description="In use.")
    people: int = Field(description="The subjects of those.")
    held: int = Field(description="The candidates that wait for a person.")
    legal_holds: int = Field(description="Those in force.")
    writers: int = Field(description="Those that name it, which leaves out those for every tenant.")
    tokens: int = Field(description="The tokens that name it.")
    offboarded_at: datetime | None = Field(description="When it was offboarded.")
    removal_id: str | None = Field(description="The receipt of that.")


Finding = Literal["erased", "never_erased", "left", "returned", "held", "index_unreachable", "unconfirmed"]


class ErasureCheck(Model):
    erased: bool = Field(description="True only if the `finding` is `erased`.")
    finding: Finding = Field(
        description="The first of these that applies. `never_erased`: no erasure is on record. `left`: something "
        "from before it is still there. `returned`: something has been recorded since. `held`: a "
        "legal hold keeps some. `index_unreachable`: the index could not be asked. `unconfirmed`: the"
        " removal is not yet complete. `erased`: none of these."
    )
    erased_at: datetime | None = Field(description="Of the latest erasure.")
    removal_id: str | None = Field(description="That erasure's receipt.")
    left: dict[str, int] = Field(description="What should have gone or was never erased, by kind.")
    since: dict[str, int] = Field(description="What has been recorded after the erasure.")
    kept: int = Field(description="Records and keys that a legal hold keeps.")
    index_checked: bool = Field(description="The index was asked too.")
    checked_at: datetime = Field(description="When it was checked.")


class MentionRequest(Model):
    name: Label = Field(description="The name to look for, in any case and order, with or without accents.")
    subject_id: Label | None = Field(default=None, description="Leave out this person's own records.")
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE, description="The most items on a page.")


class Mention(Model):
    record_id: str = Field(description="Erase it as a memory, by this id.")
    kind: Literal["memory", "held", "excerpt"] = Field(
        description="A memory, a held candidate, or a rejection's excerpt."
    )
    subject_id: str | None = Field(description="Whose record it is.")
    scope: Scope | None = Field(description="Who may recall it.")
    at: datetime = Field(description="When it was recorded.")
    text: str = Field(description="With its value, key, tags and metadata.")


class ReadableRequest(AboutSubject):
    language: Language | None = Field(default=None, description="Default: that of most of their memories.")
    all: StrictBool = Field(default=False, description="Include what the policy keeps for a role.")


class ReadableExport(Model):
    language: str = Field(description="The page's language.")
    counts: dict[str, int] = Field(description="The records on the page, by the type of line.")
    left_out: dict[str, int] = Field(description="The records that are kept for a role.")
    html: str = Field(description="One page, which loads nothing.")
