"""A JSON value as `outer key: value` lines for the detectors, so that a key gives context to what it holds."""

import json
import re
from collections.abc import Iterator
from typing import Any

from memvet.schemas.finding import Finding

_CONTEXT_CHARACTERS = 48
_LONG_ID = re.compile(r"[0-9A-Fa-f-]{32,}")
# Forms and environments spell a key as data: {"name": "DB_PASSWORD", "value": "…"}.
_NAMING_KEYS = frozenset({"name", "key", "field", "label", "type", "kind"})
_HOLDING_KEYS = frozenset({"value", "val", "number", "answer"})
_TERSE_FIELD = re.compile(r"[^\W_]{1,16}(?:[ _-][^\W_]{1,16}){0,2}: (?=.{0,20}$)\S*(?: \S+)?")


def value_lines(value: Any, key: str | None) -> str:
    return "\n".join(_lines(value, key or "", ""))


def is_mistaken_field(finding: Finding, lines: str) -> bool:
    """`display theme: dark` has the shape of an order, but too few words to be one."""
    is_guessed_order = (finding.kind, finding.detector) == ("directive", "classifier")
    return is_guessed_order and all(
        map(_TERSE_FIELD.fullmatch, lines[finding.start : finding.end].split("\n"))
    )


def _lines(value: Any, name: str, outer: str) -> Iterator[str]:
    label = f"{outer} {name}".strip()
    items = value if isinstance(value, list) else [value]
    scalars = [
        one if isinstance(one, str) else json.dumps(one) for one in items if not isinstance(one, dict | list)
    ]
    # Cut, or one long key over many items would multiply the text. Half an id would look like a number.
    context = _LONG_ID.sub("", label)[-_CONTEXT_CHARACTERS:]
    if scalars:
        yield f"{label}: {', '.join(scalars)}" if label else ", ".join(scalars)
    elif label and (label != context or not any(items)):  # Otherwise it opens the lines inside it.
        yield label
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
