"""What a person's own link shows them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.memory import Memory
from memvet.schemas.review import Case
from memvet.schemas.vocabulary import Model, SourceType


class FirstHeard(Model):
    """The earliest write that a memory still rests on. Confirming it does not change this."""

    source_type: SourceType = Field(
        description="Where it came from. A guess is an `inference`, whatever its source."
    )
    writer: str = Field(description="Who wrote it.")
    at: datetime = Field(description="When it was received.")


class OwnMemory(Memory):
    """A memory as a link shows it: with the link's purposes alone, and no id of a memory beyond the link."""

    first_heard: FirstHeard = Field(description="How it first came to be remembered.")
    subject_confirmed_at: datetime | None = Field(description="When the subject last confirmed it.")


class Waiting(Case):
    """A candidate that waits for a reviewer, or for the subject to allow its writer."""

    changes: list[Memory] = Field(
        description="The memories that it would replace, delete or otherwise act on."
    )
    may_withdraw: bool = Field(description="Whether the subject can take it back.")


class ContestResult(Model):
    """How a contest ended, or a correction that a reviewer did not accept."""

    kind: Literal["contest", "correction"] = Field(description="A request to delete is a contest too.")
    memory: Memory = Field(description="As it is now. One that was removed has lost its text.")
    asked_at: datetime = Field(description="When the subject asked.")
    outcome: Literal["kept", "removed", "replaced", "expired"] = Field(
        description="What became of the memory."
    )


class DeletionPreview(Model):
    """What deleting a memory would do."""

    outcome: Literal["erased", "contested"] = Field(description="`contested`: a reviewer would decide.")
    memory: Memory = Field(description="The one that was asked about.")
    goes: list[Memory] = Field(description="All that would be erased, itself included.")
    goes_waiting: list[Case] = Field(description="The held candidates that would go with them.")
    stays: list[Memory] = Field(
        description="Its other versions and copies, and what it derives from, that would stay."
    )
    preview: str = Field(description="Send it with the deletion, to erase only what this shows.")
