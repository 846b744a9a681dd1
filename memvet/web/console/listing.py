"""What the queue and the rejections share: showing a page of cases, and exporting them all."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from fastapi import Response

from memvet.formats.spreadsheet import csv_lines
from memvet.schemas.listing import Page, every_item
from memvet.schemas.review import Case, ReviewItem
from memvet.services.reports.audit import ids_shown_in
from memvet.web.console.desk import Desk
from memvet.web.console.text import spelt

C = TypeVar("C", bound=Case)

PAGE = 25
EXPORT_PAGE = 500

_HEADINGS = (
    "id",
    "received_at",
    "reasons",
    "text",
    "value",
    "source_type",
    "source",
    "writer",
    "subject_id",
    "purposes",
)
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel does not read the file as UTF-8.


def purposes_shown(case: Case) -> list[str]:
    """The purposes of everything that showing this case reveals."""
    sides = (case.memory, case.other) if isinstance(case, ReviewItem) else ()
    return [*case.purposes, *(purpose for side in sides if side for purpose in side.purposes)]


def _ids_shown(case: Case) -> list[str]:
    return ids_shown_in(case) if isinstance(case, ReviewItem) else [case.decision.decision_id]


def shown(desk: Desk, page: Page[C]) -> Page[C]:
    """The part of a page that the token covers. Showing it is audited."""
    cases = [case for case in page.items if desk.covers(purposes_shown(case))]
    desk.viewed([record_id for case in cases for record_id in _ids_shown(case)])
    return page.model_copy(update={"items": cases})


def csv_export(desk: Desk, page_at: Callable[[str | None], Page[C]]) -> Response:
    def rows() -> Iterator[Sequence[object]]:
        for case in every_item(lambda cursor: shown(desk, page_at(cursor))):
            decision = case.decision
            yield (
                case.item_id if isinstance(case, ReviewItem) else decision.decision_id,
                decision.received_at.isoformat(timespec="seconds"),
                [reason.code for reason in (case if isinstance(case, ReviewItem) else decision).reasons],
                case.text,
                None if case.value is None else spelt(case.value),
                case.source and case.source.type,
                case.source and case.source.ref,
                decision.writer,
                case.subject_id,
                case.purposes,
            )

    lines = chain([_BYTE_ORDER_MARK], csv_lines(_HEADINGS, rows()))
    return desk.download(f"{desk.section}.csv", "text/csv", lines)
