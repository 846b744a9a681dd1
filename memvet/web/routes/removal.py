"""Revoke, roll back, rescan and erase, and the history of these."""

from typing import Annotated

from fastapi import Query

from memvet.errors import Unavailable
from memvet.schemas.listing import Page
from memvet.schemas.removal import Erasure, Removal, Revocation
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.admission import rescan as rescanning
from memvet.services.removal import erase, receipts
from memvet.services.removal import revoke as revoking
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, REVIEWERS, api_routes, open_to
from memvet.web.models import (
    ErasureRequest,
    Paging,
    Reasoned,
    Rescan,
    RescanRequest,
    RevocationRequest,
    RollbackRequest,
)
from memvet.web.paging import page_of

router = api_routes("removal", IN_TENANT)

# A removal follows lineage wherever it leads, so it cannot be kept within some purposes.
_REMOVING = open_to("operator", every_purpose=True)
_LOOKING = open_to(*REVIEWERS, every_purpose=True)


@router.post("/revocations", openapi_extra=_REMOVING)
def revoke(caller: Calling, tenant: TenantId, request: RevocationRequest) -> Revocation:
    """Remove all that rests on a source, writer, purpose or consent, and refuse it from now on."""
    receipt = revoking.revoke(
        caller.deployment,
        tenant,
        request.kind,
        request.name,
        caller.signoff(request.reason),
        subject_id=request.subject_id,
        dry_run=request.dry_run,
    )
    return _shown(caller, receipt)


@router.post("/rollbacks", openapi_extra=_REMOVING)
def roll_back(caller: Calling, tenant: TenantId, request: RollbackRequest) -> Revocation:
    """Undo a writer's or a source's changes in a period, restoring what they replaced."""
    signoff, period = caller.signoff(request.reason), request.model_dump(exclude={"reason"})
    return _shown(caller, revoking.roll_back(caller.deployment, tenant, signoff, **period))


@router.post("/rescans", openapi_extra=_REMOVING)
def rescan(caller: Calling, tenant: TenantId, request: RescanRequest) -> Rescan:
    """Screen the tenant's stored and held content again, under the policy in force."""
    deployment, signoff = caller.deployment, caller.signoff(request.reason)
    batches = list(rescanning.rescan(deployment, tenant, signoff, dry_run=request.dry_run))
    return Rescan(
        records=sum(size for size, _ in batches),
        dry_run=request.dry_run,
        changes=[change for _, changes in batches for change in changes],
    )


@router.post("/subjects/erase", openapi_extra=_REMOVING)
def erase_subject(caller: Calling, tenant: TenantId, request: ErasureRequest) -> Erasure:
    """Erase a person, with all that derives from their memories, and destroy their key."""
    signoff = caller.signoff(request.reason)
    return erase.erase_subject(caller.deployment, tenant, request.subject_id, signoff, block=request.block)


@router.post("/memories/{memory_id}/erase", openapi_extra=_REMOVING)
def erase_memory(caller: Calling, tenant: TenantId, memory_id: Label, request: Reasoned) -> Erasure:
    """Erase one memory, with its earlier versions and all that derives from it."""
    return erase.erase_memory(caller.deployment, tenant, memory_id, caller.signoff(request.reason))


@router.get("/removals", openapi_extra=_LOOKING)
def list_removals(caller: Calling, tenant: TenantId, paging: Annotated[Paging, Query()]) -> Page[Removal]:
    """The tenant's revocations, rollbacks and erasures, newest first."""
    removals = receipts.list_removals(caller.deployment, tenant)
    return page_of({one.removal_id: one for one in removals}, paging)


@router.get("/removals/{removal_id}", openapi_extra=_LOOKING)
def get_removal(caller: Calling, tenant: TenantId, removal_id: Label) -> Removal:
    """One removal, and whether the index has confirmed it."""
    return receipts.get_removal(caller.deployment, tenant, removal_id)


def _shown(caller: Caller, receipt: Revocation) -> Revocation:
    ids = [*(one.memory_id for one in receipt.memories), *(one.action_id for one in receipt.actions)]
    try:
        caller.viewed(receipt.tenant_id, "incident", ids)
    except Unavailable:
        if receipt.dry_run:
            raise
        # The removal is committed, so it is reported, but without what cannot be audited.
        return receipt.model_copy(update={"memories": [], "actions": []})
    return receipt
