"""Everything that the ledger knows around one memory."""

from datetime import datetime

from pydantic import Field

from memvet.schemas.memory import Memory
from memvet.schemas.recall import Action, Receipt
from memvet.schemas.review import Case
from memvet.schemas.vocabulary import Model, Status, Tier


class State(Model):
    since: datetime = Field(description="When the memory came into this state.")
    status: Status = Field(description="Its status then.")
    tier: Tier = Field(description="Its tier then.")
    pinned: bool = Field(description="Whether it was pinned.")
    purposes: list[str] = Field(description="Its purposes then.")
    expires_at: datetime = Field(description="Its expiry then.")


class Derivation(Model):
    parent: str = Field(description="A memory's id.")
    child: str = Field(description="The id of one that derives from it.")


class Replacement(Model):
    """A correction that took only some of a memory's purposes, and left it in place for the others."""

    earlier: Memory = Field(description="The memory that was corrected.")
    later: Memory = Field(description="The correction.")
    purposes: list[str] = Field(description="Those for which `later` replaces `earlier`.")


class Trace(Model):
    """Each list has a hundred at most: the newest, or of `lineage` the nearest. Later pages have the rest."""

    memory: Memory = Field(description="The memory.")
    writes: list[Case] = Field(description="Its supports, and the operations on it.")
    states: list[State] = Field(description="The states that it has been in.")
    versions: list[Memory] = Field(description="The chain of corrections that it is part of.")
    relatives: list[Memory] = Field(description="The other memories in `lineage`.")
    lineage: list[Derivation] = Field(description="What it derives from, and what derives from it.")
    recalls: list[Receipt] = Field(description="The recalls that returned it, with their actions.")
    actions: list[Action] = Field(description="Those that used it, whichever page has their recall.")
    replacements: list[Replacement] = Field(description="Corrections for some of its purposes, or by it.")
    totals: dict[str, int] = Field(description="The length of each list over all pages, but for `relatives`.")
    next_page: int | None = Field(description="Null on the last page.")
