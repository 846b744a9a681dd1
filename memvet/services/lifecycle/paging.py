"""Cut a page from the rows that a caller may see."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from memvet.ledger.queries.listings import cursor_after
from memvet.records import ApprovalRecord, MemoryRecord, ReviewRecord, Submission
from memvet.schemas.listing import LONGEST_PAGE, Page

R = TypeVar("R", ApprovalRecord, MemoryRecord, ReviewRecord, Submission)
V = TypeVar("V")


def cut_page(
    fetch: Callable[[str | None, int], list[R]],
    dated_by: str,
    view: Callable[[list[R]], Mapping[str, V]],
    cursor: str | None,
    limit: int,
) -> Page[V]:
    """Fill a page with the rows that `view` keeps, by id, so that neither its length nor its cursor tells of others."""
    found: list[tuple[str, V]] = []
    size = limit + 1
    while len(found) <= limit:
        rows = fetch(cursor, size)
        views = view(rows)
        for row in rows:
            cursor = cursor_after(getattr(row, dated_by), row.id)
            if row.id in views:
                found.append((cursor, views[row.id]))
        if len(rows) < size:
            break
        size = LONGEST_PAGE
    after = found[limit - 1][0] if len(found) > limit else None
    return Page(items=[item for _, item in found[:limit]], next_cursor=after)
