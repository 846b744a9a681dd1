"""A JSON value as `outer key: value` lines for the detectors, so that a key gives context to what it holds."""

import json
import re
from collections.abc import Iterator
from typing import Any

_CONTEXT_CHARACTERS = 48
_LONG_ID = re.compile(r"[0-9A-Fa-f-]{32,}")
# Forms and environments spell a key as data: {"name": "DB_PASSWORD", "value": "…"}.
_NAMING_KEYS = frozenset({"name", "key", "field", "label", "type", "kind"})
_HOLDING_KEYS = frozenset({"value", "val", "number", "answer"})


def value_lines(value: Any, key: str | None) -> str:
    return "\n".join(_lines(value, key or "", ""))


def _lines(value: Any, name: str, outer: str) -> Iterator[str]:
    label = f"{outer} {name}".strip()
    items = value if isinstance(value, list) else [value]
    scalars = [
        one if isinstance(one, str) else json.dumps(one) for one in items if not isinstance(one, dict | list)
    ]
    if scalars or label:
        yield f"{label}: {', '.join(scalars)}" if label and scalars else label or ", ".join(scalars)
    # Cut, or one long key over many items would multiply the text. Half an id would look like a number.
    context = _LONG_ID.sub("", label)[-_CONTEXT_CHARACTERS:]
    for item in items:
        if isinstance(item, dict):
            given = _given_name(item)
            for inner_name, inner in item.items():
                yield from _lines(inner, inner_name, context)
                if given and inner_name.lower() in _HOLDING_KEYS and isinstance(inner, str | int):
                    yield f"{given} {inner_name}: {inner}"
        elif isinstance(item, list):
            yield from _lines(item, context, "")


def _given_name(fields: dict[str, Any]) -> str:
    names = (one for key, one in fields.items() if key.lower() in _NAMING_KEYS and isinstance(one, str))
    return " ".join(name for name in names if len(name) <= _CONTEXT_CHARACTERS)[:_CONTEXT_CHARACTERS]
