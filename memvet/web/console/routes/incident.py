"""See how far a source or a writer reached, then revoke it or roll it back."""

from typing import Annotated

from fastapi import Response
from pydantic import ValidationError

from memvet.errors import InvalidInput
from memvet.schemas.removal import Revocation
from memvet.schemas.review import Signoff
from memvet.services.removal.receipts import list_removals
from memvet.services.removal.revoke import revoke, roll_back
from memvet.services.reports.overview import suspects
from memvet.web.console.desk import Desk, at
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
        earlier = [one for one in list_removals(desk.deployment, desk.tenant) if not is_erasure(one)][
            :MOST_LISTED
        ]
        found = suspects(desk.deployment, desk.tenant, _RECENT_DAYS)
        return desk.page("incident", filters=filters, radius=None, suspects=found, removals=earlier)
    try:
        radius = _remove(desk, filters, Signoff(actor=desk.name, reason="dry run"), dry_run=True)
    except (InvalidInput, ValidationError) as error:
        notices: list[Notice] = [("failed", desk.explain(error))]
        return desk.page("incident", status=400, notices=notices, filters=filters, radius=None, suspects=None)
    memories, actions = radius.memories[:MOST_LISTED], radius.actions[:MOST_LISTED]
    desk.viewed([*(memory.memory_id for memory in memories), *(action.action_id for action in actions)])
    toll = _toll(radius) | {"replaced": 0 if filters.view else len(radius.replaced)}
    return desk.page(
        "incident", filters=filters, radius=radius, toll=toll, memories=memories, actions=actions
    )


@router.post("/incident")
def carry_out(desk: AtIncident) -> Response:
    """Posted to the address of the preview, so it does what was shown."""
    filters = Filters.of(desk)
    done = _remove(desk, filters, desk.signoff(), dry_run=False)
    chosen = filters.selection(desk)
    period = {"period_since": chosen.since, "period_until": chosen.until or done.at} if filters.view else {}
    return to_receipt(
        desk,
        done,
        source=filters.source,
        writer=filters.writer,
        toll=_toll(done),
        period={name: at.timestamp() for name, at in period.items() if at},
    )


def _remove(desk: Desk, filters: Filters, signoff: Signoff, *, dry_run: bool) -> Revocation:
    chosen = filters.selection(desk)
    if filters.view:
        if chosen.since is None:
            raise InvalidInput(desk.say("fault.since"))
        return roll_back(
            desk.deployment,
            desk.tenant,
            signoff,
            since=chosen.since,
            until=chosen.until,
            writer=chosen.writer,
            source=chosen.source,
            dry_run=dry_run,
        )
    if bool(chosen.source) == bool(chosen.writer):
        raise InvalidInput(desk.say("fault.one_target"))
    name = filters.source or filters.writer
    return revoke(
        desk.deployment, desk.tenant, "source" if chosen.source else "writer", name, signoff, dry_run=dry_run
    )


def _toll(revocation: Revocation) -> dict[str, int]:
    lists = ("memories", "recalls", "actions", "weakened", "restored", "sent_to_review")
    return {name: len(getattr(revocation, name)) for name in lists} | {"held": revocation.held}
