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
ACTING: tuple[Role, ...] = ("reviewer", *OFFICERS)  # Change things in a person's name.
AUDITORS: tuple[Role, ...] = ("auditor", *ACTING)  # Look, and change nothing.

# The bearer of the link that `memvet serve` prints. No writer approves its own write, so under the name
# `operator` they could release nothing that the command line had admitted.
CONSOLE = "operator:console"
# Begins the name of a person whom the identity provider has verified. Nobody can type it.
SIGNED_IN = "oidc:"


class Rights(Model):
    role: Role
    tenants: tuple[str, ...]
    purposes: tuple[str, ...]


class Origin(Model):
    """Where a credential came from. Whoever else has had it in their hands is no second person to its bearer."""

    people: tuple[str, ...] = ()  # Its issuer, theirs, and so on.
    actors: tuple[str, ...] = ()  # The names that were typed, where the first of them had the stores.
    is_session: bool = False  # Its end says nothing against its bearer.
    token_ids: tuple[str, ...] = ()  # The token that issued it, that one's, and so on.
    rights: tuple[Rights, ...] = ()  # All that a signed-in person's groups give, if it is more than one role.


class Identity(Model):
    """Who is calling. It comes from a token, never from a request's body."""

    token_id: str = Field(description="The token's id, which is no secret.")
    name: Label = Field(description="Its bearer: the writer, reader or actor in every record.")
    role: Role = Field(description="What it may do.")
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

    @property
    def purpose_limit(self) -> tuple[str, ...] | None:
        """The purposes to which a query is narrowed. None with every purpose."""
        return None if self.has_every_purpose else self.purposes

    def has_tenant(self, tenant: str) -> bool:
        return self.has_every_tenant or tenant in self.tenants


class Token(Identity):
    created_at: datetime = Field(description="When it was issued.")
    expires_at: datetime | None = Field(description="When it ends. Null: when it is revoked.")
    revoked_at: datetime | None = Field(description="When it was revoked.")


class IssuedToken(Token):
    token: str = Field(repr=False, description="Shown once: only its hash is kept.")


class TokenRequest(Model):
    name: Label = Field(description="Who will bear it, for the audit log. A writer's registered name.")
    role: Literal["writer", "reader", "auditor", "reviewer", "officer", "operator"] = Field(
        description="What it may do."
    )
    tenants: tuple[Label, ...] = Field(min_length=1, description="`*` stands for every tenant.")
    purposes: tuple[Label, ...] = Field(
        default=(ANY,), min_length=1, description="The purposes that it reaches. `*` stands for all."
    )
    recall_roles: tuple[Label, ...] = Field(
        default=(), description="The policy's roles that it may recall as."
    )
    subject_id: Label | None = Field(default=None, description="Binds a writer's or a reader's token.")
    days: float | None = Field(
        default=None,
        description="How long it lasts, up to 3,650. Unset: it never expires, except that one for a person who "
        "can change things ends with its issuer's own token or sign-in.",
    )
