"""What the queue and the rejections share: the length of a page, and exporting them all."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

from fastapi import Response

from memvet.formats.spreadsheet import csv_lines
from memvet.schemas.listing import Page, every_item
from memvet.schemas.review import Case, ReviewItem
from memvet.web.console.desk import Desk
from memvet.web.console.text import spelt

C = TypeVar("C", bound=Case)

PAGE = 25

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


def csv_export(desk: Desk, page_at: Callable[[str | None], Page[C]]) -> Response:
    def rows() -> Iterator[Sequence[object]]:
        for case in every_item(page_at):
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
                *([case.opened_at.isoformat(timespec="seconds")] if isinstance(case, ReviewItem) else []),
            )

    headings = (*_HEADINGS, "opened_at") if desk.section == "queue" else _HEADINGS
    lines = chain([_BYTE_ORDER_MARK], csv_lines(headings, rows()))
    return desk.download(f"{desk.section}.csv", "text/csv", lines)
