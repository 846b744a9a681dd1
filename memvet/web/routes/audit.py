"""A tenant's audit log and its verification, its report and its processing register."""

from typing import Annotated

from fastapi import Query

from memvet.errors import InvalidInput
from memvet.schemas.audit import AuditEntry, Checkpoint, Verification
from memvet.schemas.listing import Page, Period
from memvet.schemas.report import Report
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import TenantId
from memvet.services.access import policies
from memvet.services.reports import audit
from memvet.services.reports.assurance import build_report
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import AuditFilters, Paging, RegisterEntry, VerificationRequest
from memvet.web.paging import page_of

router = api_routes("audit", IN_TENANT)

_AUDITING = open_to(*AUDITORS, every_purpose=True)


@router.get("/audit", openapi_extra=_AUDITING)
def list_audit(
    caller: Calling, tenant: TenantId, filters: Annotated[AuditFilters, Query()]
) -> Page[AuditEntry]:
    """The tenant's audit entries, newest first."""
    return audit.list_entries(*caller, tenant, **dict(filters))


@router.get("/audit/checkpoint", openapi_extra=_AUDITING)
def take_checkpoint(caller: Calling, tenant: TenantId) -> Checkpoint:
    """The head of the tenant's chain. Keep it where the database's administrators cannot write."""
    return audit.take_checkpoint(*caller, tenant)


@router.post("/audit/verify", openapi_extra=_AUDITING)
def verify_audit(
    caller: Calling, tenant: TenantId, request: VerificationRequest | None = None
) -> Verification:
    """Find an edited, removed or reordered entry."""
    checkpoint = request.checkpoint if request else None
    if checkpoint and tenant not in checkpoint.chains:
        raise InvalidInput("checkpoint: it has no chain of this tenant, so it could show nothing.")
    return audit.verify(*caller, tenant, checkpoint)


@router.get("/report", openapi_extra=_AUDITING)
def get_report(caller: Calling, tenant: TenantId, period: Annotated[Period, Query()]) -> Report:
    """The figures that show whether the tenant's memory keeps its promises."""
    return build_report(*caller, tenant, period)


@router.get("/register", openapi_extra=_AUDITING)
def list_register(
    caller: Calling, tenant: TenantId, paging: Annotated[Paging, Query()]
) -> Page[RegisterEntry]:
    """The purposes, categories and kinds that the policy lists for the tenant."""
    lines = policies.processing_register(caller.deployment.policy(), tenant)
    return page_of({str(number): RegisterEntry(**line) for number, line in enumerate(lines, 1)}, paging)
