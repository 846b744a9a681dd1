"""Receipts for what was revoked, rolled back or erased."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from memvet.schemas.holds import Retention
from memvet.schemas.listing import Period, Start
from memvet.schemas.memory import Memory
from memvet.schemas.recall import Action
from memvet.schemas.review import AboutSubject, Reasoned
from memvet.schemas.vocabulary import Label, Model, Reference, RemovalKind

Revocable = Literal["source", "writer", "purpose", "consent"]
KeyCopy = Literal["database_files", "database_log", "backups"]
Preview = Annotated[
    str | None, Field(description="In a dry run: send it with the request, to remove only what this shows.")
]


class RemovalRequest(Reasoned):
    dry_run: StrictBool = Field(default=False, description="Show what would happen, and change nothing.")
    preview: Label | None = Field(
        default=None,
        description="A dry run's `preview`. The request is refused if it would now take or restore anything else.",
    )


class RevocationRequest(RemovalRequest):
    kind: Revocable = Field(description="What `name` is.")
    name: Reference = Field(description="The source's ref, the writer, the purpose or the consent_ref.")
    subject_id: Label | None = Field(default=None, description="Narrows a purpose to one person.")


class RollbackRequest(RemovalRequest, Period):
    since: Start = Field(description="Undo what was received from then on.")
    writer: Label | None = Field(default=None, description="The writer whose changes to undo.")
    source: Reference | None = Field(default=None, description="The ref of the source whose changes to undo.")


class IncidentRequest(RemovalRequest, Period):
    writer: Label = Field(description="The writer at fault.")
    remedy: Literal["rollback", "revoke"] = Field(
        description="A rollback needs `since`. A revocation has no period."
    )


class ErasureRequest(RemovalRequest, AboutSubject):
    block: StrictBool = Field(default=False, description="Refuse their future writes too.")


class Remnant(Model):
    """Something that outlives a removal."""

    kind: Literal["tokens", "writes", "recalls", "actions", "mirrors", "topics", "backups"] = Field(
        description="`tokens`: the writer's, which can still recall. `writes`: a rollback bars no new ones. "
        "`recalls` and `actions`: what agents were given, and did. `mirrors`: copies in other stores, and exports."
    )
    count: int | None = Field(default=None, description="Of the tokens, the recalls or the actions.")
    ids: list[str] = Field(default=[], description="Of the tokens.")
    until: datetime | None = Field(
        default=None, description="When topics or backups have lost it. Null while a legal hold keeps any."
    )


class Removal(Model):
    removal_id: str = Field(description="Its id.")
    tenant_id: str = Field(description="The tenant.")
    kind: RemovalKind = Field(description="What kind of thing was revoked or erased, or `rollback`.")
    name: str | None = Field(description="What was revoked or rolled back. An erasure names nothing.")
    actor: str = Field(description="Who ordered it.")
    at: datetime = Field(description="When.")
    complete: bool = Field(
        description="True once the index and the ledger have confirmed it, and no legal hold keeps any of it."
    )
    completed_at: datetime | None = Field(description="When it became complete.")
    memory_count: int = Field(description="How many memories it took.")
    kept: list[Retention] = Field(
        default=[], description="What legal holds keep, out of recall, until lifted."
    )
    undo_until: datetime | None = Field(
        default=None, description="Until when all that a rollback keeps is there."
    )
    undone_at: datetime | None = Field(default=None, description="When a rollback was undone.")
    since: datetime | None = Field(default=None, description="The start of the period that a rollback undid.")
    until: datetime | None = Field(default=None, description="Its end.")


class Revocation(Removal):
    """The blast radius. In a dry run nothing was changed."""

    dry_run: bool = Field(description="Nothing was changed.")
    preview: Preview = None
    memories: list[Memory] = Field(description="Removed. Their text is shown only in a dry run.")
    weakened: list[str] = Field(description="Memories that stay, on other supports or purposes.")
    replaced: list[str] = Field(
        description="Memories that the revoked writes had replaced or acted on. A rollback puts them back."
    )
    restored: list[str] = Field(description="Memories that a rollback put back as they were.")
    held: int = Field(description="Quarantined candidates that went too.")
    people: int = Field(description="The subjects of these writes, and of the recalls that returned them.")
    recalls: list[str] = Field(description="The receipts of the recalls that returned them.")
    actions: list[Action] = Field(description="What agents did after those recalls.")
    sent_to_review: list[str] = Field(description="Memories that those runs wrote afterwards.")
    changed_afterwards: list[str] = Field(description="Memories that those runs then replaced or acted on.")
    outlives: list[Remnant] = Field(default=[], description="What it leaves behind.")


class Incident(Model):
    """A writer's rollback or revocation across its tenants."""

    incident_id: str = Field(description="In each tenant's audit log.")
    dry_run: bool = Field(description="Nothing was changed.")
    preview: Preview = None
    people: int = Field(description="The people affected. Somebody who is in two tenants counts twice.")
    memory_count: int = Field(description="How many memories it took in all.")
    removals: list[Revocation] = Field(description="One for each tenant.")
    out_of_reach: int = Field(
        description="Its tenants that the caller's token is not for. Nothing is done there."
    )


class Undo(Model):
    """What the undo of a rollback put back. In a dry run nothing was changed."""

    removal_id: str = Field(description="The rollback.")
    dry_run: bool = Field(description="Nothing was changed.")
    preview: Preview = None
    memory_ids: list[str] = Field(description="The memories that are back.")
    memories: list[Memory] = Field(default=[], description="In a dry run: those memories, with their text.")
    changed: list[str] = Field(default=[], description="Memories that these writes replace or act on again.")
    candidates: int = Field(description="How many candidates are back.")
    people: int = Field(description="How many subjects they are about.")
    lost: int = Field(description="Memories that have been erased or revoked since, or whose time is up.")


class Erasure(Removal):
    """What is gone. In a dry run nothing was changed."""

    dry_run: bool = Field(description="Nothing was changed.")
    preview: Preview = None
    memory_ids: list[str] = Field(description="The memories that are gone.")
    candidates: int = Field(description="How many candidates it reached.")
    receipts: int = Field(description="How many receipts of recalls it reached.")
    actions: int = Field(description="How many actions it reached.")
    key_destroyed: bool = Field(
        description="The subject's key is destroyed. False while a legal hold spares it, and if there was none "
        "to destroy."
    )
    blocked: bool = Field(description="Future writes about the subject are refused.")
    topics_forget_by: datetime = Field(description="When Kafka has dropped the last copy.")
    backups_forget_by: datetime = Field(
        description="When the last backup made before the erasure has aged out. What a legal hold keeps goes "
        "into later ones too, and the lasting receipt counts from its lift."
    )
    key_copies: list[KeyCopy] = Field(
        description="Where the destroyed key's wrapped bytes stay for a while. `database_log` includes its "
        "archives and replicas."
    )
    key_forgotten_by: datetime | None = Field(description="When the last of those copies has gone.")
    signed: str | None = Field(default=None, description="The receipt as it stood, as a JSON Web Signature.")
