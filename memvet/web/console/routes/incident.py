"""See how far a source or a writer reached, then revoke it or roll it back."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import Response
from pydantic import ValidationError

from memvet.errors import InvalidInput, NotFound
from memvet.schemas.removal import (
    Incident,
    IncidentRequest,
    Removal,
    Revocation,
    RevocationRequest,
    RollbackRequest,
)
from memvet.services.removal.receipts import list_removals
from memvet.services.removal.revoke import remove_everywhere, revoke, roll_back
from memvet.services.reports.memories import get_memories
from memvet.services.reports.overview import suspects
from memvet.web.console.desk import DRY_RUN, Desk, at
from memvet.web.console.filters import Filters
from memvet.web.console.routes.receipts import MOST_LISTED, is_erasure, to_receipt
from memvet.web.console.visit import Notice, pages

router = pages()
AtIncident = Annotated[Desk, at("incident")]

_RECENT_DAYS = 30


@router.get("/incident")
def show(desk: AtIncident) -> Response:
    filters = Filters.of(desk)
    if not (filters.source or filters.writer):
        earlier = _earlier(desk)[:MOST_LISTED]
        found = suspects(*desk.caller, desk.tenant, _RECENT_DAYS)
        return desk.page("incident", filters=filters, radius=None, suspects=found, removals=earlier)
    if desk.query.get("edit"):
        return desk.page("incident", filters=filters, radius=None, suspects=None)
    try:
        radius = _remove(desk, filters, DRY_RUN)
    except (InvalidInput, ValidationError) as error:
        notices: list[Notice] = [("failed", desk.explain(error))]
        return desk.page("incident", status=400, notices=notices, filters=filters, radius=None, suspects=None)
    memories, actions = radius.memories[:MOST_LISTED], radius.actions[:MOST_LISTED]
    reach = _reach(radius) | {"replaced": 0 if filters.view else len(radius.replaced)}
    staying = {
        name: get_memories(*desk.caller, desk.tenant, getattr(radius, name)[:MOST_LISTED])
        for name in ("restored", "weakened", "replaced", "sent_to_review")
        if reach[name]
    }
    everywhere = None
    if filters.writer and not filters.source and len(desk.tenants) > 1:
        with suppress(NotFound):
            everywhere = _remove_everywhere(desk, filters, DRY_RUN)
    return desk.page(
        "incident",
        filters=filters,
        radius=radius,
        removals=[removal for removal in _earlier(desk) if removal.name == radius.name][:MOST_LISTED],
        period=filters.selection(desk),
        staying=staying,
        everywhere=everywhere,
        span=everywhere and _span(everywhere),
        reach=reach,
        memories=memories,
        actions=actions,
    )


@router.post("/incident")
def carry_out(desk: AtIncident) -> Response:
    """Revoke or roll back. It is posted to the address of the preview, so it does what was shown."""
    filters = Filters.of(desk)
    if desk.field("every_tenant"):
        incident = _remove_everywhere(desk, filters, desk.confirmed("preview_everywhere"))
        notices: list[Notice] = [("done", desk.say("holds.spanned", **_span(incident)))]
        if incident.out_of_reach:
            notices.append(("warning", desk.say("confirm.out_of_reach", count=incident.out_of_reach)))
        return desk.redirect(desk.url("/incident"), *notices)
    done = _remove(desk, filters, desk.confirmed())
    return to_receipt(desk, done)


def _earlier(desk: Desk) -> list[Removal]:
    return [removal for removal in list_removals(*desk.caller, desk.tenant) if not is_erasure(removal)]


def _remove(desk: Desk, filters: Filters, given: dict[str, Any]) -> Revocation:
    chosen = filters.selection(desk)
    if filters.view:
        if chosen.since is None:
            raise InvalidInput(desk.say("fault.since"))
        period = chosen.model_dump(include={"since", "until", "writer", "source"})
        return roll_back(*desk.caller, desk.tenant, RollbackRequest(**given, **period))
    if bool(chosen.source) == bool(chosen.writer):
        raise InvalidInput(desk.say("fault.one_target"))
    request = RevocationRequest(
        kind="source" if chosen.source else "writer",
        name=filters.source or filters.writer,
        **given,
    )
    return revoke(*desk.caller, desk.tenant, request)


def _remove_everywhere(desk: Desk, filters: Filters, given: dict[str, Any]) -> Incident:
    chosen = filters.selection(desk).model_dump(
        include={"writer", "since", "until"} if filters.view else {"writer"}
    )
    request = IncidentRequest(remedy="rollback" if filters.view else "revoke", **given, **chosen)
    return remove_everywhere(*desk.caller, request)


def _span(incident: Incident) -> dict[str, int]:
    return {"tenants": len(incident.removals), "memories": incident.memory_count, "people": incident.people}


def _reach(revocation: Revocation) -> dict[str, int]:
    lists = ("memories", "recalls", "actions", "weakened", "restored", "sent_to_review")
    return {name: len(getattr(revocation, name)) for name in lists} | {
        "held": revocation.held,
        "people": revocation.people,
    }
