"""The gate's answer to one candidate. It holds no content."""

from datetime import datetime

from pydantic import Field

from memvet.schemas.finding import Finding
from memvet.schemas.vocabulary import Model, Outcome, Sensitivity, SourceType, Status, Tier


class Reason(Model):
    """One reason for a decision."""

    code: str = Field(description="Starts with its family, such as `secret.`.")
    message: str = Field(description="What happened, and what to do instead.")


class Decision(Model):
    """The gate's answer to one candidate. It holds no content."""

    candidate_id: str | None = Field(
        description="The writer's id for the candidate, or the one that memvet made. Null once its subject is erased."
    )
    outcome: Outcome = Field(description="The strictest outcome that any of its reasons asks for.")
    tier: Tier | None = Field(description="How far the memory is believed.")
    memory_id: str | None = Field(
        description="The memory that it made, supports or acted on. Null unless it is admitted."
    )
    expires_at: datetime | None = Field(
        description="When the memory expires, or the wait for a reviewer ends."
    )
    reasons: list[Reason] = Field(description="Every reason that applies, remarks included.")
    policy_version: str = Field(description="The policy under which it was decided.")
    decision_id: str = Field(description="Its id, which stays the same through revisions.")
    revision: int = Field(description="Rises when a review or a replay changes it.")
    tenant_id: str | None = Field(
        description="Null for a record that belongs to no tenant, such as an unreadable one."
    )
    writer: str = Field(description="Who sent the candidate.")
    sensitivity: Sensitivity = Field(description="How sensitive the content is.")
    repeat: bool = Field(description="It supports a memory that already existed.")
    supersedes: list[str] = Field(description="The ids of the memories that it replaced.")
    findings: list[Finding] = Field(description="What the detectors marked.")
    detectors: list[str] = Field(description="The detectors that ran, with their versions.")
    position: str = Field(description="The line, item or offset at which it first arrived.")
    received_at: datetime = Field(description="When it first arrived. Lifetimes and budgets count from then.")
    decided_at: datetime = Field(description="When this revision was made.")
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

    decision_id: str = Field(description="The decision.")
    candidate_id: str | None = Field(description="Its candidate.")
    tenant_id: str | None = Field(description="The tenant.")
    position: str = Field(description="The line or offset at which it first arrived.")
    before: Outcome | None = Field(description="Null for a record that had no decision.")
    after: Outcome = Field(description="The same as `before` when only its life, mask or class changed.")
    reasons: list[Reason] = Field(description="The reasons that now apply.")
    left_to_reviewer: bool = Field(
        description="Today's rules reject it, but a person approved it, so it stays."
    )


class SealedRecord(_Routing):
    """A record of the quarantined or rejected topic."""

    decision: Decision = Field(description="The decision as it stands.")
    event: str = Field(
        description="decided, revised, or `settled`: it is held no longer, and nothing is sealed."
    )
    sealed: str | None = Field(description="Base64. The held candidate, or the redacted excerpt.")
