"""The audit log as an auditor sees it."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from memvet.schemas.vocabulary import Model


class AuditEntry(Model):
    tenant_id: str = Field(description="Empty for what concerns the whole deployment.")
    number: int
    at: datetime
    event: str
    actor: str
    details: dict[str, JsonValue]
    reason: str | None = Field(description="Null when none was given, or its subject is erased.")
    hash: str


class Continuation(Model):
    items: list[AuditEntry] = Field(description="Oldest first, with no gap.")
    after: str = Field(description="Pass it as `after` for what follows these.")


class ChainHead(Model):
    number: int
    hash: str


class Checkpoint(Model):
    format: Literal[1] = 1
    at: datetime
    chains: dict[str, ChainHead]


class Fault(Model):
    tenant_id: str
    number: int
    problem: str


class Verification(Model):
    intact: bool
    entries: int
    faults: list[Fault] = Field(description="The first of each chain.")
