"""mem0's ids and dates: checked, and turned into the client's arguments."""

import uuid
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from memvet.errors import InvalidInput, NotFound
from memvet.integrations.mem0.store import IDS

Ids = Mapping[str, str]


# mem0 raises ValueError for both.
class Invalid(InvalidInput, ValueError):
    pass


class Missing(NotFound, ValueError):
    pass


def checked_ids(**given: object) -> dict[str, str]:
    """Check mem0's three ids. Like mem0, it takes numbers too."""
    named = {name: value for name, value in given.items() if value is not None}
    ids = {
        name: str(value).strip() for name, value in named.items() if isinstance(value, str | int | uuid.UUID)
    }
    if not ids or len(ids) < len(named) or {"", "*"} & set(ids.values()):
        raise Invalid(
            "Name a user_id, an agent_id or a run_id, each as one id. A read takes them in `filters`."
        )
    return ids


def reader_of(ids: Ids) -> dict[str, Any]:
    return {"subject_id" if name == "user_id" else name: given for name, given in ids.items()}


def owning(ids: Ids) -> dict[str, str]:
    """Keep the one id that says whose a memory is. A change is not charged to the run that added it."""
    return next({name: ids[name]} for name in IDS if name in ids)


def owner_of(ids: Ids) -> dict[str, Any]:
    (name,) = owning(ids)
    return {"scope": name.removesuffix("_id"), **reader_of(ids)}


def day_of(given: date | str | None) -> date | None:
    try:
        day = date.fromisoformat(given) if isinstance(given, str) else given
        return None if day is None else date(day.year, day.month, day.day)
    except (ValueError, AttributeError):
        raise Invalid("Write expiration_date as YYYY-MM-DD.") from None


def end_of(day: date | None) -> datetime | None:
    return datetime.combine(min(day, date(9000, 1, 1)), time.max, UTC) if day else None
