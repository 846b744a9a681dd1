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
    target: HoldTarget
    name: Reference = Field(description="The subject's id, the source's ref, the purpose, writer or tenant.")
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
    hold_id: str
    tenant_id: str | None = Field(description="Null: every tenant.")
    kind: HoldKind
    target: HoldTarget
    name: str | None = Field(description="Null for a subject of whom nothing is left.")
    hides: bool
    reason: str
    actor: str
    at: datetime
    lifted_at: datetime | None
    covered: int = Field(description="The candidates on record that it names.")
    waiting: int = Field(description="Records that enter when no pause or freeze names them.")
    kept: int = Field(description="Records that would be gone but for a legal hold.")


class Lifted(Hold):
    dropped: int = Field(description="Kept records whose removal is now finished.")
    admitted: int = Field(description="Of the records that had waited.")
    quarantined: int
    rejected: int


class Retention(Model):
    """What one legal hold keeps from a removal, and why."""

    hold_id: str
    target: HoldTarget
    reason: str | None = Field(description="Not shown to the subject.")
    memories: int
    records: int = Field(description="Those memories, with decisions, contests, receipts and actions.")


KeptKind = Literal["memory", "decision", "receipt", "action", "contest"]


class KeptItem(Model):
    """A record as it was before a removal, the sweep or a revision took from it."""

    kept_id: str
    kind: KeptKind
    record_id: str
    removed_at: datetime
    hold_ids: list[str] = Field(description="The legal holds that keep it.")
    rollback_id: str | None = Field(description="The rollback whose undo would put it back.")
    undo_until: datetime | None
    subject_id: str | None
    source: Source | None
    text: str | None
    record: dict[str, JsonValue] = Field(description="All of it, unsealed.")
