"""The list of memories, and each memory's own page."""

from typing import Annotated

from fastapi import Response

from memvet.errors import NotFound
from memvet.schemas.listing import Page
from memvet.schemas.memory import Memory
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.review import Case, PromotionRequest
from memvet.schemas.search import SearchRequest
from memvet.services.removal.erase import erase_memory
from memvet.services.reports.memories import get_memories, get_memory, list_memories
from memvet.services.reports.search import search_memories
from memvet.services.reports.trace import PAGE as TRACE_PAGE
from memvet.services.reports.trace import trace
from memvet.services.review.promote import promote
from memvet.services.review.queue import get_case
from memvet.web.console import pictures
from memvet.web.console.desk import DRY_RUN, Desk, at
from memvet.web.console.filters import Filters
from memvet.web.console.routes.receipts import MOST_LISTED, to_receipt
from memvet.web.console.visit import pages

router = pages()
AtMemories = Annotated[Desk, at("memories")]

_PAGE = 50


@router.get("/memories")
def show_all(desk: AtMemories) -> Response:
    filters = Filters.of(desk)
    selection, cursor = filters.selection(desk), desk.query.get("cursor")
    in_use = not filters.view
    page: Page[Memory]
    if filters.text or filters.subject:
        given = selection.model_dump(include=set(SearchRequest.model_fields))
        request = SearchRequest(text=filters.text or None, in_use=in_use, cursor=cursor, limit=_PAGE, **given)
        page = search_memories(*desk.caller, desk.tenant, request)
    else:
        page = list_memories(*desk.caller, selection, cursor, _PAGE, everything=not in_use, in_use=in_use)
    return desk.page("memories", page=page, filters=filters)


@router.get("/memories/{memory_id}")
def show(desk: AtMemories, memory_id: str) -> Response:
    cursor = desk.query.get("cursor", "1")
    number = int(cursor) if cursor.isdecimal() and len(cursor) < 10 else 0
    traced = trace(*desk.caller, desk.tenant, memory_id, number, whole_lineage=True)
    # The picture has a blank node for a relative that is not shown.
    relatives = [memory for memory in traced.relatives if memory.status != "erased"]
    traced = traced.model_copy(update={"relatives": relatives})
    family = {memory.memory_id: memory for memory in (*traced.versions, *traced.relatives, traced.memory)}
    return desk.page(
        "memory",
        trace=traced,
        family=family,
        picture=pictures.lineage(traced.lineage),
        skipped=(number - 1) * TRACE_PAGE,
    )


@router.post("/memories/{memory_id}/promote")
def promote_one(desk: Annotated[Desk, at("settle")], memory_id: str) -> Response:
    promote(*desk.caller, desk.tenant, memory_id, PromotionRequest(reason=desk.reason()))
    return desk.redirect(desk.back(), ("done", desk.say("memory.promoted")))


@router.get("/memories/{memory_id}/erase")
def preview_erasure(desk: Annotated[Desk, at("subjects")], memory_id: str) -> Response:
    record: Memory | Case
    try:
        record = get_memory(*desk.caller, desk.tenant, memory_id)
    except NotFound:  # A search for a name also finds held and rejected candidates.
        record = get_case(*desk.caller, desk.tenant, memory_id)
    foreseen = erase_memory(*desk.caller, desk.tenant, memory_id, RemovalRequest(**DRY_RUN))
    other_ids = [other for other in foreseen.memory_ids if other != memory_id]
    others = get_memories(*desk.caller, desk.tenant, other_ids[:MOST_LISTED])
    return desk.page(
        "erase_memory",
        record=record,
        foreseen=foreseen,
        others=others,
        more=len(other_ids),
        section="memories",
    )


@router.post("/memories/{memory_id}/erase")
def erase_one(desk: Annotated[Desk, at("subjects")], memory_id: str) -> Response:
    return to_receipt(
        desk, erase_memory(*desk.caller, desk.tenant, memory_id, RemovalRequest(**desk.confirmed()))
    )
