"""The audit log, and its verification."""

from typing import Annotated

from fastapi import Response

from memvet.services.reports import audit
from memvet.web.console.desk import Desk, at
from memvet.web.console.repeats import repeatable
from memvet.web.console.visit import pages

router = pages()
AtAudit = Annotated[Desk, at("audit")]

_PAGE = 50


@router.get("/audit")
def show(desk: AtAudit) -> Response:
    if after := desk.query.get("after"):
        found = audit.follow(*desk.caller, desk.tenant, after, _PAGE)
        return desk.page("audit", page=found, after=found.after)
    cursor, event = desk.query.get("cursor"), desk.query.get("event") or None
    return desk.page(
        "audit", page=audit.list_entries(*desk.caller, desk.tenant, cursor, _PAGE, event=event), after=None
    )


@router.post("/audit/verify")
@repeatable
def verify(desk: AtAudit) -> Response:
    found = audit.verify(*desk.caller, desk.tenant)
    if found.intact:
        return desk.redirect(desk.back(), ("done", desk.say("audit.intact", count=found.entries)))
    return desk.redirect(desk.back(), ("failed", desk.say("audit.broken", number=found.faults[0].number)))
