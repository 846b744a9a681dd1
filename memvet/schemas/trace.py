"""Everything that the ledger knows around one memory."""

from datetime import datetime

from pydantic import Field

from memvet.schemas.memory import Memory
from memvet.schemas.recall import Receipt
from memvet.schemas.review import Case
from memvet.schemas.vocabulary import Model, Status, Tier


class State(Model):
    since: datetime
    status: Status
    tier: Tier
    pinned: bool
    purposes: list[str]
    expires_at: datetime


class Derivation(Model):
    parent: str
    child: str


class Trace(Model):
    memory: Memory
    writes: list[Case] = Field(description="Its supports, and the operations on it.")
    states: list[State]
    versions: list[Memory] = Field(description="The chain of corrections that it is part of.")
    relatives: list[Memory] = Field(description="The other memories in `lineage`.")
    lineage: list[Derivation]
    recalls: list[Receipt]
