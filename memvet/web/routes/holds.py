"""Legal holds, freezes and pauses, what is kept, and the undo of a rollback."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from memvet.schemas.holds import Hold, HoldRequest, KeptItem, Lifted
from memvet.schemas.listing import Page
from memvet.schemas.removal import Incident, IncidentRequest, RemovalRequest, Undo
from memvet.schemas.review import Reasoned
from memvet.schemas.token import AUDITORS, OFFICERS, OPERATORS
from memvet.schemas.vocabulary import NO_TENANT, Label, TenantId
from memvet.services.removal import holds, revoke, undo
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import Paging
from memvet.web.paging import page_of

router = api_routes("holds")

_OFFICERS = open_to(*OFFICERS, every_purpose=True)
_OPERATORS = open_to(*OPERATORS, every_purpose=True)


class HoldPaging(Paging):
    all: bool = Field(default=False, description="The lifted ones too.")


@router.post(IN_TENANT + "/holds", openapi_extra=_OFFICERS)
def place_hold(caller: Calling, tenant: TenantId, request: HoldRequest) -> Hold:
    """Place a legal hold, freeze a subject, or, as an operator, pause a writer, a source or the tenant."""
    return holds.place_hold(*caller, tenant, request)


@router.get(IN_TENANT + "/holds", openapi_extra=open_to(*AUDITORS, every_purpose=True))
def list_holds(caller: Calling, tenant: TenantId, paging: Annotated[HoldPaging, Query()]) -> Page[Hold]:
    """The legal holds, freezes and pauses in force, newest first. With `all`, the past ones too."""
    found = holds.list_holds(*caller, tenant, everything=paging.all)
    return page_of({hold.hold_id: hold for hold in found}, paging)


@router.post(IN_TENANT + "/holds/{hold_id}/lift", openapi_extra=_OFFICERS)
def lift_hold(caller: Calling, tenant: TenantId, hold_id: Label, request: Reasoned) -> Lifted:
    """Lift a hold. Only an operator can lift a pause.

    What a legal hold kept is destroyed, and what waited goes through the gate, unless another hold names it.
    """
    return holds.lift_hold(*caller, tenant, hold_id, request)


@router.get(IN_TENANT + "/kept/{keeper_id}", openapi_extra=_OFFICERS)
def list_kept(
    caller: Calling, tenant: TenantId, keeper_id: Label, paging: Annotated[Paging, Query()]
) -> Page[KeptItem]:
    """What a legal hold or a removal keeps, by its id. A rollback's is for operators alone."""
    return holds.list_kept(*caller, tenant, keeper_id, paging.cursor, paging.limit)


@router.post(IN_TENANT + "/removals/{removal_id}/undo", openapi_extra=_OPERATORS)
def undo_rollback(caller: Calling, tenant: TenantId, removal_id: Label, request: RemovalRequest) -> Undo:
    """Put back what a rollback took, but for what has been erased or revoked since."""
    return undo.undo_rollback(*caller, tenant, removal_id, request)


@router.post("/incidents", openapi_extra=_OPERATORS)
def remove_everywhere(caller: Calling, request: IncidentRequest) -> Incident:
    """Roll back or revoke a writer in each tenant of the token where it has written."""
    return revoke.remove_everywhere(*caller, request)


@router.post("/holds", openapi_extra=open_to(*OPERATORS, every_purpose=True, every_tenant=True))
def pause_everywhere(caller: Calling, request: HoldRequest) -> Hold:
    """Pause a writer in every tenant. The request must say `every_tenant`."""
    return holds.place_hold(*caller, NO_TENANT, request)


@router.get("/holds", openapi_extra=open_to(*AUDITORS, every_purpose=True, every_tenant=True))
def list_all_holds(caller: Calling, paging: Annotated[HoldPaging, Query()]) -> Page[Hold]:
    """The holds of every tenant, newest first."""
    return list_holds(caller, NO_TENANT, paging)


@router.post("/holds/{hold_id}/lift", openapi_extra=open_to(*OFFICERS, every_purpose=True, every_tenant=True))
def lift_any_hold(caller: Calling, hold_id: Label, request: Reasoned) -> Lifted:
    """Lift a hold of any tenant or, as an operator, a pause of them all."""
    return holds.lift_hold(*caller, NO_TENANT, hold_id, request)
