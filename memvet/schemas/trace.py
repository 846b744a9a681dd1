"""Everything that the ledger knows around one memory."""

from datetime import datetime

from pydantic import Field

from memvet.schemas.memory import Memory
from memvet.schemas.recall import Action, Receipt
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


class Replacement(Model):
    """A correction that took only some of a memory's purposes, and left it in place for the others."""

    earlier: Memory
    later: Memory
    purposes: list[str] = Field(description="Those for which `later` replaces `earlier`.")


class Trace(Model):
    """Each list has a hundred at most: the newest, or of `lineage` the nearest. Later pages have the rest."""

    memory: Memory
    writes: list[Case] = Field(description="Its supports, and the operations on it.")
    states: list[State]
    versions: list[Memory] = Field(description="The chain of corrections that it is part of.")
    relatives: list[Memory] = Field(description="The other memories in `lineage`.")
    lineage: list[Derivation]
    recalls: list[Receipt]
    actions: list[Action] = Field(description="Those that used it, whichever page has their recall.")
    replacements: list[Replacement] = Field(description="Corrections for some of its purposes, or by it.")
    totals: dict[str, int] = Field(description="The length of each list over all pages, but for `relatives`.")
    next_page: int | None = Field(description="Null on the last page.")
