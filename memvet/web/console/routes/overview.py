"""The first page: one tenant at a glance."""

from typing import Annotated

from fastapi import Response

from memvet.schemas.vocabulary import OUTCOMES
from memvet.services.reports.audit import list_faults
from memvet.services.reports.overview import overview
from memvet.web.console import pictures
from memvet.web.console.desk import Desk, at
from memvet.web.console.visit import pages

router = pages()

_DAYS = {"30": 30, "90": 90}
_USUAL_DAYS = 14


@router.get("/")
def show(desk: Annotated[Desk, at("overview")]) -> Response:
    figures = overview(*desk.caller, desk.tenant, _DAYS.get(desk.query.get("view", ""), _USUAL_DAYS))
    totals = {outcome: sum(day[outcome] for day in figures.days.values()) for outcome in OUTCOMES}
    faults = list_faults(*desk.caller, desk.tenant)
    return desk.page(
        "overview", faults=faults, overview=figures, totals=totals, chart=pictures.chart(figures.days)
    )
