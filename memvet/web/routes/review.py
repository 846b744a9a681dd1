"""The queue and the rejections."""

from typing import Annotated

from fastapi import Query

from memvet.schemas.decision import Decision
from memvet.schemas.groups import Group, GroupResult, GroupVerdict
from memvet.schemas.listing import Page
from memvet.schemas.review import Case, MarkRequest, Reasoned, ReleaseRequest, ReviewItem
from memvet.schemas.token import AUDITORS, REVIEWERS
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.review import groups, queue, settle
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import CaseFilters, RejectionFilters

router = api_routes("review", IN_TENANT)


@router.get("/queue", openapi_extra=open_to(*AUDITORS))
def list_queue(
    caller: Calling, tenant: TenantId, filters: Annotated[CaseFilters, Query()]
) -> Page[ReviewItem]:
    """What waits for a person, oldest first."""
    return queue.list_queue(*caller, filters.selection(tenant), filters.cursor, filters.limit)


@router.get("/queue/{item_id}", openapi_extra=open_to(*AUDITORS))
def get_item(caller: Calling, tenant: TenantId, item_id: Label) -> ReviewItem:
    """One item of the queue."""
    return queue.get_item(*caller, tenant, item_id)


@router.post("/queue/{item_id}/release", openapi_extra=open_to(*REVIEWERS))
def release(caller: Calling, tenant: TenantId, item_id: Label, request: ReleaseRequest) -> Decision:
    """Admit a held candidate, or clear a memory. It is judged again, so the answer can be a rejection."""
    return settle.release(*caller, tenant, item_id, request)


@router.post("/queue/{item_id}/reject", openapi_extra=open_to(*REVIEWERS))
def reject(caller: Calling, tenant: TenantId, item_id: Label, request: Reasoned) -> Decision:
    """Reject a held candidate, or take back the memory in question."""
    return settle.reject(*caller, tenant, item_id, request)


@router.get("/queue-groups", openapi_extra=open_to(*AUDITORS))
def list_groups(caller: Calling, tenant: TenantId, filters: Annotated[CaseFilters, Query()]) -> Page[Group]:
    """The queue, grouped by source and reasons, the largest group first."""
    return groups.list_groups(*caller, filters.selection(tenant), filters.cursor, filters.limit)


@router.post("/queue-groups/settle", openapi_extra=open_to(*REVIEWERS))
def settle_group(caller: Calling, tenant: TenantId, request: GroupVerdict) -> GroupResult:
    """Release or reject the items that a group counted, up to the oldest 5,000. If any has gone since, it is a 409."""
    return groups.settle_group(*caller, tenant, request)


@router.get("/rejections", openapi_extra=open_to(*AUDITORS))
def list_rejections(
    caller: Calling, tenant: TenantId, filters: Annotated[RejectionFilters, Query()]
) -> Page[Case]:
    """Rejections with their redacted excerpts, newest first."""
    return queue.list_rejections(
        *caller, filters.selection(tenant), filters.cursor, filters.limit, mistaken=filters.mistaken
    )


@router.get("/decisions/{decision_id}/content", openapi_extra=open_to(*AUDITORS))
def get_case(caller: Calling, tenant: TenantId, decision_id: Label) -> Case:
    """A held candidate, or a rejection's redacted excerpt, by the id that the topics give."""
    return queue.get_case(*caller, tenant, decision_id)


@router.post("/rejections/{decision_id}/mark", openapi_extra=open_to(*REVIEWERS))
def mark_rejection(caller: Calling, tenant: TenantId, decision_id: Label, request: MarkRequest) -> Case:
    """Note that a rejection was wrong. It admits nothing."""
    return queue.mark_mistaken(*caller, tenant, decision_id, request)
