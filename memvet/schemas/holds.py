"""Legal holds, freezes and pauses, and the content that is kept after its removal."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, JsonValue, StrictBool, model_validator

from memvet.schemas.candidate import Source
from memvet.schemas.review import Reasoned
from memvet.schemas.vocabulary import HoldKind, HoldTarget, Model, Reference

TARGETS: dict[HoldKind, tuple[HoldTarget, ...]] = {
    "legal": ("subject", "source", "purpose"),
    "freeze": ("subject",),
    "pause": ("writer", "source", "tenant"),
}


class HoldRequest(Reasoned):
    kind: HoldKind = Field(
        description="`legal` keeps what would be removed. `pause` makes new records wait. "
        "`freeze` pauses a subject, and takes their memories out of recall."
    )
    target: HoldTarget = Field(
        description="What `name` is. A legal hold takes a subject, source or purpose; a freeze, a subject; a "
        "pause, a writer, source or tenant."
    )
    name: Reference = Field(
        description="The subject's id, the source's ref, the purpose, writer or tenant. A source or a purpose "
        "need not be on record yet, so check the answer's `covered` for a mistyped one."
    )
    hide: StrictBool = Field(default=False, description="Of a pause: its memories leave recall meanwhile.")
    every_tenant: StrictBool = Field(default=False, description="Of a writer's pause: wherever it writes.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.target not in TARGETS[self.kind]:
            raise ValueError(f"the target of {self.kind} must be {' or '.join(TARGETS[self.kind])}")
        if self.hide and self.kind == "legal":
            raise ValueError("a legal hold hides nothing: freeze or pause as well")
        if self.every_tenant and self.target != "writer":
            raise ValueError("only a writer can be paused in every tenant")
        return self


class Hold(Model):
    hold_id: str = Field(description="Its id.")
    tenant_id: str | None = Field(description="Null: every tenant.")
    kind: HoldKind = Field(description="A legal hold, a freeze or a pause.")
    target: HoldTarget = Field(description="What `name` is.")
    name: str | None = Field(description="Null for a subject of whom nothing is left.")
    hides: bool = Field(description="It keeps memories out of recall.")
    reason: str = Field(description="Why it was placed.")
    actor: str = Field(description="Who placed it.")
    at: datetime = Field(description="When it was placed.")
    lifted_at: datetime | None = Field(description="When it was lifted. Null while it is in force.")
    covered: int = Field(description="The candidates on record that it names.")
    waiting: int = Field(description="Records that enter when no pause or freeze names them.")
    kept: int = Field(description="Records that would be gone but for a legal hold.")


class Lifted(Hold):
    dropped: int = Field(description="Kept records whose removal is now finished.")
    admitted: int = Field(description="How many of the records that had waited are now admitted.")
    quarantined: int = Field(description="How many of them are held for review.")
    rejected: int = Field(description="How many of them are rejected.")


class Retention(Model):
    """What one legal hold keeps from a removal, and why."""

    hold_id: str = Field(description="The legal hold.")
    target: HoldTarget = Field(description="What kind of thing it is on.")
    reason: str | None = Field(description="Not shown to the subject.")
    memories: int = Field(description="How many memories it keeps.")
    records: int = Field(description="Those memories, with decisions, contests, receipts and actions.")


KeptKind = Literal["memory", "decision", "receipt", "action", "contest"]


class KeptItem(Model):
    """A record as it was before a removal, the sweep or a revision took from it."""

    kept_id: str = Field(description="The id of this copy.")
    kind: KeptKind = Field(description="What kind of record it is.")
    record_id: str = Field(description="The record's own id.")
    removed_at: datetime = Field(description="When it would have gone.")
    hold_ids: list[str] = Field(description="The legal holds that keep it.")
    rollback_id: str | None = Field(description="The rollback whose undo would put it back.")
    undo_until: datetime | None = Field(description="Until when that undo is possible.")
    subject_id: str | None = Field(description="Whom it is about.")
    source: Source | None = Field(description="Where it came from.")
    text: str | None = Field(description="Its text.")
    record: dict[str, JsonValue] = Field(description="All of it, unsealed.")
