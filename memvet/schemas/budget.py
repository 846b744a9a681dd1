"""Asking for risk points before writing."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.vocabulary import Label, Model, Scope, TenantId


class BudgetRequest(Model):
    tenant_id: TenantId
    run_id: Label | None = None
    scope: Scope = "user"
    op: Literal["add", "update"] = "add"
    writes: int = Field(default=1, ge=1, le=10000)


class Reservation(Model):
    answer: Literal["allow", "allow_with_caps", "deny"]
    reservation_id: str | None = Field(description="Put it in each candidate. Null when nothing is reserved.")
    writes: int = Field(description="How many of the writes asked for are reserved.")
    writes_left: int | None = Field(description="Of the same kind, after these. Null: no limit.")
    scopes_left: list[Scope] = Field(description="Those in which one more add is affordable.")
    expires_at: datetime | None
