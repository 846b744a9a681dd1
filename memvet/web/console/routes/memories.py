"""The list of memories, and each memory's own page."""

from typing import Annotated

from fastapi import Response

from memvet.schemas.trace import Trace
from memvet.services.removal.erase import erase_memory
from memvet.services.reports.memories import list_memories, trace
from memvet.services.review.promote import promote
from memvet.web import traces
from memvet.web.console import pictures
from memvet.web.console.desk import Desk, at
from memvet.web.console.filters import Filters
from memvet.web.console.routes.receipts import to_erasure_receipt
from memvet.web.console.visit import pages

router = pages()
AtMemories = Annotated[Desk, at("memories")]

_PAGE = 50


@router.get("/memories")
def show_all(desk: AtMemories) -> Response:
    filters = Filters.of(desk)
    selection, cursor = filters.selection(desk), desk.query.get("cursor")
    page = list_memories(desk.deployment, selection, cursor, _PAGE, everything=bool(filters.view))
    memories = [
        one for one in page.items if desk.covers(one.purposes) and (filters.view or one.status == "active")
    ]
    desk.viewed([memory.memory_id for memory in memories])
    return desk.page("memories", page=page.model_copy(update={"items": memories}), filters=filters)


@router.get("/memories/{memory_id}")
def show(desk: AtMemories, memory_id: str) -> Response:
    traced = _within_token(desk, trace(desk.deployment, desk.tenant, memory_id))
    family = {one.memory_id: one for one in (*traced.versions, *traced.relatives, traced.memory)}
    desk.viewed(traces.ids_in(traced))
    return desk.page("memory", trace=traced, family=family, picture=pictures.lineage(traced.lineage))


@router.post("/memories/{memory_id}/promote")
def promote_one(desk: AtMemories, memory_id: str) -> Response:
    desk.require_promotable(memory_id)
    promote(desk.deployment, desk.tenant, memory_id, desk.signoff())
    return desk.redirect(desk.back(), ("done", desk.say("memory.promoted")))


@router.post("/memories/{memory_id}/erase")
def erase_one(desk: Annotated[Desk, at("subjects")], memory_id: str) -> Response:
    return to_erasure_receipt(desk, erase_memory(desk.deployment, desk.tenant, memory_id, desk.signoff()))


def _within_token(desk: Desk, traced: Trace) -> Trace:
    desk.require_purposes(traced.memory.purposes)
    shown = traces.within_token(desk.identity, traced)
    relatives = [memory for memory in shown.relatives if memory.status != "erased"]
    # The picture has a blank node for a relative that is not shown.
    return shown.model_copy(update={"relatives": relatives, "lineage": traced.lineage})
