"""A request that waits for a second person."""

from datetime import datetime
from typing import Literal

from pydantic import Field, JsonValue

from memvet.schemas.vocabulary import Model

ApprovalStatus = Literal["pending", "granted", "started", "done", "failed", "declined", "expired"]


class Approval(Model):
    approval_id: str = Field(description="Its id.")
    tenant_id: str = Field(description="Empty for what concerns the whole deployment.")
    action: str = Field(description="What was asked for, such as `erase_subject`.")
    request: dict[str, JsonValue] | None = Field(
        description="Exactly what will run. Null once its subject is erased, or its history period is over."
    )
    memory_count: int | None = Field(description="How many memories a dry run reached when it was asked.")
    status: ApprovalStatus = Field(
        description="`granted`: an import that its asker may now run. `started`: approved, and not yet finished."
    )
    asked_by: str = Field(description="Who asked.")
    asked_at: datetime = Field(description="When.")
    expires_at: datetime = Field(description="When it lapses, unless somebody answers.")
    decided_by: str | None = Field(description="Who approved or declined it.")
    decided_at: datetime | None = Field(description="When they did.")


class Approved(Approval):
    result: JsonValue = Field(description="What the request itself would have answered, such as a receipt.")


class ImportRequest(Model):
    sha256: str
    lose_blocks: bool
