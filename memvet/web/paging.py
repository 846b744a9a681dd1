"""Pages of a list that a service gives whole."""

from collections.abc import Mapping
from typing import TypeVar

from memvet.errors import InvalidInput
from memvet.schemas.listing import Page
from memvet.web.models import Paging

T = TypeVar("T")


def page_of(items: Mapping[str, T], paging: Paging) -> Page[T]:
    """Cut a page. Its cursor is the last item's key, so an item that is added meanwhile shifts nothing."""
    keys = list(items)
    if paging.cursor and paging.cursor not in items:
        raise InvalidInput("The cursor is not one that a page returned.")
    start = keys.index(paging.cursor) + 1 if paging.cursor else 0
    end = start + paging.limit
    return Page(
        items=[items[key] for key in keys[start:end]], next_cursor=keys[end - 1] if end < len(keys) else None
    )
