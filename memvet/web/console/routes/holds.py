"""Place and lift legal holds, freezes and pauses; see what is kept; undo a rollback."""

from typing import Annotated

from fastapi import Response
from pydantic import TypeAdapter

from memvet.errors import InvalidInput
from memvet.schemas.holds import TARGETS, HoldRequest
from memvet.schemas.removal import RemovalRequest
from memvet.schemas.review import Reasoned
from memvet.services.removal.holds import lift_hold, list_holds, list_kept, place_hold
from memvet.services.removal.receipts import get_removal
from memvet.services.removal.undo import undo_rollback
from memvet.services.reports.memories import get_memories
from memvet.web.console.desk import DRY_RUN, Desk, at
from memvet.web.console.routes.receipts import MOST_LISTED
from memvet.web.console.visit import pages

router = pages()
Holding = Annotated[Desk, at("hold")]


@router.get("/holds")
def show(desk: Annotated[Desk, at("holds")]) -> Response:
    holds = list_holds(*desk.caller, desk.tenant, everything=True)
    standing = [hold for hold in holds if not hold.lifted_at]
    kinds = {
        kind: targets
        for kind, targets in TARGETS.items()
        if desk.may("incident" if kind == "pause" else "hold")
    }
    lifted = [hold for hold in holds if hold.lifted_at][:MOST_LISTED]
    return desk.page("holds", holds=[*standing, *lifted], kinds=kinds)


@router.post("/holds")
def place(desk: Holding) -> Response:
    target = desk.field("target")
    request = HoldRequest.model_validate(
        {
            "kind": desk.field("kind"),
            "target": target,
            "name": desk.field("name") or (desk.tenant if target == "tenant" else ""),
            "hide": bool(desk.field("hide")),
            "every_tenant": target == "writer" and bool(desk.field("every_tenant")),
            "reason": desk.reason(),
        }
    )
    hold = place_hold(*desk.caller, desk.tenant, request)
    if not hold.covered:
        return desk.redirect(desk.url("/holds"), ("warning", desk.say("holds.names_nothing")))
    return desk.redirect(desk.url("/holds"), ("done", desk.say("holds.placed")))


@router.post("/holds/{hold_id}/lift")
def lift(desk: Holding, hold_id: str) -> Response:
    if not desk.field("sure"):
        raise InvalidInput(desk.say("holds.unsure"))
    shown = None if desk.field("may_grow") else TypeAdapter(int).validate_python(desk.field("kept") or 0)
    done = lift_hold(*desk.caller, desk.tenant, hold_id, Reasoned(reason=desk.reason()), most_kept=shown)
    counts = done.model_dump(include={"dropped", "admitted", "quarantined", "rejected"})
    told = desk.say("holds.released" if done.kind == "legal" else "holds.resumed", **counts)
    return desk.redirect(desk.url("/holds"), ("done", told))


@router.get("/kept/{keeper_id}")
def show_kept(desk: Holding, keeper_id: str) -> Response:
    page = list_kept(*desk.caller, desk.tenant, keeper_id, desk.query.get("cursor"), MOST_LISTED)
    return desk.page("kept", page=page, section="holds")


@router.get("/removals/{removal_id}/undo")
def preview_undo(desk: Annotated[Desk, at("incident")], removal_id: str) -> Response:
    foreseen = undo_rollback(*desk.caller, desk.tenant, removal_id, RemovalRequest(**DRY_RUN))
    removal = get_removal(*desk.caller, desk.tenant, removal_id)
    changed = get_memories(*desk.caller, desk.tenant, foreseen.changed[:MOST_LISTED])
    back = foreseen.memories[:MOST_LISTED]
    return desk.page("undo", foreseen=foreseen, removal=removal, back=back, changed=changed)


@router.post("/removals/{removal_id}/undo")
def undo(desk: Annotated[Desk, at("incident")], removal_id: str) -> Response:
    done = undo_rollback(*desk.caller, desk.tenant, removal_id, RemovalRequest(**desk.confirmed()))
    told = desk.say("holds.undone", back=len(done.memory_ids), lost=done.lost)
    return desk.redirect(desk.url(f"/removals/{removal_id}"), ("done", told))
