"""The review queue in groups, and one verdict on a whole group."""

from typing import Annotated

from fastapi import Response

from memvet.errors import Refused
from memvet.schemas.groups import GroupVerdict
from memvet.services.review import groups
from memvet.web.console import listing
from memvet.web.console.desk import Desk, at
from memvet.web.console.filters import Filters, reason_choices
from memvet.web.console.visit import Notice, pages

router = pages()


@router.get("/queue/groups")
def show(desk: Annotated[Desk, at("queue")]) -> Response:
    filters = Filters.of(desk)
    page = groups.list_groups(*desk.caller, filters.selection(desk), desk.query.get("cursor"), listing.PAGE)
    return desk.page(
        "groups", page=page, filters=filters, reasons=reason_choices(desk), most=groups.MOST_AT_ONCE
    )


@router.post("/queue/groups")
def decide(desk: Annotated[Desk, at("settle")]) -> Response:
    given = {"group_id": desk.field("group"), "verdict": desk.field("verdict"), "reason": desk.reason()}
    request = GroupVerdict.model_validate(given)
    result = groups.settle_group(*desk.caller, desk.tenant, request)
    notices: list[Notice] = []
    if result.done:
        notices.append(("done", desk.say(f"queue.done.{request.verdict}", count=result.done)))
    if result.overruled:
        notices.append(("warning", desk.say("queue.overruled", count=result.overruled)))
    if result.awaiting_approval:
        notices.append(("warning", desk.say("groups.awaiting", count=result.awaiting_approval)))
    for left in result.left:
        cause = desk.explain(Refused(left.message, code=left.code))
        notices.append(("warning", desk.say("queue.failed", count=left.count, detail=cause)))
    return desk.redirect(desk.back(), *notices)
