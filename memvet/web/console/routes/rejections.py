"""What was rejected, and marking a rejection as wrong."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Response

from memvet.schemas.listing import Page
from memvet.schemas.review import Case
from memvet.services.review.queue import get_case, list_cases, mark_mistaken, training_examples
from memvet.services.runtime.viewing import log_viewing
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
    page = listing.shown(desk, _pages(desk, filters, listing.PAGE)(desk.query.get("cursor")))
    return desk.page("rejections", page=page, filters=filters, reasons=reason_choices(desk))


@router.get("/rejections.csv")
def export(desk: AtRejections) -> Response:
    return listing.csv_export(desk, _pages(desk, Filters.of(desk), listing.EXPORT_PAGE))


@router.post("/rejections/{decision_id}")
def mark(desk: AtRejections, decision_id: str) -> Response:
    desk.require_purposes(get_case(desk.deployment, desk.tenant, decision_id).purposes)
    wrong = bool(desk.field("wrong"))
    mark_mistaken(desk.deployment, desk.tenant, decision_id, desk.signoff(), mistaken=wrong)
    return desk.redirect(
        desk.back(), ("done", desk.say("rejections.marked" if wrong else "rejections.unmarked"))
    )


@router.get("/training.jsonl")
def export_training(desk: Annotated[Desk, at("training")]) -> Response:
    log_viewing(desk.deployment, desk.tenant, desk.name, desk.section, [])
    lines = (f"{spelt(example)}\n" for example in training_examples(desk.deployment, desk.tenant))
    return desk.download("training.jsonl", "application/x-ndjson", lines)


def _pages(desk: Desk, filters: Filters, size: int) -> Callable[[str | None], Page[Case]]:
    selection = filters.selection(desk)
    return lambda cursor: list_cases(
        desk.deployment, selection, "rejected", cursor, size, mistaken=bool(filters.view)
    )
