"""Candidates from the reference MCP memory server's `memory.jsonl`."""

from collections.abc import Iterator
from typing import Any, BinaryIO

from memvet.formats.exports import Destination, Exported, text_of, unreadable
from memvet.formats.records import Unreadable, parse_json

# The same for every file, so that a renamed copy cannot bring back what was revoked or erased.
_REF = "mcp:export"
# An entity's name is repeated in each of its observations.
_LONGEST_NAME = 1024
_NOT_A_LINE = "Each line must be one JSON object, in UTF-8, whose `type` is `entity` or `relation`."


def read_mcp(stream: BinaryIO, destination: Destination) -> Iterator[Exported]:
    """One candidate for each observation, each relation, and each entity that has no observation."""
    for number, line in enumerate(map(str.strip, text_of(stream).split("\n")), 1):
        if not line:
            continue
        position = f"line {number}"
        try:
            if not line.startswith("{"):
                raise Unreadable("invalid.type", _NOT_A_LINE)
            yield from _statements(parse_json(line), position, destination)
        except Unreadable as problem:
            yield Exported(unreadable(position, line, problem))


def _statements(item: dict[str, Any], position: str, destination: Destination) -> Iterator[Exported]:
    kind = str(item.get("type")).strip().lower()
    if kind == "relation":
        start, relation, end = (_text(item, name) for name in ("from", "relationType", "to"))
        text = f"{start} {relation.replace('_', ' ')} {end}"
        yield Exported(destination.record(position, _REF, text=text), f"{start} → {end}")
    elif kind == "entity":
        name = _text(item, "name")
        entity = f"{name} ({_text(item, 'entityType')})" if item.get("entityType") else name
        observations = item.get("observations") or []
        if not isinstance(observations, list):
            raise Unreadable("invalid.field", "observations: it should be a list of strings.")
        if not observations:
            yield Exported(destination.record(position, _REF, text=entity), name)
        for number, observation in enumerate(observations, 1):
            place = f"{position}, observation {number}"
            if isinstance(observation, str) and observation.strip():
                # On a line of its own, or an order would pass for something that the entity said.
                yield Exported(destination.record(place, _REF, text=f"{entity}\n{observation}"), name)
            else:
                problem = Unreadable("invalid.field", "The observation is empty, or is not a string.")
                yield Exported(unreadable(place, observation, problem), name)
    else:
        raise Unreadable("invalid.type", _NOT_A_LINE)


def _text(item: dict[str, Any], name: str) -> str:
    given = item.get(name)
    if not (isinstance(given, str) and given.strip()):
        raise Unreadable("invalid.missing_field", f"The line has no text under `{name}`.")
    if len(given) > _LONGEST_NAME:
        raise Unreadable("invalid.too_large", f"{name} is over {_LONGEST_NAME} characters. Shorten it.")
    return given
