"""Asking for risk points before writing."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.vocabulary import Label, Model, Scope, TenantId


class BudgetRequest(Model):
    tenant_id: TenantId = Field(description="The tenant.")
    run_id: Label | None = Field(default=None, description="The run that will write.")
    scope: Scope = Field(default="user", description="The scope of the writes.")
    op: Literal["add", "update"] = Field(default="add", description="Whether they add or change memories.")
    writes: int = Field(default=1, ge=1, le=10000, description="How many to reserve.")


class Reservation(Model):
    answer: Literal["allow", "allow_with_caps", "deny"] = Field(
        description="`deny`: no write is reserved. `allow_with_caps`: only some are, or all are but one of the "
        "writer's scopes is then unaffordable."
    )
    reservation_id: str | None = Field(
        description="Put it in each candidate. Null when denied, or when no budget is enforced."
    )
    writes: int = Field(description="How many of the writes asked for are reserved.")
    writes_left: int | None = Field(description="Of the same kind, after these. Null: no limit.")
    scopes_left: list[Scope] = Field(description="Those in which one more add is affordable.")
    expires_at: datetime | None = Field(description="When the unused points return.")
