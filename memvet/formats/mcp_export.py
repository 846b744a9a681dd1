"""Candidates from the reference MCP memory server: its `memory.jsonl`, or what its `read_graph` returns."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO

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
from memvet.formats.records import Unreadable, parse_json

_LISTS = ("entities", "relations", "data")
# An entity's name is repeated in each of its observations.
_LONGEST_NAME = 1024
_NOT_A_RECORD = "Each record must be one JSON object, in UTF-8: an entity with a `name`, or a relation."


def read_mcp(stream: BinaryIO, destination: Destination) -> Export:
    """Make one candidate of each observation, each relation, and each entity that has no observation.

    `stream` is read twice.
    """
    ref, wrappers = SourceRef("mcp"), list[dict[str, Any]]()
    for _, text, item in _items(stream, wrappers):
        ref.add(text if isinstance(item, Unreadable) else item)
    records = (_records(*placed, destination, str(ref)) for placed in _items(stream, []))
    return Export(chain.from_iterable(records), str(ref), wrappers)


def _items(stream: BinaryIO, wrappers: list[dict[str, Any]]) -> Iterator[tuple[str, str, Any]]:
    """Yield each record's position, its text, and its value or the reason why it has none. Collect the rest."""
    last_line = on_line = 0
    for line, text in export_items(stream, _LISTS, lines_too=True):
        try:
            item = parse_json(text)
        except Unreadable as problem:
            item = problem
        if _is_wrapper(item):
            wrappers.append(item)
        else:
            last_line, on_line = line, on_line + 1 if line == last_line else 1
            yield f"line {line}" + (f", item {on_line}" if on_line > 1 else ""), text, item


def _is_wrapper(item: Any) -> bool:
    """Whether it only held lists of records, which the splitter has taken out."""
    if not isinstance(item, dict) or item.keys() & {"name", "from"}:
        return False
    lists = [item[name] for name in _LISTS if name in item]
    return bool(lists) and all(part == [] or _is_wrapper(part) for part in lists)


def _records(position: str, text: str, item: Any, destination: Destination, ref: str) -> Iterator[Exported]:
    try:
        if not isinstance(item, dict):
            raise item if isinstance(item, Unreadable) else Unreadable("invalid.type", _NOT_A_RECORD)
        rest = snake_cased(item)
        subject_id = take_id(rest, "user_id")
        name, statements = _statements(rest, position)
    except Unreadable as problem:
        yield Exported(unreadable(position, text, problem))
        return
    for place, statement in statements:
        if statement:
            yield Exported(destination.record(place, ref, rest, text=statement, subject_id=subject_id), name)
            rest = {}  # Scanned once, with the first.
        else:
            empty = Unreadable("invalid.field", "The observation is empty, or is not a string.")
            yield Exported(unreadable(place, ref, empty), name)


def _statements(rest: dict[str, Any], position: str) -> tuple[str, Iterator[tuple[str, str | None]]]:
    """Take out of `rest` the record's name and its statements, each with its position."""
    kind = str(rest.pop("type", "relation" if "from" in rest else "entity" if "name" in rest else ""))
    if kind.strip().lower() == "relation":
        start, relation, end = (_take_text(rest, name) for name in ("from", "relation_type", "to"))
        return f"{start} → {end}", iter([(position, f"{start} {relation.replace('_', ' ')} {end}")])
    if kind.strip().lower() != "entity":
        raise Unreadable("invalid.type", _NOT_A_RECORD)
    name = _take_text(rest, "name")
    # With its type in brackets, a heading has the shape of a tool's error.
    heading = f"{name}, {_take_text(rest, 'entity_type')}" if "entity_type" in rest else name
    observations = rest.pop("observations", [])
    if not isinstance(observations, list):
        raise Unreadable("invalid.field", "observations: it should be a list of strings.")
    if not observations:
        return name, iter([(position, heading)])
    # On a line of its own, or an order would pass for something that the entity said.
    return name, (
        (
            f"{position}, observation {number}",
            f"{heading}\n{text}" if isinstance(text, str) and text.strip() else None,
        )
        for number, text in enumerate(observations, 1)
    )


def _take_text(rest: dict[str, Any], name: str) -> str:
    given = rest.pop(name, None)
    name = name.replace("_type", "Type")  # As the server spells it.
    if not (isinstance(given, str) and given.strip()):
        raise Unreadable("invalid.missing_field", f"The record has no text under `{name}`.")
    if len(given) > _LONGEST_NAME:
        raise Unreadable("invalid.too_large", f"{name} is over {_LONGEST_NAME} characters. Shorten it.")
    return given
