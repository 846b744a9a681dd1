"""Recall, check a memory's authority, and record what was done with it."""

from memvet.schemas.recall import (
    Action,
    ActionRequest,
    Authority,
    AuthorityRequest,
    Recall,
    RecallRequest,
    Receipt,
)
from memvet.schemas.token import AUDITORS, READERS
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.recall import actions, search
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to

router = api_routes("reading")


@router.post("/recall", openapi_extra=open_to(*READERS))
def recall(caller: Calling, request: RecallRequest) -> Recall:
    """The memories that this reader may see, best first, with a receipt."""
    return search.recall(*caller, request)


@router.post("/authorize", openapi_extra=open_to(*READERS))
def authorize(caller: Calling, request: AuthorityRequest) -> Authority:
    """Whether a memory may authorise an action now."""
    return search.may_authorize(*caller, request)


@router.post("/actions", openapi_extra=open_to(*READERS))
def record_action(caller: Calling, request: ActionRequest) -> Action:
    """Attach an action to one of the caller's own receipts."""
    return actions.record_action(*caller, request)


@router.get(f"{IN_TENANT}/receipts/{{receipt_id}}", openapi_extra=open_to("reader", "writer", *AUDITORS))
def get_receipt(caller: Calling, tenant: TenantId, receipt_id: Label) -> Receipt:
    """What a recall returned, and the actions attached to it. A reader or a writer sees only its own."""
    return actions.get_receipt(*caller, tenant, receipt_id)
