"""List the tenants, and offboard one after a dry run."""

from typing import Annotated

from fastapi import Response

from memvet.errors import InvalidInput
from memvet.schemas.removal import RemovalRequest
from memvet.services.removal.tenants import offboard_tenant, summarise_tenants
from memvet.web.console.desk import DRY_RUN, Desk, at
from memvet.web.console.visit import attachment, pages

router = pages()
Offboarding = Annotated[Desk, at("offboard")]


@router.get("/tenants")
def show(desk: Annotated[Desk, at("tenants")]) -> Response:
    return desk.page("tenants", summaries=summarise_tenants(*desk.caller))


@router.get("/tenants/offboard")
def preview(desk: Offboarding) -> Response:
    foreseen = offboard_tenant(*desk.caller, desk.tenant, RemovalRequest(**DRY_RUN))
    return desk.page("offboard", foreseen=foreseen, section="tenants")


@router.post("/tenants/offboard")
def offboard(desk: Offboarding) -> Response:
    if desk.field("name") != desk.tenant:
        raise InvalidInput(desk.say("tenants.mistyped"))
    done = offboard_tenant(*desk.caller, desk.tenant, RemovalRequest(**desk.confirmed()))
    if not desk.principal.has_every_tenant and done.signed:  # Their token no longer reaches its receipt.
        return Response(
            f"{done.signed}\n", media_type="application/jose", headers=attachment("memvet-receipt.jws")
        )
    return desk.redirect(desk.url(f"/removals/{done.removal_id}"))
