"""The queue and the rejections."""

from contextlib import suppress
from typing import Annotated

from fastapi import Query

from memvet.errors import NotFound
from memvet.schemas.decision import Decision
from memvet.schemas.listing import Page
from memvet.schemas.review import Case, ReviewItem
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.reports.audit import ids_shown_in
from memvet.services.review import queue, settle
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, REVIEWERS, api_routes, open_to
from memvet.web.models import CaseFilters, MarkRequest, Reasoned, RejectionFilters, ReleaseRequest

router = api_routes("review", IN_TENANT)


@router.get("/queue", openapi_extra=open_to(*REVIEWERS))
def list_queue(
    caller: Calling, tenant: TenantId, filters: Annotated[CaseFilters, Query()]
) -> Page[ReviewItem]:
    """What waits for a person, oldest first."""
    page = queue.list_queue(caller.deployment, filters.selection(tenant), filters.cursor, filters.limit)
    items = [item for item in page.items if caller.identity.covers(_purposes(item))]
    caller.viewed(tenant, "queue", (one for item in items for one in ids_shown_in(item)))
    return Page(items=items, next_cursor=page.next_cursor)


@router.get("/queue/{item_id}", openapi_extra=open_to(*REVIEWERS))
def get_item(caller: Calling, tenant: TenantId, item_id: Label) -> ReviewItem:
    """One item of the queue."""
    item = queue.get_item(caller.deployment, tenant, item_id)
    caller.identity.require_purposes(_purposes(item))
    caller.viewed(tenant, "queue", ids_shown_in(item))
    return item


@router.post("/queue/{item_id}/release", openapi_extra=open_to(*REVIEWERS))
def release(caller: Calling, tenant: TenantId, item_id: Label, request: ReleaseRequest) -> Decision:
    """Admit a held candidate, or clear a memory. It is judged again, so the answer can be a rejection."""
    _require_reach(caller, tenant, item_id)
    return settle.release(
        caller.deployment,
        tenant,
        item_id,
        caller.signoff(request.reason),
        keep=request.keep,
        may_share_globally=caller.identity.has_every_tenant,
    )


@router.post("/queue/{item_id}/reject", openapi_extra=open_to(*REVIEWERS))
def reject(caller: Calling, tenant: TenantId, item_id: Label, request: Reasoned) -> Decision:
    """Reject a held candidate, or take back the memory in question."""
    _require_reach(caller, tenant, item_id)
    return settle.reject(caller.deployment, tenant, item_id, caller.signoff(request.reason))


@router.get("/rejections", openapi_extra=open_to(*REVIEWERS))
def list_rejections(
    caller: Calling, tenant: TenantId, filters: Annotated[RejectionFilters, Query()]
) -> Page[Case]:
    """Rejections with their redacted excerpts, newest first."""
    page = queue.list_cases(
        caller.deployment,
        filters.selection(tenant),
        "rejected",
        filters.cursor,
        filters.limit,
        mistaken=filters.mistaken,
    )
    cases = [case for case in page.items if caller.identity.covers(case.purposes)]
    caller.viewed(tenant, "rejections", (case.decision.decision_id for case in cases))
    return Page(items=cases, next_cursor=page.next_cursor)


@router.post("/rejections/{decision_id}/mark", openapi_extra=open_to(*REVIEWERS))
def mark_rejection(caller: Calling, tenant: TenantId, decision_id: Label, request: MarkRequest) -> Case:
    """Note that a rejection was wrong. It admits nothing."""
    caller.identity.require_purposes(queue.get_case(caller.deployment, tenant, decision_id).purposes)
    signoff = caller.signoff(request.reason)
    caller.viewed(tenant, "rejections", [decision_id])  # First, since nothing may fail after the commit.
    return queue.mark_mistaken(caller.deployment, tenant, decision_id, signoff, mistaken=request.mistaken)


def _purposes(item: ReviewItem) -> list[str]:
    return [*item.purposes, *(one for side in (item.memory, item.other) if side for one in side.purposes)]


def _require_reach(caller: Caller, tenant: str, item_id: str) -> None:
    with suppress(NotFound):  # The service tells an item that is settled from one that never was.
        item = queue.get_item(caller.deployment, tenant, item_id)
        caller.identity.require_purposes(_purposes(item))
