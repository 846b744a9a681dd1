"""A search's `filter`, with the meaning that LangGraph's stores give it."""

import operator
from collections.abc import Callable
from typing import Any

from memvet.errors import InvalidInput

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

Test = Callable[[Any], bool]


def compiled(wanted: Any) -> Test:
    """Make the test of a value. A wrong operator is refused now, even if no item would reach it."""
    if isinstance(wanted, list | tuple):
        elements = [compiled(element) for element in wanted]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(elements)
            and all(test(element) for test, element in zip(elements, value, strict=True))
        )
    if not isinstance(wanted, dict):
        return lambda value: bool(value == wanted)
    if any(str(name).startswith("$") for name in wanted):
        comparisons = [_comparison(name, bound) for name, bound in wanted.items()]
        return lambda value: all(test(value) for test in comparisons)
    return of_fields(wanted)


def of_fields(wanted: dict[str, Any]) -> Test:
    fields = {name: compiled(part) for name, part in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(name)) for name, test in fields.items())
    )


def _comparison(name: str, bound: Any) -> Test:
    if name in _EQUALITIES:
        return lambda value: bool(_EQUALITIES[name](value, bound))
    if name not in _ORDERINGS:
        raise InvalidInput(f"filter: the operators are {', '.join(_EQUALITIES | _ORDERINGS)}.")
    if (limit := _number(bound)) is None:
        raise InvalidInput(f"filter: {name} compares with a number.")
    return lambda value: (number := _number(value)) is not None and _ORDERINGS[name](number, limit)


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return None
