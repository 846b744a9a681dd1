"""What a reviewer sees and says."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, JsonValue, StringConstraints

from memvet.schemas.candidate import Source
from memvet.schemas.decision import Decision, Reason
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import Label, Model, Op, ReviewKind


class Signoff(Model):
    """Who answers for a change, and why they made it."""

    actor: Label
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Case(Model):
    """A decision with what is kept of its candidate. Findings in `text` point into `text` here."""

    decision: Decision
    op: Op
    text: str | None = Field(description="Of a rejection, only the redacted excerpt.")
    value: JsonValue
    key: str | None
    flagged: list[tuple[int, int]] = Field(description="The spans of `text` to mark.")
    source: Source | None
    subject_id: str | None
    language: str | None
    purposes: list[str]
    mistaken: bool = Field(description="A reviewer marked the rejection as wrong.")


class ReviewItem(Case):
    item_id: str
    kind: ReviewKind
    reasons: list[Reason]
    opened_at: datetime
    expires_at: datetime
    memory: Memory | None = Field(description="The memory in question, unless the item is a held candidate.")
    other: Memory | None = Field(description="What it would change, or seems to contradict.")
    note: str | None = Field(description="What the subject said, when they contest it.")
