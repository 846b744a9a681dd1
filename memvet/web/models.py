"""The bodies and queries that only the API has. None names an actor: that is the token's bearer."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from memvet.schemas.audit import Checkpoint
from memvet.schemas.candidate import Candidate
from memvet.schemas.decision import Change, Decision
from memvet.schemas.listing import Selection
from memvet.schemas.vocabulary import Label, Model, Moment, Reference
from memvet.services.revoke import Revocable
from memvet.web.bodies import MOST_CANDIDATES

_Remark = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Paging(Model):
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")
    limit: int = Field(default=100, ge=1, le=500)


class Period(Model):
    since: Moment | None = None
    until: Moment | None = None


class Filters(Period, Paging):
    subject_id: Label | None = None
    source: Reference | None = None
    writer: Label | None = None

    def selection(self, tenant: str) -> Selection:
        return Selection(tenant_id=tenant, **self.model_dump(include=set(Selection.model_fields)))


class CaseFilters(Filters):
    reason: Label | None = Field(default=None, description="A reason code, or its beginning.")


class RejectionFilters(CaseFilters):
    mistaken: bool = Field(default=False, description="Only those marked as wrong.")


class MemoryFilters(Filters):
    as_of: Moment | None = Field(default=None, description="What was believed then.")
    all: bool = Field(default=False, description="All that is on record, in any status.")


class AuditFilters(Paging):
    event: Label | None = None


class Awaiting(Model):
    candidate_id: Label
    wait: float = Field(default=0, ge=0, le=30, description="Seconds to wait for it.")


class CandidateBatch(Model):
    candidates: list[Candidate] = Field(max_length=MOST_CANDIDATES)


class DecisionBatch(Model):
    decisions: list[Decision] = Field(description="In the order in which the candidates came.")


class Reasoned(Model):
    reason: _Remark = Field(description="Why, for the audit log.")


class ReleaseRequest(Reasoned):
    keep: Label | None = Field(
        default=None, description="Of a conflict, the one memory to keep. Unset: both."
    )


class MarkRequest(Reasoned):
    mistaken: bool = Field(default=True, description="False takes the mark back.")


class PromotionRequest(Reasoned):
    check: Label | None = Field(default=None, description="Only if it passes this check of the policy.")
    attested_by: Label | None = Field(default=None, description="Only if this system's memory has its value.")


class RevocationRequest(Reasoned):
    kind: Revocable
    name: Reference = Field(description="The source's ref, the writer, the purpose or the consent_ref.")
    subject_id: Label | None = Field(default=None, description="Narrows a purpose to one person.")
    dry_run: bool = False


class RollbackRequest(Reasoned):
    since: Moment
    until: Moment | None = None
    writer: Label | None = None
    source: Reference | None = None
    dry_run: bool = False


class RescanRequest(Reasoned):
    dry_run: bool = False


class Rescan(Model):
    records: int = Field(description="How many were screened.")
    dry_run: bool
    changes: list[Change]


class AboutSubject(Model):
    subject_id: Label


class ErasureRequest(Reasoned, AboutSubject):
    block: bool = Field(default=False, description="Refuse their future writes too.")


class Correction(Model):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8192)]


class Contest(Model):
    note: _Remark = Field(description="What is wrong with it, for the reviewer.")


class WriterStanding(Model):
    writer: str
    allowed: bool | None = Field(description="Null until the subject has answered.")
    waiting: int = Field(description="Its candidates that wait for the answer.")


class Answer(Model):
    writer: Label
    allowed: bool


class GrantRequest(Reasoned, Answer, AboutSubject):
    """The answer that a subject gave elsewhere."""


class LinkRequest(AboutSubject):
    hours: float = Field(default=72, ge=0.01, le=720, description="How long the link lasts.")


class SubjectLink(Model):
    url: str
    token: str = Field(description="The one in `url`. It is a subject's token for the API too.")
    token_id: str
    expires_at: datetime | None


class RegisterEntry(Model):
    type: Literal["purpose", "category", "kind"]
    name: str
    owner: str | None
    lawful_basis: str | None
    retention_days: float
    history_days: float
    roles: list[str] | None = Field(description="Who may recall it. Null: anyone.")
    policy_version: str


class VerificationRequest(Model):
    checkpoint: Checkpoint | None = Field(default=None, description="An earlier one, to find a cut-off tail.")
