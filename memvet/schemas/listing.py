"""Choosing and paging records."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Generic, TypeVar

from pydantic import Field

from memvet.schemas.vocabulary import Label, Model, Moment, Reference

T = TypeVar("T")


class Selection(Model):
    tenant_id: str
    subject_id: Label | None = None
    source: Reference | None = None
    writer: Label | None = None
    reason: Label | None = Field(default=None, description="A reason code, or its beginning.")
    since: Moment | None = None
    until: Moment | None = None


class Page(Model, Generic[T]):
    items: list[T]
    next_cursor: str | None = Field(description="Null on the last page.")


def every_item(page_at: Callable[[str | None], Page[T]]) -> Iterator[T]:
    """Walk all the pages of a listing, given the function that fetches one by its cursor."""
    page = page_at(None)
    yield from page.items
    while page.next_cursor:
        page = page_at(page.next_cursor)
        yield from page.items


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
