"""The requests that wait for a second person."""

from typing import Annotated

from fastapi import Query

from memvet.schemas.approval import Approval, Approved
from memvet.schemas.listing import Page
from memvet.schemas.review import Reasoned
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import Label
from memvet.services import approvals
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to
from memvet.web.models import OpenOrAll

router = api_routes("approvals", "/approvals")

_SETTLING = open_to("reviewer", "officer", "operator")


@router.get("", openapi_extra=open_to(*AUDITORS))
def list_approvals(caller: Calling, asked: Annotated[OpenOrAll, Query()]) -> Page[Approval]:
    """The requests that wait within the caller's tenants and purposes, newest first."""
    return approvals.list_approvals(*caller, asked.cursor, asked.limit, everything=asked.all)


@router.post("/{approval_id}/approve", openapi_extra=_SETTLING)
def approve(caller: Calling, approval_id: Label, request: Reasoned) -> Approved:
    """Run what was asked, once. The caller must be another person, in a role that could have asked."""
    return approvals.approve(*caller, approval_id, request)


@router.post("/{approval_id}/decline", openapi_extra=_SETTLING)
def decline(caller: Calling, approval_id: Label, request: Reasoned) -> Approval:
    """End a request without running it."""
    return approvals.decline(*caller, approval_id, request)
