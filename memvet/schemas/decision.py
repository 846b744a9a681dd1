"""The gate's answer to one candidate. It holds no content."""

from datetime import datetime

from pydantic import Field

from memvet.schemas.finding import Finding
from memvet.schemas.vocabulary import Model, Outcome, Sensitivity, SourceType, Status, Tier


class Reason(Model):
    code: str = Field(description="Starts with its family, such as `secret.`.")
    message: str = Field(description="What happened, and what to do instead.")


class Decision(Model):
    candidate_id: str | None = Field(description="Null once the candidate's subject is erased.")
    outcome: Outcome
    tier: Tier | None
    memory_id: str | None
    expires_at: datetime | None = Field(description="Of the memory, or of the hold.")
    reasons: list[Reason]
    policy_version: str
    decision_id: str = Field(description="Stays the same through revisions.")
    revision: int
    tenant_id: str | None
    writer: str
    sensitivity: Sensitivity
    repeat: bool = Field(description="It supports a memory that already existed.")
    supersedes: list[str]
    findings: list[Finding]
    detectors: list[str]
    position: str = Field(description="The line, item or offset at which it first arrived.")
    received_at: datetime
    decided_at: datetime
    traceparent: str | None = Field(default=None, description="The W3C header that it first arrived with.")


class DecisionBatch(Model):
    decisions: list[Decision] = Field(description="In the order in which the candidates came.")


class _Routing(Model):
    source_type: SourceType | None = Field(description="Null for a record that could not be judged.")
    purposes: list[str] = Field(description="Empty once the candidate's subject is erased.")


class DecisionEvent(_Routing, Decision):
    """A record of the decisions topic: the current decision, and why it is being sent."""

    event: str = Field(description="decided, revised, released, changed, or the memory's new status.")
    memory_status: Status | None = Field(description="Drop a cached copy unless this is `active`.")


class Change(Model):
    """What a replay or a rescan changed, or would change."""

    decision_id: str
    candidate_id: str | None
    tenant_id: str | None
    position: str
    before: Outcome | None = Field(description="Null for a record that had no decision.")
    after: Outcome = Field(description="The same as `before` when only its life, mask or class changed.")
    reasons: list[Reason]
    left_to_reviewer: bool = Field(
        description="Today's rules reject it, but a person approved it, so it stays."
    )


class SealedRecord(_Routing):
    """A record of the quarantined or rejected topic."""

    decision: Decision
    event: str = Field(
        description="decided, revised, or `settled`: it is held no longer, and nothing is sealed."
    )
    sealed: str | None = Field(description="Base64. The held candidate, or the redacted excerpt.")
