"""Credentials for the API and the console, and what the bearer of one may reach."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.errors import Denied
from memvet.schemas.vocabulary import ANY, Label, Model

Role = Literal["writer", "reader", "reviewer", "operator", "subject"]

# The bearer of the link that `memvet serve` prints. No writer approves its own write, so under the name
# `operator` they could release nothing that the command line had admitted.
CONSOLE = "operator:console"


class Identity(Model):
    """Who is calling. It comes from a token, never from a request's body."""

    token_id: str
    name: Label
    role: Role
    tenants: tuple[Label, ...] = Field(min_length=1, description="`*` stands for every tenant.")
    purposes: tuple[Label, ...] = Field(min_length=1, description="`*` stands for every purpose.")
    recall_roles: tuple[Label, ...] = Field(
        default=(), description="The policy's roles that it may recall as."
    )
    subject_id: Label | None = Field(default=None, description="Of a subject's link.")

    @property
    def has_every_tenant(self) -> bool:
        return ANY in self.tenants

    @property
    def has_every_purpose(self) -> bool:
        return ANY in self.purposes

    def has_tenant(self, tenant: str) -> bool:
        return self.has_every_tenant or tenant in self.tenants

    def covers(self, purposes: Iterable[str]) -> bool:
        """Whether every one of these purposes is the token's. A record that names none could be of any."""
        return self.has_every_purpose or set() < set(purposes) <= set(self.purposes)

    def require_role(self, *roles: Role) -> None:
        if self.role not in roles:
            raise Denied(f"This needs the role {' or '.join(roles)}, and the token's role is {self.role}.")

    def require_tenant(self, tenant: str) -> None:
        if not self.has_tenant(tenant):
            raise Denied("The token is not for this tenant.")

    def require_purposes(self, purposes: Iterable[str]) -> None:
        if not self.covers(purposes):
            raise Denied("The token is not for this purpose.")

    def require_recall_role(self, role: str | None) -> None:
        if role not in (None, *self.recall_roles) and self.role != "operator":
            raise Denied("The token may not recall in this role. Issue one with --recall-role.")

    def require_every_purpose(self) -> None:
        """For work that spans a tenant or a subject, such as an erasure or the audit log."""
        if not self.has_every_purpose:
            raise Denied("This reaches across purposes, so it needs a token for all of them.")


class Token(Identity):
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class IssuedToken(Token):
    token: str = Field(repr=False, description="Shown once: only its hash is kept.")
