"""What is, or was, believed; one memory's trace; and promotion."""

from typing import Annotated

from fastapi import Query

from memvet.schemas.listing import Page
from memvet.schemas.memory import Memory
from memvet.schemas.review import PromotionRequest
from memvet.schemas.search import Matches, SearchRequest
from memvet.schemas.token import AUDITORS, REVIEWERS
from memvet.schemas.trace import Trace
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.reports import memories, search
from memvet.services.reports import trace as tracing
from memvet.services.review import promote as promoting
from memvet.web.caller import Calling
from memvet.web.guard import IN_TENANT, api_routes, open_to
from memvet.web.models import MemoryFilters

router = api_routes("memories", IN_TENANT)


@router.get("/memories", openapi_extra=open_to(*AUDITORS))
def list_memories(
    caller: Calling, tenant: TenantId, filters: Annotated[MemoryFilters, Query()]
) -> Page[Memory]:
    """The active memories, oldest first. A source or a writer adds their writes that were replaced."""
    return memories.list_memories(
        *caller,
        filters.selection(tenant),
        filters.cursor,
        filters.limit,
        as_of=filters.as_of,
        everything=filters.all,
        in_use=filters.in_use,
    )


@router.post("/memories/search", openapi_extra=open_to(*AUDITORS))
def search_memories(caller: Calling, tenant: TenantId, request: SearchRequest) -> Matches:
    """The memories, in any status, that have these words or are about this person. A POST keeps both out of URLs."""
    return search.search_memories(*caller, tenant, request)


@router.get("/memories/{memory_id}", openapi_extra=open_to(*AUDITORS))
def get_memory(caller: Calling, tenant: TenantId, memory_id: Label) -> Memory:
    """One memory, in any status."""
    return memories.get_memory(*caller, tenant, memory_id)


@router.get("/memories/{memory_id}/trace", openapi_extra=open_to(*AUDITORS))
def trace(
    caller: Calling,
    tenant: TenantId,
    memory_id: Label,
    page: Annotated[int, Query(description="The `next_page` of the page before.")] = 1,
) -> Trace:
    """A memory's writes, versions and lineage, and the recalls and actions that it influenced."""
    return tracing.trace(*caller, tenant, memory_id, page)


@router.post("/memories/{memory_id}/promote", openapi_extra=open_to("writer", *REVIEWERS))
def promote(caller: Calling, tenant: TenantId, memory_id: Label, request: PromotionRequest) -> Memory:
    """Raise a memory to `verified`. A writer must be a system of record, and give its own equal value."""
    return promoting.promote(*caller, tenant, memory_id, request)
