"""Candidates from what mem0's `get_all` returns, in Python's spelling or TypeScript's."""

import json
import re
from collections.abc import Iterator
from datetime import date
from typing import Any, BinaryIO

from memvet.errors import InvalidInput
from memvet.formats.dates import iso_date
from memvet.formats.exports import (
    Destination,
    Export,
    Exported,
    SourceRef,
    export_items,
    snake_cased,
    take_id,
    unreadable,
)
from memvet.formats.records import Piece, Unreadable, parse_json
from memvet.schemas.raw import RawRecord

_LISTS = ("results", "data")
_DEFAULT_TOP_K = 20
_MD5 = re.compile("[0-9a-f]{32}")
_HOW = "Write what `get_all` returns with `json.dump`, in UTF-8."


def read_mem0(stream: BinaryIO, destination: Destination) -> Export:
    """Read `{"results": [...]}` or a bare list. Several may follow one another, as `get_all` takes one user.

    `stream` is read twice. A file that is not JSON raises `InvalidInput` here, before any record.
    """
    ref, pages, known = SourceRef("mem0"), _Pages(), False
    wrappers = []
    for piece in export_items(stream, _LISTS):
        item = _loaded(piece)
        if (wrapper := _wrapper(item)) is None:
            ref.add(item)
            pages.count_record()
        elif wrapper.get("relations"):
            raise InvalidInput(
                "The export holds a graph's `relations`, which memvet cannot read. Give it `results` alone."
            )
        else:
            pages.end_page(wrapper)
            wrappers.append(item)
        known = known or wrapper is not None or _has_text(item)
    if pages.records and not known:
        raise InvalidInput(f"The export has no `memory`, in a list or under `results` or `data`. {_HOW}")
    return Export(_records(stream, destination, str(ref)), str(ref), wrappers, pages.warnings())


class _Pages:
    """Follows the pages of a file, to tell whether some are missing."""

    def __init__(self) -> None:
        self.records = 0
        self._listed = 0  # Of the listing in hand, which may take several pages.
        self._total: int | None = None
        self._expects_more = self._is_partial = False

    def count_record(self) -> None:
        self.records += 1
        self._listed += 1

    def end_page(self, wrapper: dict[str, Any]) -> None:
        total = next((wrapper[name] for name in ("total", "count") if type(wrapper.get(name)) is int), None)
        has_next = any(wrapper.get(name) for name in ("next", "has_more", "hasMore"))
        self._is_partial |= self._expects_more and not has_next and total != self._total
        self._total, self._expects_more = total, has_next or self._listed < (total or 0)
        if not self._expects_more:
            self._listed = 0

    def warnings(self) -> tuple[str, ...]:
        if self._is_partial or self._expects_more:
            return (
                "The file is one page of many, or lacks some pages. Export the others, and vet them too.",
            )
        if self._total is None and self.records == _DEFAULT_TOP_K:
            return (
                f"The file has {_DEFAULT_TOP_K} records, where `get_all` stops unless you raise `top_k`.",
            )
        return ()


def _loaded(piece: Piece) -> Any:
    try:
        return json.loads(piece.text)
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at line {piece.line + error.lineno - 1}"
        raise InvalidInput(f"The export is not JSON: {fault}. {_HOW}") from None
    except (ValueError, RecursionError):
        raise InvalidInput(f"The export is nested too deeply, or holds a huge number. {_HOW}") from None


def _wrapper(item: Any) -> dict[str, Any] | None:
    """The fields of an object whose list of records the splitter has taken out, or None for a record."""
    if not isinstance(item, dict) or _has_text(item):
        return None
    fields = item | item["data"] if isinstance(item.get("data"), dict) else item
    return fields if any(fields.get(name) == [] for name in _LISTS) else None


def _has_text(item: Any) -> bool:
    return isinstance(item, dict) and (
        "memory" in item or isinstance(item.get("data"), str) or _has_text(item.get("data"))
    )


def _records(stream: BinaryIO, destination: Destination, file_ref: str) -> Iterator[Exported]:
    items = ((piece.text, _loaded(piece)) for piece in export_items(stream, _LISTS))
    for number, (text, item) in enumerate((pair for pair in items if _wrapper(pair[1]) is None), 1):
        position = f"item {number}"
        given = item.get("id") if isinstance(item, dict) else None
        name = str(given) if isinstance(given, str | int) else ""
        try:
            record = _record(parse_json(text), position, f"mem0:{name}" if name else file_ref, destination)
        except Unreadable as problem:
            record = unreadable(position, item, problem)
        yield Exported(record, name)


def _record(item: Any, position: str, ref: str, destination: Destination) -> RawRecord:
    """Convert one of mem0's memories. Its role and metadata are its own word, and decide nothing."""
    if not isinstance(item, dict):
        raise Unreadable("invalid.type", "The record is not an object. mem0 gives each memory as one.")
    rest = snake_cased(item)
    if "memory" not in rest and isinstance(rest.get("data"), dict):
        inner = snake_cased(rest.pop("data"))
        rest = inner | rest | {"data": {name: inner[name] for name in inner.keys() & rest.keys()}}
    text = rest.pop("memory" if "memory" in rest else "data", None)  # mem0's vector store calls it `data`.
    if not isinstance(text, str) or not text.strip():
        raise Unreadable("invalid.missing_field", "The record has no text under `memory`.")
    if isinstance(rest.get("id"), str | int) and ref == f"mem0:{rest['id']}":
        del rest["id"]
    if _MD5.fullmatch(str(rest.get("hash"))):  # mem0's own, of the text.
        del rest["hash"]
    fields = {
        "text": text,
        "value": rest.pop("metadata", None) or None,
        "subject_id": take_id(rest, "user_id"),
        "agent_id": take_id(rest, "agent_id"),
        "run_id": take_id(rest, "run_id"),
        "observed_at": _moment(rest.pop("updated_at", None) or rest.pop("created_at", None)),
        "expires_at": _last_moment(rest.pop("expiration_date", None) or rest.pop("expires_at", None)),
    }
    return destination.record(position, ref, rest, **fields)


def _moment(given: Any) -> Any:
    return (iso_date(given.strip()) if given and isinstance(given, str) else given) or None


def _last_moment(given: Any) -> Any:
    """mem0 keeps a memory through the day that it names."""
    try:
        return f"{date.fromisoformat(given)}T23:59:59"
    except (TypeError, ValueError):
        return _moment(given)
