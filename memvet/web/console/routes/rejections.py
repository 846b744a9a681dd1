"""What was rejected, and marking a rejection as wrong."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Response

from memvet.schemas.listing import Page
from memvet.schemas.review import Case, MarkRequest
from memvet.services.review.examples import training_examples
from memvet.services.review.queue import list_rejections, mark_mistaken
from memvet.web.console import listing
from memvet.web.console.desk import Desk, at
from memvet.web.console.filters import Filters, reason_choices
from memvet.web.console.text import spelt
from memvet.web.console.visit import pages

router = pages()
AtRejections = Annotated[Desk, at("rejections")]


@router.get("/rejections")
def show(desk: AtRejections) -> Response:
    filters = Filters.of(desk)
    page = _pages(desk, filters)(desk.query.get("cursor"), listing.PAGE)
    return desk.page("rejections", page=page, filters=filters, reasons=reason_choices(desk))


@router.get("/rejections.csv")
def export(desk: AtRejections) -> Response:
    return listing.csv_export(desk, _pages(desk, Filters.of(desk)))


@router.post("/rejections/{decision_id}")
def mark(desk: Annotated[Desk, at("settle")], decision_id: str) -> Response:
    wrong = bool(desk.field("wrong"))
    mark_mistaken(*desk.caller, desk.tenant, decision_id, MarkRequest(reason=desk.reason(), mistaken=wrong))
    return desk.redirect(
        desk.back(), ("done", desk.say("rejections.marked" if wrong else "rejections.unmarked"))
    )


@router.get("/training.jsonl")
def export_training(desk: Annotated[Desk, at("training")]) -> Response:
    lines = (f"{spelt(example)}\n" for example in training_examples(*desk.caller, desk.tenant))
    return desk.download("training.jsonl", "application/x-ndjson", lines)


def _pages(desk: Desk, filters: Filters) -> Callable[..., Page[Case]]:
    return partial(list_rejections, *desk.caller, filters.selection(desk), mistaken=bool(filters.view))
