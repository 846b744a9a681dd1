"""Signed receipts, the check of an erasure, a readable export, the search for a name, and tenants."""

from typing import Annotated

from fastapi import Query

from memvet.schemas.listing import Page
from memvet.schemas.proof import (
    ErasureCheck,
    Mention,
    MentionRequest,
    Offboarding,
    ReadableExport,
    ReadableRequest,
    ReceiptKey,
    SignedReceipt,
    SigningRequest,
    TenantSummary,
)
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.review import AboutSubject
from memvet.schemas.token import AUDITORS, OFFICERS, OPERATORS
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.removal import signed, tenants, verify
from memvet.services.reports import mentions
from memvet.web.caller import Calling
from memvet.web.console import readable
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import Paging
from memvet.web.paging import page_of

router = api_routes("proof")

_LOOKING = open_to(*AUDITORS, every_purpose=True)
_ANSWERING = open_to(*OFFICERS, every_purpose=True)


@router.post(f"{IN_TENANT}/removals/{{removal_id}}/sign", openapi_extra=_ANSWERING)
def sign_receipt(
    caller: Calling, tenant: TenantId, removal_id: Label, request: SigningRequest
) -> SignedReceipt:
    """A removal's receipt as it stands now, signed."""
    return signed.sign_receipt(*caller, tenant, removal_id, request)


@router.get(f"{IN_TENANT}/receipt-key", openapi_extra=_LOOKING)
def get_receipt_key(caller: Calling, tenant: TenantId) -> ReceiptKey:
    """The public key that checks signed receipts."""
    return signed.get_receipt_key(*caller, tenant)


@router.post(f"{IN_TENANT}/subjects/verify", openapi_extra=_LOOKING)
def verify_erasure(caller: Calling, tenant: TenantId, request: AboutSubject) -> ErasureCheck:
    """Whether a person was erased, and when, by what the ledger and the index hold."""
    return verify.verify_erasure(*caller, tenant, request)


@router.post(f"{IN_TENANT}/subjects/readable-export", openapi_extra=_ANSWERING)
def export_readable(caller: Calling, tenant: TenantId, request: ReadableRequest) -> ReadableExport:
    """One person's records, as a page in their language."""
    return readable.export_readable(*caller, tenant, request)


@router.post(f"{IN_TENANT}/mentions", openapi_extra=_ANSWERING)
def find_mentions(caller: Calling, tenant: TenantId, request: MentionRequest) -> Page[Mention]:
    """The records that have a person's name. A page may be empty without being the last."""
    return mentions.find_mentions(*caller, tenant, request)


@router.get("/tenants", openapi_extra=_LOOKING)
def summarise_tenants(caller: Calling, paging: Annotated[Paging, Query()]) -> Page[TenantSummary]:
    """The caller's tenants, with what each holds."""
    return page_of({row.tenant_id: row for row in tenants.summarise_tenants(*caller)}, paging)


@router.post(f"{IN_TENANT}/offboard", openapi_extra=open_to(*OPERATORS, every_purpose=True))
def offboard_tenant(caller: Calling, tenant: TenantId, request: RemovalRequest) -> Offboarding:
    """Erase the whole tenant, destroy its keys, end all access to it, and bar its name."""
    return tenants.offboard_tenant(*caller, tenant, request)
