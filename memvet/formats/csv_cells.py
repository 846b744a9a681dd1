"""Turns a CSV row's cells into the fields that the same candidate has in JSON."""

import re
from collections.abc import Callable
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from memvet.formats.dates import iso_date
from memvet.formats.records import Unreadable, parse_json
from memvet.schemas.raw import MAX_DEPTH

CORE_COLUMNS = frozenset(
    {"candidate_id", "tenant_id", "subject_id", "text", "value", "purposes", "source_type", "source_ref"}
)
_SOURCE_COLUMNS = {"source_type": "type", "source_ref": "ref"}

_WORD_BREAK = re.compile(r"[\s._-]+|(?<=[a-z])(?=[A-Z])")
_LIST_SEPARATOR = re.compile(r"[,;|\n]")
_FRACTION = re.compile(r"([0-9]{1,3}(?:[.,][0-9]+)?|[.,][0-9]+)\s*(%?)")
_JSON_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|Infinity)|NaN")
_LOCAL_NUMBER = re.compile(r"[+-]?(?:\d[\d.\s]*,[\d.,]+|\d{1,3}(?:\s\d{3})+(?:\.\d+)?)")
_DOTTED_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:\.[0-9]{3})+")


def column_name(heading: str) -> str:
    """Turn a heading into a field's name: `Tenant ID`, `tenantId` and `tenant-id` all name `tenant_id`."""
    return _WORD_BREAK.sub("_", heading.lstrip("\ufeff").strip()).lower()


def row_fields(columns: list[str], cells: list[str], separator: str) -> dict[str, Any]:
    """Empty cells are left out. Unknown columns are kept, for validation to name."""
    fields: dict[str, Any] = {}
    for number, (column, padded) in enumerate(zip_longest(columns[: len(cells)], cells), 1):
        cell = padded.strip()
        is_row_number = number == 1 and not column and cell.isdecimal()  # As pandas and R write it.
        if not cell or is_row_number:
            continue
        if not column:
            raise Unreadable(
                "invalid.row",
                f"Cell {number} has no column name. Name its column, or quote cells that hold the separator.",
            )
        # Where the comma is the decimal mark, spreadsheets separate cells with something else.
        if column == "value" and separator != "," and _DOTTED_THOUSANDS.fullmatch(cell):
            raise Unreadable(
                "invalid.number",
                "Column value: the number is ambiguous, as its dot may group thousands or begin decimals. "
                "Write it without the dot, or with more or fewer than three decimals.",
            )
        try:
            fields[column] = _CONVERTERS.get(column, str)(cell)
        except Unreadable as problem:
            raise Unreadable(problem.code, f"Column {column}: {problem.message}") from None

    if source := {part: fields.pop(column) for column, part in _SOURCE_COLUMNS.items() if column in fields}:
        if "source" in fields:
            raise Unreadable(
                "invalid.duplicate_field", "The row gives its source twice. Keep source.type and source.ref."
            )
        fields["source"] = source
    return fields


def _json(cell: str) -> Any:
    return parse_json(cell, MAX_DEPTH - 1)  # The record itself is the first level.


def _list(cell: str) -> Any:
    if cell.startswith("["):
        return _json(cell)
    return [entry.strip() for entry in _LIST_SEPARATOR.split(cell) if entry.strip()]


def _value(cell: str) -> Any:
    """JSON, though a plain word needs no quotes."""
    if cell.lower() in ("true", "false", "null"):  # Spreadsheets write TRUE.
        return _json(cell.lower())
    if cell.startswith(("{", "[", '"')) or _JSON_NUMBER.fullmatch(cell):
        return _json(cell)
    if _LOCAL_NUMBER.fullmatch(cell):
        raise Unreadable(
            "invalid.number",
            "A comma or a space makes a number ambiguous. Write it like 1234.5, or as a JSON string.",
        )
    return cell


def _source(cell: str) -> Any:
    return _json(cell) if cell.startswith("{") else cell


def _confidence(cell: str) -> float | str:
    """Read a confidence. It is at most 1, so a comma in it can only be a decimal one."""
    if match := _FRACTION.fullmatch(cell):
        return float(Decimal(match[1].replace(",", ".")) / (100 if match[2] else 1))
    return cell


_CONVERTERS: dict[str, Callable[[str], Any]] = {
    "confidence": _confidence,
    "derived_from": _list,
    "expires_at": iso_date,
    "jurisdiction": _list,
    "metadata": _json,
    "observed_at": iso_date,
    "purposes": _list,
    "restrictions": _list,
    "source": _source,
    "tags": _list,
    "value": _value,
}
