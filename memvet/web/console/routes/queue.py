"""The review queue, and settling its items one at a time or in bulk."""

from collections import Counter
from typing import Annotated

from fastapi import Response

from memvet.errors import InvalidInput, MemvetError, NotFound, Refused
from memvet.schemas.review import ReviewItem, Signoff
from memvet.services.review import settle
from memvet.services.review.promote import promote
from memvet.services.review.queue import get_item, list_queue
from memvet.web.console import listing
from memvet.web.console.desk import Desk, at
from memvet.web.console.filters import Filters, reason_choices
from memvet.web.console.visit import Notice, pages

router = pages()
AtQueue = Annotated[Desk, at("queue")]

# What became of an item: the name of a message, and the cause if it is not what was asked.
Result = tuple[str, str]


@router.get("/queue")
def show(desk: AtQueue) -> Response:
    filters = Filters.of(desk)
    page = list_queue(desk.deployment, filters.selection(desk), desk.query.get("cursor"), listing.PAGE)
    return desk.page("queue", page=listing.shown(desk, page), filters=filters, reasons=reason_choices(desk))


@router.get("/queue.csv")
def export(desk: AtQueue) -> Response:
    selection = Filters.of(desk).selection(desk)
    return listing.csv_export(
        desk, lambda cursor: list_queue(desk.deployment, selection, cursor, listing.EXPORT_PAGE)
    )


@router.post("/queue")
def decide(desk: AtQueue) -> Response:
    """Each item is settled by itself, so one that fails holds up no other."""
    verdict, item_ids = desk.field("verdict"), dict.fromkeys(map(str, desk.form.getlist("item")))
    if verdict not in ("release", "reject", "promote") or not item_ids:
        raise InvalidInput(desk.say("fault.selection"))
    signoff = desk.signoff()
    results: Counter[Result] = Counter()
    for item_id in item_ids:
        try:
            results[_settle(desk, _waiting_item(desk, item_id), verdict, signoff)] += 1
        except MemvetError as error:
            results["failed", desk.explain(error)] += 1
    notices: list[Notice] = [
        (
            "done" if name.startswith("done.") else "warning",
            desk.say(f"queue.{name}", count=count, detail=cause),
        )
        for (name, cause), count in results.items()
    ]
    return desk.redirect(desk.back(), *notices)


def _waiting_item(desk: Desk, item_id: str) -> ReviewItem:
    try:
        item = get_item(desk.deployment, desk.tenant, item_id)
    except NotFound:
        raise Refused(desk.say("refusal.settled")) from None
    desk.require_purposes(listing.purposes_shown(item))
    return item


def _settle(desk: Desk, item: ReviewItem, verdict: str, signoff: Signoff) -> Result:
    deployment, tenant = desk.deployment, desk.tenant
    if verdict == "reject":
        settle.reject(deployment, tenant, item.item_id, signoff)
        return "done.reject", ""
    if verdict == "promote" and (item.kind == "conflict" or item.op not in ("add", "update")):
        raise Refused(desk.say("fault.not_promotable"))
    keep = desk.field(f"keep:{item.item_id}") or None
    decision = settle.release(
        deployment,
        tenant,
        item.item_id,
        signoff,
        keep=keep,
        may_share_globally=desk.identity.has_every_tenant,
    )
    if decision.outcome == "rejected":
        return "overruled", ""
    if verdict == "promote" and decision.memory_id and decision.tier != "verified":
        try:
            desk.require_promotable(decision.memory_id)
            promote(deployment, tenant, decision.memory_id, signoff)
        except MemvetError as error:
            return "unpromoted", desk.explain(error)
    return f"done.{verdict}", ""
