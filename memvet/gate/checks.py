"""The policy's deterministic checks, by which a typed value may be promoted."""

from typing import Any

from memvet.schemas.policy import Check


def passes(check: Check, key: str | None, value: Any) -> bool:
    if key != check.key or value is None:
        return False
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return (
        (
            check.one_of is None
            or any(value == allowed and type(value) is type(allowed) for allowed in check.one_of)
        )
        and (check.pattern is None or (isinstance(value, str) and bool(check.pattern.fullmatch(value))))
        and (check.minimum is None or (is_number and value >= check.minimum))
        and (check.maximum is None or (is_number and value <= check.maximum))
    )
