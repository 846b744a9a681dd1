"""Choosing and paging records."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from memvet.errors import InvalidInput
from memvet.schemas.vocabulary import Label, Model, Moment, Reference

T = TypeVar("T")


LONGEST_PAGE = 500

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MINUTE = re.compile(rf"({_DAY.pattern}[T ]\d\d:\d\d)(Z|[+-][\d:]+)?")


def _spelt_out(given: Any) -> Any:
    """Refuse a number: pydantic would read 2026 as seconds since 1970, and a rollback would undo everything."""
    if isinstance(given, datetime) or (isinstance(given, str) and _DAY.match(given)):
        return given
    raise ValueError("write it as 2026-03-01 or 2026-03-01T14:30:00Z")


def _at_its_end(given: Any) -> Any:
    """Take a day, or a minute, up to its last instant."""
    if not isinstance(given, str):
        return given
    minute = _MINUTE.fullmatch(f"{given}T23:59" if _DAY.fullmatch(given) else given)
    return minute.expand(r"\1:59.999999\2") if minute else given


Start = Annotated[Moment, BeforeValidator(_spelt_out)]
End = Annotated[Moment, BeforeValidator(_at_its_end), BeforeValidator(_spelt_out)]


class Period(Model):
    since: Start | None = Field(
        default=None,
        description="From this date or time on, such as `2026-03-01T14:30:00Z`. Without an offset, it is in UTC.",
    )
    until: End | None = Field(
        default=None,
        description="Up to this time. A bare date, or a time without seconds, means the end of that day or minute.",
    )

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.since and self.until and self.until < self.since:
            raise InvalidInput("The period ends before it begins.", code="period")
        return self


class Selection(Period):
    tenant_id: str
    subject_id: Label | None = None
    source: Reference | None = None
    writer: Label | None = None
    reason: Label | None = Field(default=None, description="A reason code, or its beginning.")
    whole_code: bool = False  # A `reason` that is a code matches no longer one.
    by_creation: bool = False  # Dates are a memory's own, even with a source or a writer.


class Page(Model, Generic[T]):
    items: list[T] = Field(description="This page's items.")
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
