"""Credentials for the API and the console, and what the bearer of one may reach."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from memvet.schemas.vocabulary import ANY, Label, Model

Role = Literal["writer", "reader", "auditor", "reviewer", "officer", "operator", "subject"]
# A permission is the roles that have it.
OPERATORS: tuple[Role, ...] = ("operator",)
WRITERS: tuple[Role, ...] = ("writer", "operator")
READERS: tuple[Role, ...] = ("reader", *WRITERS)
REVIEWERS: tuple[Role, ...] = ("reviewer", "operator")  # Settle the queue, and promote.
OFFICERS: tuple[Role, ...] = ("officer", "operator")  # Answer a person's request, and erase.
AUDITORS: tuple[Role, ...] = ("auditor", "reviewer", *OFFICERS)  # Look, and change nothing.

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
    subject_id: Label | None = Field(
        default=None, description="The one subject that it is for, if it is bound."
    )

    @property
    def has_every_tenant(self) -> bool:
        return ANY in self.tenants

    @property
    def has_every_purpose(self) -> bool:
        return ANY in self.purposes

    def has_tenant(self, tenant: str) -> bool:
        return self.has_every_tenant or tenant in self.tenants


class Token(Identity):
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class IssuedToken(Token):
    token: str = Field(repr=False, description="Shown once: only its hash is kept.")
