"""What a reviewer sees and says."""

from datetime import datetime
from typing import Annotated

from pydantic import Field, JsonValue, StrictBool, StringConstraints

from memvet.schemas.candidate import Source
from memvet.schemas.decision import Decision, Reason
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import Label, Model, Op, ReviewKind

Remark = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Signoff(Model):
    """Who answers for a change, and why they made it."""

    actor: Label
    reason: Remark


class Reasoned(Model):
    reason: Remark = Field(description="Why, for the audit log.")


class ReleaseRequest(Reasoned):
    keep: Label | None = Field(
        default=None, description="Of a conflict, the one memory to keep. Unset: both."
    )


class MarkRequest(Reasoned):
    mistaken: StrictBool = Field(default=True, description="False takes the mark back.")


class PromotionRequest(Reasoned):
    check: Label | None = Field(default=None, description="Only if it passes this check of the policy.")
    attested_by: Label | None = Field(
        default=None, description="Only if this system's memory has its key and value."
    )


class AboutSubject(Model):
    subject_id: Label = Field(description="The person.")


class Answer(Model):
    writer: Label = Field(description="The writer that asks to write about the subject.")
    allowed: StrictBool = Field(description="Whether the subject allows it.")


class GrantRequest(Reasoned, Answer, AboutSubject):
    """The answer that a subject gave elsewhere."""


class Case(Model):
    """A decision with what is kept of its candidate. Findings in `text` point into `text` here."""

    decision: Decision = Field(description="The decision as it stands.")
    op: Op = Field(description="What the candidate asks for.")
    text: str | None = Field(description="Of a rejection, only the redacted excerpt.")
    value: JsonValue = Field(description="Its typed content.")
    metadata: dict[str, JsonValue] = Field(default={}, description="The writer's own fields.")
    tags: list[str] = Field(default=[], description="The writer's own labels.")
    key: str | None = Field(description="The slot that it would fill.")
    flagged: list[tuple[int, int]] = Field(description="The spans of `text` to mark.")
    source: Source | None = Field(description="Where it came from.")
    subject_id: str | None = Field(description="Whom it is about.")
    language: str | None = Field(description="The language that its writer named.")
    purposes: list[str] = Field(description="What it would be recalled for.")
    mistaken: bool = Field(description="A reviewer marked the rejection as wrong.")
    mark_lasts_until: datetime | None = Field(
        default=None,
        description="Until when a mark gets one resend past these reasons. Null where it is only a note, or used up.",
    )


class ReviewItem(Case):
    item_id: str = Field(description="Its id.")
    kind: ReviewKind = Field(
        description="Why it waits: a held candidate, a conflict, a write after a revoked recall, a subject's "
        "contest, or a withheld passage."
    )
    reasons: list[Reason] = Field(description="The reasons for which it waits.")
    opened_at: datetime = Field(description="When it entered the queue.")
    expires_at: datetime = Field(
        description="When a held candidate or a withheld passage is dropped. Any other item waits until its "
        "memory expires, and gives that time."
    )
    memory: Memory | None = Field(description="The memory in question, unless the item is a held candidate.")
    other: Memory | None = Field(description="What it would change, or seems to contradict.")
    note: str | None = Field(description="What the subject said, when they contest it.")
