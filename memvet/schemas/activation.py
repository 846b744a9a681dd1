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
    version: str = Field(description="A hash of its meaning.")
    document: dict[str, JsonValue] = Field(description="What its file said, without the defaults.")


class Activation(Model):
    at: datetime = Field(description="When it was put in force.")
    actor: str = Field(description="Who did so.")
    reason: str | None = Field(description="Why.")


class PolicyVersion(Model):
    version: str = Field(description="A hash of its meaning.")
    first_seen_at: datetime = Field(description="When the ledger first saw it.")
    active: bool = Field(description="It is the one that was activated last.")
    activations: list[Activation] = Field(description="Each time that it was put in force.")
