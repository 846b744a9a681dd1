"""The audit log as an auditor sees it."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from memvet.schemas.vocabulary import Model

FaultKind = Literal["edited", "missing", "misnumbered", "no_tenant", "rewritten", "cut"]


class Fault(Model):
    """A sign that the log was tampered with."""

    tenant_id: str = Field(description="The tenant.")
    number: int = Field(description="The entry at fault. 0 where its own number cannot be read.")
    problem: str = Field(description="What is wrong with it, in a sentence.")
    kind: FaultKind = Field(default="edited", description="The same, as a code.")
    last: int | None = Field(default=None, description="Where several in a row are missing, the last.")


class AuditEntry(Model):
    tenant_id: str = Field(description="Empty for what concerns the whole deployment.")
    number: int = Field(description="Its place in the chain.")
    at: datetime | None = Field(description="Null only if an edit has made it unreadable.")
    event: str = Field(description="What happened: one of the audit events.")
    actor: str = Field(description="Who did it.")
    details: dict[str, JsonValue] = Field(
        description="The ids and counts that belong to the event. Its keys may change."
    )
    reason: str | None = Field(
        description="Null when none was given, its subject is erased, or the entry was edited."
    )
    hash: str = Field(description="Covers this entry and the one before.")
    target: str | None = Field(
        default=None,
        description="The name of the source, writer, purpose, consent or token that it revoked or rolled back. "
        "Following the log gives no removal's, since the follower's copy would outlive an erasure.",
    )
    faults: list[Fault] = Field(
        default=[], description="Empty unless it was edited, or entries just before it are missing."
    )


class Continuation(Model):
    items: list[AuditEntry] = Field(description="Oldest first, with no gap.")
    after: str = Field(description="Pass it as `after` for what follows these.")


class ChainHead(Model):
    number: int = Field(description="The number of the last entry.")
    hash: str = Field(description="Its hash.")


class Checkpoint(Model):
    format: Literal[1] = Field(default=1, description="The version of this form.")
    at: datetime = Field(description="When it was taken.")
    chains: dict[str, ChainHead] = Field(description="The head of each chain, by tenant.")


class Verification(Model):
    intact: bool = Field(description="No fault was found.")
    entries: int = Field(description="How many were checked.")
    faults: list[Fault] = Field(description="In order, and at most 100 of each chain.")
