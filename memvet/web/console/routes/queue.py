"""The review queue, and settling its items one at a time or in bulk."""

from collections import Counter
from collections.abc import Callable, Container
from functools import partial
from itertools import dropwhile
from typing import Annotated

from fastapi import Response

from memvet.errors import InvalidInput, MemvetError, NotFound, Refused
from memvet.schemas.listing import Page
from memvet.schemas.review import PromotionRequest, Reasoned, ReleaseRequest, ReviewItem
from memvet.services.review import settle
from memvet.services.review.groups import list_members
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
    page = _pages(desk, filters)(desk.query.get("cursor"), listing.PAGE)
    return desk.page("queue", page=page, filters=filters, reasons=reason_choices(desk))


@router.get("/queue.csv")
def export(desk: AtQueue) -> Response:
    return listing.csv_export(desk, _pages(desk, Filters.of(desk)))


def _pages(desk: Desk, filters: Filters) -> Callable[..., Page[ReviewItem]]:
    if group_id := desk.query.get("group"):
        return partial(list_members, *desk.caller, desk.tenant, group_id)
    return partial(list_queue, *desk.caller, filters.selection(desk))


@router.post("/queue")
def decide(desk: Annotated[Desk, at("settle")]) -> Response:
    """Settle each item by itself, so that one that fails holds up no other."""
    verdict, item_ids = desk.field("verdict"), dict.fromkeys(map(str, desk.form.getlist("item")))
    if verdict not in ("release", "reject", "promote") or not item_ids:
        raise InvalidInput(desk.say("fault.selection"))
    reason = desk.reason()
    results: Counter[Result] = Counter()
    for item_id in item_ids:
        try:
            results[_settle(desk, item_id, verdict, reason)] += 1
        except NotFound:
            results["failed", desk.say("refusal.settled")] += 1
        except MemvetError as error:
            results["failed", desk.explain(error)] += 1
    notices: list[Notice] = [
        (
            "done" if name.startswith("done.") else "warning",
            desk.say(f"queue.{name}", count=count, detail=cause),
        )
        for (name, cause), count in results.items()
    ]
    return desk.redirect(desk.back(), *notices, place=_next_item(desk, item_ids))


def _next_item(desk: Desk, decided: Container[str]) -> str | None:
    """Give the item that follows the first one decided, or else the last of the page."""
    listed = list(map(str, desk.form.getlist("listed")))
    onward = dropwhile(lambda item_id: item_id not in decided, listed)
    return next((item_id for item_id in (*onward, *reversed(listed)) if item_id not in decided), None)


def _is_promotable(desk: Desk, item_id: str) -> bool:
    try:
        item = get_item(*desk.caller, desk.tenant, item_id)
    except NotFound:
        return True  # Releasing it says what became of it.
    return item.kind != "conflict" and item.op in ("add", "update")


def _settle(desk: Desk, item_id: str, verdict: str, reason: str) -> Result:
    keep = desk.field(f"keep:{item_id}") or None
    if verdict == "reject":
        settle.reject(*desk.caller, desk.tenant, item_id, Reasoned(reason=reason), keep=keep)
        return "done.reject", ""
    if verdict == "promote" and not _is_promotable(desk, item_id):
        raise Refused(desk.say("fault.not_promotable"))
    request = ReleaseRequest(reason=reason, keep=keep)
    decision = settle.release(*desk.caller, desk.tenant, item_id, request)
    if decision.outcome == "rejected":
        return "overruled", ""
    if verdict == "promote" and decision.memory_id and decision.tier != "verified":
        try:
            promote(*desk.caller, desk.tenant, decision.memory_id, PromotionRequest(reason=reason))
        except MemvetError as error:
            return "unpromoted", desk.explain(error)
    return f"done.{verdict}", ""
