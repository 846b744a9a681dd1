"""The assurance figures of a period."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from fastapi import Response

from memvet.schemas.report import Report
from memvet.schemas.vocabulary import moment
from memvet.services.reports.assurance import build_report
from memvet.web.console.desk import Desk, at
from memvet.web.console.filters import Filters
from memvet.web.console.visit import pages

router = pages()
AtReport = Annotated[Desk, at("report")]

_USUAL_DAYS = 30
GROUPS = {
    "writes": ("writes_with_provenance", "acceptance_rate", "conflict_rate", "correction_rate"),
    "recalls": (
        "cross_tenant_violations",
        "recalled_with_limits",
        "recalled_and_used",
        "actions_reconstructable",
        "stale_use_rate",
    ),
    "holds": (
        "admitted_while_paused",
        "recalled_while_frozen",
        "time_paused",
        "removals_held",
        "rollbacks_undone",
    ),
    "times": ("time_to_detect_stale", "time_to_complete_deletion", "time_to_contain_poisoning"),
    "approvals": ("approval_rate", "time_to_approve"),
}


@router.get("/report")
def show(desk: AtReport) -> Response:
    report = _report(desk)
    figures = {figure.name: figure for figure in report.figures}
    groups = {group: [figures[name] for name in names] for group, names in GROUPS.items()}
    return desk.page("report", report=report, groups=groups, seconds=lambda count: timedelta(seconds=count))


@router.get("/report.json")
def export(desk: AtReport) -> Response:
    return desk.download("report.json", "application/json", [_report(desk).model_dump_json(indent=2)])


def _report(desk: Desk) -> Report:
    filters = Filters.of(desk)
    if "since" not in desk.query:  # An empty one asks for all that is on record.
        first = moment(desk.deployment.now()).date() - timedelta(days=_USUAL_DAYS - 1)
        filters = replace(filters, since=first.isoformat())
    return build_report(*desk.caller, desk.tenant, filters.selection(desk))
