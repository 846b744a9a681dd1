"""The audit log, and its verification."""

from typing import Annotated

from fastapi import Response

from memvet.services.reports import audit
from memvet.web.console.desk import Desk, at
from memvet.web.console.filters import Filters
from memvet.web.console.repeats import repeatable
from memvet.web.console.visit import pages

router = pages()
AtAudit = Annotated[Desk, at("audit")]

_PAGE = 50


@router.get("/audit")
def show(desk: AtAudit) -> Response:
    faults = audit.list_faults(*desk.caller, desk.tenant)
    typed = {name: desk.query.get(name, "").strip() for name in ("event", "actor", "record_id")}
    filters = Filters.of(desk)
    if after := desk.query.get("after"):
        found = audit.follow(*desk.caller, desk.tenant, after, _PAGE)
        return desk.page("audit", page=found, after=found.after, faults=faults, typed=typed, filters=filters)
    chosen = filters.selection(desk).model_dump(include={"since", "until"})
    chosen |= {name: text for name, text in typed.items() if text}
    page = audit.list_entries(*desk.caller, desk.tenant, desk.query.get("cursor"), _PAGE, **chosen)
    return desk.page("audit", page=page, after=None, faults=faults, typed=typed, filters=filters)


@router.post("/audit/verify")
@repeatable
def verify(desk: AtAudit) -> Response:
    found = audit.verify(*desk.caller, desk.tenant)
    if found.intact:
        return desk.redirect(desk.back(), ("done", desk.say("audit.intact", count=found.entries)))
    number = found.faults[0].number
    told = desk.say("audit.broken", number=number) if number else desk.say("tampering.misnumbered")
    return desk.redirect(desk.back(), ("failed", told))
