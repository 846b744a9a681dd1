"""Dates as people spell them, into ISO 8601. A spelling with two readings is refused."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import product

from memvet.formats.records import Unreadable

_FIX = "Write it like 2026-03-31 or 2026-03-31T14:30:00Z."
_LONGEST_SPELLING = 64

_CLOCK = re.compile(r"(?:T|\s+at\s+|\s+)(?=\d{1,2}:\d\d)")
_DAY_NOISE = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|[\s,./-]", re.I)
_UTC_NAME = re.compile(r"(?:UTC|GMT)(?=[+-])|(UTC|GMT)$")
_DAY_FORMATS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
_CLOCK_FORMATS = [
    clock + zone
    for clock, zone in product(["%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M%p", "%I:%M:%S%p"], ["", "%z"])
]


def iso_date(spelling: str) -> str:
    """Write a date and time in ISO 8601, with an offset only if one was given. A date alone is its midnight."""
    with suppress(ValueError):
        return datetime.fromisoformat(spelling).isoformat()

    days: set[datetime] = set()
    clocks: set[datetime] = set()
    if len(spelling) <= _LONGEST_SPELLING:
        day, clock, *_ = *_CLOCK.split(spelling, maxsplit=1), "0:00"
        days = _readings(" ".join(_DAY_NOISE.sub(" ", day).split()), _DAY_FORMATS)
        clock = _UTC_NAME.sub(lambda name: "Z" if name[1] else "", "".join(clock.upper().split()))
        clocks = _readings(clock, _CLOCK_FORMATS)
    if not days or not clocks:
        raise Unreadable(
            "invalid.date", f"This is not a date with a full year and a clear time zone, if any. {_FIX}"
        )
    if len(days) > 1:
        raise Unreadable("invalid.date", f"The day and the month could be either way round. {_FIX}")
    return datetime.combine(days.pop(), clocks.pop().timetz()).isoformat()


def _readings(text: str, formats: list[str]) -> set[datetime]:
    readings = set()
    for pattern in formats:
        with suppress(ValueError):
            readings.add(datetime.strptime(text, pattern))  # noqa: DTZ007
    return readings
