"""Review items that have a source and their reasons in common, and one verdict on them all."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.candidate import Source
from memvet.schemas.review import Reasoned, ReviewItem
from memvet.schemas.vocabulary import Model, ReviewKind


class Group(Model):
    """The items of one kind that wait from one source, for the same reasons."""

    group_id: str = Field(description="Stands for exactly the items counted here, for twelve hours.")
    source: Source | None = Field(description="Where they came from.")
    kind: ReviewKind = Field(description="What kind of item they are.")
    codes: list[str] = Field(description="The reason codes that each has.")
    count: int = Field(description="How many items it has.")
    people: int = Field(description="How many subjects they are about.")
    opened_at: datetime = Field(description="When the oldest was queued.")
    releasable: bool = Field(
        description="False if each would change a memory that a reviewer must see, or waits for its subject."
    )
    samples: list[ReviewItem] = Field(description="Up to three of them.")


class GroupVerdict(Reasoned):
    """A verdict on the items of a group."""

    group_id: str = Field(max_length=32_768, description="As the list of groups gave it.")
    verdict: Literal["release", "reject"] = Field(description="What to do with each item.")


class LeftItems(Model):
    """Items that a verdict left as they were, for one cause."""

    code: str = Field(description="The code of the error that each met.")
    message: str = Field(description="That error's message.")
    count: int = Field(description="How many met it.")


class GroupResult(Model):
    """What became of a group's items. The other figures add up to `count`."""

    count: int = Field(description="How many items the group had.")
    done: int = Field(description="Released or rejected, as asked.")
    overruled: int = Field(description="Screened again for their release, and rejected.")
    awaiting_approval: int = Field(description="Unchanged until a second person approves each.")
    left: list[LeftItems] = Field(description="The rest, by cause.")
