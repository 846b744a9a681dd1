"""Revoke, roll back, rescan and erase, and the history of these."""

from typing import Annotated

from fastapi import Query

from memvet.schemas.listing import Page
from memvet.schemas.proof import RemovalReceipt
from memvet.schemas.removal import (
    Erasure,
    ErasureRequest,
    Removal,
    RemovalRequest,
    Revocation,
    RevocationRequest,
    RollbackRequest,
)
from memvet.schemas.token import AUDITORS, OFFICERS
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.admission import rescan as rescanning
from memvet.services.removal import erase, receipts
from memvet.services.removal import revoke as revoking
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import Paging, Rescan, RescanRequest
from memvet.web.paging import page_of

router = api_routes("removal", IN_TENANT)

# A removal follows lineage wherever it leads, so it cannot be kept within some purposes.
_REMOVING = open_to("operator", every_purpose=True)
_ERASING = open_to(*OFFICERS, every_purpose=True)
_LOOKING = open_to(*AUDITORS, every_purpose=True)


@router.post("/revocations", openapi_extra=_REMOVING)
def revoke(caller: Calling, tenant: TenantId, request: RevocationRequest) -> Revocation:
    """Remove all that rests on a source, writer, purpose or consent, and refuse it from now on."""
    return revoking.revoke(*caller, tenant, request)


@router.post("/rollbacks", openapi_extra=_REMOVING)
def roll_back(caller: Calling, tenant: TenantId, request: RollbackRequest) -> Revocation:
    """Undo a writer's or a source's changes in a period, restoring what they replaced."""
    return revoking.roll_back(*caller, tenant, request)


@router.post("/rescans", openapi_extra=_REMOVING)
def rescan(caller: Calling, tenant: TenantId, request: RescanRequest) -> Rescan:
    """Screen the tenant's stored and held content again, under the policy in force."""
    deployment, signoff = caller.deployment, caller.principal.signoff(request.reason)
    batches = list(rescanning.rescan(deployment, tenant, signoff, dry_run=request.dry_run))
    return Rescan(
        records=sum(size for size, _ in batches),
        dry_run=request.dry_run,
        changes=[change for _, changes in batches for change in changes],
    )


@router.post("/subjects/erase", openapi_extra=_ERASING)
def erase_subject(caller: Calling, tenant: TenantId, request: ErasureRequest) -> Erasure:
    """Erase a person, with all that derives from their memories, and destroy their key."""
    return erase.erase_subject(*caller, tenant, request)


@router.post("/memories/{memory_id}/erase", openapi_extra=_ERASING)
def erase_memory(caller: Calling, tenant: TenantId, memory_id: Label, request: RemovalRequest) -> Erasure:
    """Erase one memory, with its earlier versions and all that derives from it."""
    return erase.erase_memory(*caller, tenant, memory_id, request)


@router.get("/removals", openapi_extra=_LOOKING)
def list_removals(caller: Calling, tenant: TenantId, paging: Annotated[Paging, Query()]) -> Page[Removal]:
    """The tenant's revocations, rollbacks and erasures, newest first."""
    removals = receipts.list_removals(*caller, tenant)
    return page_of({removal.removal_id: removal for removal in removals}, paging)


@router.get("/removals/{removal_id}", openapi_extra=_LOOKING)
def get_removal(caller: Calling, tenant: TenantId, removal_id: Label) -> RemovalReceipt:
    """One removal's whole receipt, and whether the index has confirmed it."""
    return receipts.get_removal(*caller, tenant, removal_id)
