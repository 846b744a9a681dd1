"""The bodies and queries that only the API has. None names an actor: that is the token's bearer."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool, StringConstraints

from memvet.schemas.audit import Checkpoint
from memvet.schemas.candidate import Candidate
from memvet.schemas.decision import Change, Decision
from memvet.schemas.listing import Selection
from memvet.schemas.removal import Erasure
from memvet.schemas.vocabulary import Label, Model, Moment, Reference
from memvet.services.access.tokens import LINK_HOURS
from memvet.services.removal.revoke import Revocable
from memvet.web.bodies import MOST_CANDIDATES

_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def _spelt_out(given: Any) -> Any:
    """Pydantic would read 2026 as seconds since 1970, and a rollback would then undo everything."""
    if not (isinstance(given, str) and _DATE.match(given)):
        raise ValueError("write it as 2026-03-01 or 2026-03-01T14:30:00Z")
    return given


def _through_its_day(given: str) -> str:
    return f"{given}T23:59:59.999999" if _DATE.fullmatch(given) else given


_Since = Annotated[Moment, BeforeValidator(_spelt_out)]
_Until = Annotated[Moment, BeforeValidator(_through_its_day), BeforeValidator(_spelt_out)]
_Remark = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Paging(Model):
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")
    limit: int = Field(default=100, ge=1, le=500)


class Period(Model):
    since: _Since | None = None
    until: _Until | None = None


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
    as_of: _Until | None = Field(default=None, description="What was believed then.")
    all: bool = Field(default=False, description="All that is on record, in any status.")


class AuditFilters(Period, Paging):
    event: Label | None = None
    record_id: Label | None = Field(default=None, description="Only the entries that name this id.")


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
    mistaken: StrictBool = Field(default=True, description="False takes the mark back.")


class PromotionRequest(Reasoned):
    check: Label | None = Field(default=None, description="Only if it passes this check of the policy.")
    attested_by: Label | None = Field(
        default=None, description="Only if this system's memory has its key and value."
    )


class RevocationRequest(Reasoned):
    kind: Revocable
    name: Reference = Field(description="The source's ref, the writer, the purpose or the consent_ref.")
    subject_id: Label | None = Field(default=None, description="Narrows a purpose to one person.")
    dry_run: StrictBool = False


class RollbackRequest(Reasoned):
    since: _Since
    until: _Until | None = None
    writer: Label | None = None
    source: Reference | None = None
    dry_run: StrictBool = False


class RescanRequest(Reasoned):
    dry_run: StrictBool = False


class Rescan(Model):
    records: int = Field(description="How many were screened.")
    dry_run: bool
    changes: list[Change]


class AboutSubject(Model):
    subject_id: Label


class SubjectExportRequest(AboutSubject):
    all: StrictBool = Field(default=False, description="Include what the policy keeps for a role.")


class ErasureRequest(Reasoned, AboutSubject):
    block: StrictBool = Field(default=False, description="Refuse their future writes too.")


class Correction(Model):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8192)]


class Contest(Model):
    note: _Remark = Field(description="What is wrong with it, for the reviewer.")


class Deletion(Model):
    outcome: Literal["erased", "contested"]
    erasure: Erasure | None = Field(description="The receipt, once it is erased.")


class WriterStanding(Model):
    writer: str
    allowed: bool | None = Field(description="Null until the subject has answered.")
    waiting: int = Field(description="Its candidates that wait for the answer.")


class Answer(Model):
    writer: Label
    allowed: StrictBool


class GrantRequest(Reasoned, Answer, AboutSubject):
    """The answer that a subject gave elsewhere."""


class LinkRequest(AboutSubject):
    hours: float = Field(default=LINK_HOURS, ge=0.01, le=720, description="How long the link lasts.")
    purposes: list[Label] | None = Field(
        default=None,
        min_length=1,
        max_length=200,
        description="What it shows; `*` stands for all. Unset: all but those that the policy keeps for roles.",
    )


class SubjectLink(Model):
    url: str
    token: str = Field(description="The one in `url`. It is a subject's token for the API too.")
    token_id: str
    purposes: list[str] = Field(description="What it shows; `*` stands for all.")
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
