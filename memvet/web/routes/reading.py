"""Recall, check a memory's authority, and record what was done with it."""

from memvet.errors import NotFound
from memvet.schemas.recall import (
    Action,
    ActionRequest,
    Authority,
    AuthorityRequest,
    Reader,
    Recall,
    RecallRequest,
    Receipt,
)
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.recall import actions, search
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, READERS, REVIEWERS, api_routes, open_to

router = api_routes("reading")


@router.post("/recall", openapi_extra=open_to(*READERS))
def recall(caller: Calling, request: RecallRequest) -> Recall:
    """The memories that this reader may see, best first, with a receipt."""
    _require_reach(caller, request)
    return search.recall(caller.deployment, request, caller.identity.name)


@router.post("/authorize", openapi_extra=open_to(*READERS))
def authorize(caller: Calling, request: AuthorityRequest) -> Authority:
    """Whether a memory may authorise an action now."""
    _require_reach(caller, request)
    return search.may_authorize(caller.deployment, request, caller.identity.name)


@router.post("/actions", openapi_extra=open_to(*READERS))
def record_action(caller: Calling, request: ActionRequest) -> Action:
    """Attach an action to one of the caller's own receipts."""
    caller.identity.require_tenant(request.tenant_id)
    _receipt(caller, request.tenant_id, request.receipt_id)
    return actions.record_action(caller.deployment, request, caller.identity.name)


@router.get(f"{IN_TENANT}/receipts/{{receipt_id}}", openapi_extra=open_to("reviewer", *READERS))
def get_receipt(caller: Calling, tenant: TenantId, receipt_id: Label) -> Receipt:
    """What a recall returned, and the actions attached to it. A reader or a writer sees only its own."""
    receipt = _receipt(caller, tenant, receipt_id)
    caller.viewed(tenant, "receipt", [receipt.receipt_id])
    return receipt


def _require_reach(caller: Caller, reader: Reader) -> None:
    caller.identity.require_tenant(reader.tenant_id)
    caller.identity.require_purposes([reader.purpose])
    caller.identity.require_recall_role(reader.role)


def _receipt(caller: Caller, tenant: str, receipt_id: str) -> Receipt:
    receipt = actions.get_receipt(caller.deployment, tenant, receipt_id)
    if caller.identity.role not in REVIEWERS and receipt.reader != caller.identity.name:
        raise NotFound("This tenant has no such receipt.")
    caller.identity.require_purposes([receipt.purpose])
    return receipt
