"""The bodies and queries that only the API has. None names an actor: that is the token's bearer."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StrictBool, StringConstraints

from memvet.schemas.audit import Checkpoint
from memvet.schemas.candidate import MOST_CANDIDATES, Candidate
from memvet.schemas.decision import Change
from memvet.schemas.listing import LONGEST_PAGE, End, Period, Selection
from memvet.schemas.removal import Erasure
from memvet.schemas.review import AboutSubject, Answer, Reasoned, Remark
from memvet.schemas.vocabulary import Label, Language, Model, Reference
from memvet.services.access.tokens import LINK_HOURS


class Paging(Model):
    cursor: Label | None = Field(default=None, description="The `next_cursor` of the page before.")
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE, description="The most items on a page.")


class Filters(Period, Paging):
    subject_id: Label | None = Field(default=None, description="Only about this person.")
    source: Reference | None = Field(default=None, description="Only from the source with this ref.")
    writer: Label | None = Field(default=None, description="Only by this writer.")

    def selection(self, tenant: str) -> Selection:
        return Selection(tenant_id=tenant, **self.model_dump(include=set(Selection.model_fields)))


class CaseFilters(Filters):
    reason: Label | None = Field(default=None, description="A reason code, or its beginning.")


class RejectionFilters(CaseFilters):
    mistaken: bool = Field(default=False, description="Only those marked as wrong.")


class MemoryFilters(Filters):
    as_of: End | None = Field(default=None, description="What was believed then.")
    all: bool = Field(default=False, description="All that is on record, in any status.")
    in_use: bool = Field(default=False, description="With a source or a writer, only the active ones.")


class AuditFilters(Period, Paging):
    event: Label | None = Field(default=None, description="Only this event. An unknown one is refused.")
    actor: Label | None = Field(default=None, description="Only the entries of this person, token or writer.")
    record_id: Label | None = Field(
        default=None,
        description="Only the entries that name this whole id, of a memory, decision, receipt, action, removal or"
        " token.",
    )


class Following(Model):
    after: Label = Field(default="0", description="An entry's number, or the `after` of the answer before.")
    limit: int = Field(default=100, ge=1, le=LONGEST_PAGE, description="The most items on a page.")
    wait: float = Field(default=0, ge=0, le=30, description="Seconds to wait for an entry.")


class OpenOrAll(Paging):
    all: bool = Field(default=False, description="Those that have ended too.")


class WhichPolicy(Model):
    version: Label | None = Field(
        default=None, description="A version, or its beginning. Unset: the one in force."
    )


class Withdrawal(Model):
    candidate_id: Label = Field(description="The caller's own candidate.")


class Awaiting(Model):
    candidate_id: Label = Field(description="The caller's own candidate.")
    wait: float = Field(default=0, ge=0, le=30, description="Seconds to wait for it.")


class CandidateBatch(Model):
    candidates: list[Candidate] = Field(
        max_length=MOST_CANDIDATES,
        description="Each is decided by itself, so a broken one does not stop its neighbours.",
    )


class RescanRequest(Reasoned):
    dry_run: StrictBool = Field(default=False, description="Show what would change, and change nothing.")


class Rescan(Model):
    records: int = Field(description="How many were screened.")
    dry_run: bool = Field(description="Nothing was changed.")
    changes: list[Change] = Field(description="The decisions that differ now.")


class SubjectExportRequest(AboutSubject):
    all: StrictBool = Field(default=False, description="Include what the policy keeps for a role.")


class Correction(Model):
    text: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=8192)] = Field(
        description="The memory's new text."
    )
    keep_value: StrictBool = Field(
        default=False, description="Keep the memory's typed value. Otherwise it is dropped."
    )
    language: Language | None = Field(
        default=None, description="Of the new text. Unset: it is recalled in every language."
    )


class OwnAnswer(Answer):
    may_change: list[Label] = Field(
        default=[],
        description="The ids of the memories that the subject was shown, from `changes` of `GET /v1/me/held`. "
        "A waiting candidate that would change another goes to a reviewer.",
    )


class ConfirmedDeletion(Model):
    preview: Label = Field(description="From `GET …/erasure`. If anything else would now go, nothing does.")


class WhoseLinks(AboutSubject, Paging):
    pass


class Contest(Model):
    note: Remark = Field(description="What is wrong with it, for the reviewer.")


class Deletion(Model):
    outcome: Literal["erased", "contested"] = Field(
        description="`contested` where a reviewer must look first."
    )
    erasure: Erasure | None = Field(description="The receipt, once it is erased.")


class WriterStanding(Model):
    writer: str = Field(description="The writer's name.")
    allowed: bool | None = Field(description="Null until the subject has answered.")
    waiting: int = Field(description="Its candidates that wait for the answer.")


class LinkRequest(AboutSubject):
    hours: float = Field(default=LINK_HOURS, ge=0.01, le=720, description="How long the link lasts.")
    purposes: list[Label] | None = Field(
        default=None,
        min_length=1,
        max_length=200,
        description="What it shows; `*` stands for all. One that the policy keeps for roles shows only if it is named. "
        "Unset: all but those.",
    )


class SubjectLink(Model):
    url: str = Field(description="The address to send to the person.")
    token: str = Field(description="The one in `url`. It is a subject's token for the API too.")
    token_id: str = Field(description="The id by which the link can be ended.")
    purposes: list[str] = Field(description="What it shows; `*` stands for all.")
    expires_at: datetime | None = Field(description="When it ends.")


class RegisterEntry(Model):
    type: Literal["purpose", "category", "kind"] = Field(description="What `name` is.")
    name: str = Field(description="As the policy lists it.")
    owner: str | None = Field(description="Who answers for it.")
    lawful_basis: str | None = Field(description="Why it may be processed.")
    retention_days: float = Field(description="The longest that its memories can be recalled.")
    history_days: float = Field(description="How long their content stays after that.")
    roles: list[str] | None = Field(description="Who may recall it. Null: anyone.")
    policy_version: str = Field(description="The policy that says so.")


class VerificationRequest(Model):
    checkpoint: Checkpoint | None = Field(default=None, description="An earlier one, to find a cut-off tail.")
