"""Candidates from what mem0's `get_all` returns."""

import json
import re
from collections.abc import Iterator
from datetime import date
from typing import Any, BinaryIO

from memvet.errors import InvalidInput
from memvet.formats.dates import iso_date
from memvet.formats.exports import Destination, Exported, text_of, unreadable
from memvet.formats.records import Unreadable

_SPACE = re.compile(r"\s*")
_HOW = "Write what `get_all` returns with `json.dump`, in UTF-8."


def read_mem0(stream: BinaryIO, destination: Destination) -> Iterator[Exported]:
    """`{"results": [...]}` or a bare list. Several may follow one another, as `get_all` takes one user.

    A file that is not JSON raises `InvalidInput` before the first record.
    """
    items = [item for document in _documents(text_of(stream)) for item in _items(document)]
    for number, item in enumerate(items, 1):
        position = f"item {number}"
        given = item.get("id") if isinstance(item, dict) else None
        name = str(given) if isinstance(given, str | int) else ""
        try:
            record = destination.record(position, f"mem0:{name or 'export'}", **_fields(item))
        except Unreadable as problem:
            record = unreadable(position, item, problem)
        yield Exported(record, name)


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            document, end = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            fault = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise InvalidInput(f"The export is not JSON: {fault}. {_HOW}") from None
        except (ValueError, RecursionError):
            raise InvalidInput(f"The export is nested too deeply, or holds a huge number. {_HOW}") from None
        yield document


def _items(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if isinstance(document, dict) and "memory" in document:
        return [document]
    if not (isinstance(document, dict) and isinstance(document.get("results"), list)):
        raise InvalidInput(f"The export is neither a list nor an object with a list of `results`. {_HOW}")
    if document.get("relations"):
        raise InvalidInput(
            "The export holds a graph's `relations`, which memvet cannot read. Give it `results` alone."
        )
    return list(document["results"])


def _fields(item: Any) -> dict[str, Any]:
    """Its role and metadata are the record's own word about itself. They decide nothing."""
    if not isinstance(item, dict):
        raise Unreadable("invalid.type", "The record is not an object. mem0 gives each memory as one.")
    if not isinstance(item.get("memory"), str) or not item["memory"].strip():
        raise Unreadable("invalid.missing_field", "The record has no text under `memory`.")
    return {
        "text": item["memory"],
        "value": item.get("metadata") or None,
        "subject_id": _id(item, "user_id"),
        "agent_id": _id(item, "agent_id"),
        "run_id": _id(item, "run_id"),
        "observed_at": _moment(item.get("updated_at") or item.get("created_at")),
        "expires_at": _last_moment(item.get("expiration_date")),
    }


def _id(item: dict[str, Any], name: str) -> str | None:
    given = item.get(name)
    if given is None or given == "":
        return None
    if type(given) not in (str, int):
        raise Unreadable("invalid.field", f"{name}: it should be a string.")
    return str(given)


def _moment(given: Any) -> Any:
    return (iso_date(given.strip()) if given and isinstance(given, str) else given) or None


def _last_moment(given: Any) -> Any:
    """mem0 keeps a memory through the day that it names."""
    try:
        return f"{date.fromisoformat(given)}T23:59:59"
    except (TypeError, ValueError):
        return _moment(given)
