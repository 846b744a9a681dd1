"""Putting a policy in force, and the record of that."""

from datetime import datetime

from pydantic import Field, JsonValue

from memvet.schemas.policy import Policy
from memvet.schemas.review import Reasoned
from memvet.schemas.vocabulary import Label, Model


class ActivationRequest(Reasoned):
    policy: Policy = Field(description="The whole policy, as its file would have it.")
    replaces: Label | None = Field(default=None, description="Only if this version is still in force.")


class StoredPolicy(Model):
    version: str
    document: dict[str, JsonValue] = Field(description="What its file said, without the defaults.")


class Activation(Model):
    at: datetime
    actor: str
    reason: str | None


class PolicyVersion(Model):
    version: str
    first_seen_at: datetime
    active: bool
    activations: list[Activation]
