"""What is, or was, believed; one memory's trace; and promotion."""

from typing import Annotated

from fastapi import Query

from memvet.errors import Denied
from memvet.schemas.listing import Page
from memvet.schemas.memory import Memory
from memvet.schemas.trace import Trace
from memvet.schemas.vocabulary import Label, TenantId
from memvet.services.reports import memories
from memvet.services.review import promote as promoting
from memvet.web import traces
from memvet.web.caller import Caller, Calling
from memvet.web.guard import IN_TENANT, REVIEWERS, api_routes, open_to
from memvet.web.models import MemoryFilters, PromotionRequest

router = api_routes("memories", IN_TENANT)


@router.get("/memories", openapi_extra=open_to(*REVIEWERS))
def list_memories(
    caller: Calling, tenant: TenantId, filters: Annotated[MemoryFilters, Query()]
) -> Page[Memory]:
    """The active memories, oldest first. A source or a writer adds their writes that were replaced."""
    page = memories.list_memories(
        caller.deployment,
        filters.selection(tenant),
        filters.cursor,
        filters.limit,
        as_of=filters.as_of,
        everything=filters.all,
    )
    shown = _covered(caller, page.items)
    caller.viewed(tenant, "memories", (memory.memory_id for memory in shown))
    return Page(items=shown, next_cursor=page.next_cursor)


@router.get("/memories/{memory_id}", openapi_extra=open_to(*REVIEWERS))
def get_memory(caller: Calling, tenant: TenantId, memory_id: Label) -> Memory:
    """One memory, in any status."""
    memory = _memory(caller, tenant, memory_id)
    caller.viewed(tenant, "memories", [memory_id])
    return memory


@router.get("/memories/{memory_id}/trace", openapi_extra=open_to(*REVIEWERS))
def trace(caller: Calling, tenant: TenantId, memory_id: Label) -> Trace:
    """A memory's writes, versions and lineage, and the recalls and actions that it influenced."""
    whole = memories.trace(caller.deployment, tenant, memory_id)
    caller.identity.require_purposes(whole.memory.purposes)
    traced = traces.within_token(caller.identity, whole)
    caller.viewed(tenant, "memories", traces.ids_in(traced))
    return traced


@router.post("/memories/{memory_id}/promote", openapi_extra=open_to("writer", *REVIEWERS))
def promote(caller: Calling, tenant: TenantId, memory_id: Label, request: PromotionRequest) -> Memory:
    """Raise a memory to `verified`. A writer must be a system of record, and give its own equal value."""
    if _memory(caller, tenant, memory_id).scope == "global" and not caller.identity.has_every_tenant:
        raise Denied("Only a token for every tenant can promote a global memory.")
    evidence = _memory(caller, tenant, request.attested_by) if request.attested_by else None
    if caller.identity.role == "writer":
        writer = caller.writer()
        is_a_system = writer.ceiling == "verified" and "system" in writer.source_types
        if not (is_a_system and evidence and evidence.writer == writer.name):
            raise Denied("A writer promotes only as a system of record, with its own memory in attested_by.")
    signoff = caller.signoff(request.reason)
    caller.viewed(tenant, "memories", [memory_id])  # First, since nothing may fail after the commit.
    return promoting.promote(
        caller.deployment, tenant, memory_id, signoff, check=request.check, attested_by=request.attested_by
    )


def _memory(caller: Caller, tenant: str, memory_id: str) -> Memory:
    memory = memories.get_memory(caller.deployment, tenant, memory_id)
    caller.identity.require_purposes(memory.purposes)
    return memory


def _covered(caller: Caller, found: list[Memory]) -> list[Memory]:
    return [memory for memory in found if caller.identity.covers(memory.purposes)]
