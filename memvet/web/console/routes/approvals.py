"""What waits for a second person, and approving or declining it."""

from typing import Annotated

import yaml
from fastapi import Response

from memvet.errors import InvalidInput
from memvet.schemas.review import Reasoned
from memvet.services import approvals
from memvet.web.console.desk import Desk, at
from memvet.web.console.visit import pages

router = pages()

_PAGE = 50


@router.get("/approvals")
def show(desk: Annotated[Desk, at("approvals")]) -> Response:
    everything = bool(desk.query.get("view"))
    page = approvals.list_approvals(*desk.caller, desk.query.get("cursor"), _PAGE, everything=everything)
    return desk.page("approvals", page=page, as_yaml=as_yaml)


@router.post("/approvals/{approval_id}")
def settle(desk: Annotated[Desk, at("approve")], approval_id: str) -> Response:
    verdict, request = desk.field("verdict"), Reasoned(reason=desk.reason())
    if verdict not in ("approve", "decline"):
        raise InvalidInput(desk.say("fault.field", name="verdict"))
    if verdict == "decline":
        approvals.decline(*desk.caller, approval_id, request)
        return desk.redirect(desk.back(), ("done", desk.say("approvals.declined")))
    approved = approvals.approve(*desk.caller, approval_id, request)
    done = desk.say("approvals.granted" if approved.status == "granted" else "approvals.done")
    if isinstance(approved.result, dict) and (removal_id := approved.result.get("removal_id")):
        return desk.redirect(desk.url(f"/removals/{removal_id}", tenant=approved.tenant_id), ("done", done))
    return desk.redirect(desk.back(), ("done", done))


def as_yaml(document: object) -> str:
    return yaml.safe_dump(document, allow_unicode=True, sort_keys=False)
