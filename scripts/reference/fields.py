"""The fields of every JSON object that memvet takes or gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from pydantic.json_schema import models_json_schema

from memvet.schemas import export, vocabulary
from memvet.schemas.decision import DecisionEvent, SealedRecord
from memvet.schemas.writer import Fleet
from scripts.reference.json_schema import COLUMNS, Naming, Schema, meaning, referred, row, type_of
from scripts.reference.markdown import anchor, blocks, document, literal, prose, series, table
from scripts.reference.openapi import OPENAPI, TITLES

_OPENING = """
These are the fields of what memvet takes and gives. They have the same names in a file, on Kafka, in the HTTP API
and in Python. This is a [candidate](#candidate) with little more than it must have:

```json
{"tenant_id": "northstar", "subject_id": "user-4", "text": "Prefers aisle seats",
 "purposes": ["travel"], "source": {"type": "user", "ref": "message:92"}}
```

The objects are grouped as [the routes](routes.md) are. An unknown field is refused by name.
An id or a label is one line of up to 256 characters, and a reference is up to 2,048. Letter case
counts in ids and purposes, but the encoding of accents does not.
A time is written as `2026-03-01T14:30:00Z`, and without an offset it is in UTC. The folder
`schemas/` has the same contracts as JSON Schema.
"""
# The types whose values are given once, each with where it is explained.
_CHOICES = {
    "source type": (vocabulary.SourceType, "[Tiers](../concepts/decisions.md#tiers)"),
    "tier": (vocabulary.Tier, "[Tiers](../concepts/decisions.md#tiers)"),
    "scope": (vocabulary.Scope, "[Scopes](../concepts/decisions.md#scopes)"),
    "outcome": (vocabulary.Outcome, "[Outcomes](../concepts/decisions.md#outcomes)"),
    "status": (vocabulary.Status, "[Statuses](../concepts/lifecycle.md#statuses)"),
    "operation": (vocabulary.Op, "[Other operations](../concepts/lifecycle.md#other-operations)"),
    "kind": (vocabulary.Kind, "[Glossary](../concepts/glossary.md#memories)"),
    "basis": (vocabulary.Basis, "[Glossary](../concepts/glossary.md#memories)"),
    "kind of item": (vocabulary.ReviewKind, "[Settle an item](../guides/review.md#settle-an-item)"),
}
_VALUES = {name: series(map(literal, get_args(choice)), "or") for name, (choice, _) in _CHOICES.items()}
_OUTSIDE_THE_API = {"The fleet file": ("Fleet",), "The outgoing topics": ("DecisionEvent", "SealedRecord")}
_ERRORS = "Failure"
_PAGE = "Page_"
_ELSEWHERE = {"Policy", "JsonValue"}
# Fewer rows than these are quicker to repeat than to look up: of a whole object, and of part of one.
_FEWEST_SHARED, _FEWEST_NAMED = 3, 8

Rows = dict[str, Sequence[str]]


def page() -> str:
    objects = _Objects()
    sections = {title: list(objects.describe(names)) for title, names in objects.by_job()}
    sections["The lines of an export"] = list(objects.describe_export())
    contents = (
        f"- **[{title}]({anchor(title)}):** {', '.join(f'[{name}]({anchor(name)})' for name, _ in parts)}"
        for title, parts in sections.items()
    )
    choices = ((name, _VALUES[name], page) for name, (_, page) in _CHOICES.items())
    return document(
        "Fields",
        _OPENING,
        "the data models",
        "\n".join(contents),
        "## Choices",
        table(("type", "values", "explained in"), choices),
        *(blocks(f"## {title}", *(text for _, text in parts)) for title, parts in sections.items()),
    )


class _Objects:
    """Describes each object once, and refers back to the rows that an earlier one has."""

    def __init__(self) -> None:
        self._definitions = (
            _definitions(Fleet, DecisionEvent, SealedRecord) | OPENAPI["components"]["schemas"]
        )
        self._operations = [operation for path in OPENAPI["paths"].values() for operation in path.values()]
        bodies = [operation.get("requestBody") for operation in self._operations]
        self._read = set(_reachable([*referred(bodies), "Fleet"], self._definitions))
        self._shown: dict[str, Rows] = {}

    def by_job(self) -> Iterator[tuple[str, list[str]]]:
        """Give each section's objects: the bodies and answers of its routes, and what those contain."""
        roots: dict[str, list[str]] = defaultdict(list)
        for operation in self._operations:
            roots[TITLES[operation["tags"][0]]] += (name for name in referred(operation) if name != _ERRORS)
        for title, names in (roots | {"Errors": [_ERRORS]} | _OUTSIDE_THE_API).items():
            yield title, _reachable(names, self._definitions)

    def describe(self, names: Iterable[str], *, is_read: bool = False) -> Iterator[tuple[str, str]]:
        """Give the title and text of each object that is new, after those that it extends."""
        for name in names:
            if name.startswith(_PAGE) or _title(name) in self._shown:
                continue
            model, reads = self._definitions[name], is_read or name in self._read
            yield from self.describe(self._bases(model), is_read=reads)
            yield self._section(_title(name), model, link, is_read=reads)

    def describe_export(self) -> Iterator[tuple[str, str]]:
        lines = (export.HeaderLine, *get_args(export.RecordLine), export.EndLine)
        definitions = _definitions(*lines)
        for name in _reachable((line.__name__ for line in lines), definitions):
            if not _is_opaque(name):
                yield self._section(f"Export {name}", definitions[name], _export_link, is_read=False)

    def _bases(self, model: Schema) -> Iterator[str]:
        fields = model["properties"]
        for name, other in self._definitions.items():
            theirs = other.get("properties", {})
            if _FEWEST_SHARED <= len(theirs) < len(fields) and all(
                fields.get(n) == f for n, f in theirs.items()
            ):
                yield name

    def _section(self, title: str, model: Schema, naming: Naming, *, is_read: bool) -> tuple[str, str]:
        rows = _rows(model, naming, is_read=is_read)
        own, phrases = dict(rows), []
        while found := self._most_alike(own):
            other, shared = found
            is_whole = len(shared) == len(self._shown[other])
            which = "the fields of" if is_whole else f"{series(map(literal, shared))} as in"
            phrases.append(f"{which} {link(other)}")
            own = {name: cells for name, cells in own.items() if name not in shared}
        self._shown[title] = rows
        return title, blocks(
            f"### {title}",
            prose(model["description"]) if "description" in model else "",
            f"It has {', '.join(phrases)}{', and these:' if own else '.'}" if phrases else "",
            table(("field", *COLUMNS), own.values()),
        )

    def _most_alike(self, rows: Rows) -> tuple[str, list[str]] | None:
        """Find an earlier object to refer to, and the shared fields. One that is shared whole comes first."""
        found = []
        for title, theirs in self._shown.items():
            shared = [name for name in theirs if rows.get(name) == theirs[name]]
            is_whole = len(shared) == len(theirs)
            if len(shared) >= (_FEWEST_SHARED if is_whole else _FEWEST_NAMED):
                found.append(((is_whole, len(shared)), title, shared))
        return max(found, key=lambda each: each[0])[1:] if found else None


def link(name: str, page: str = "") -> str:
    """Link to an object of the API. From another page, `page` names this one."""
    if name.startswith(_PAGE):
        return f"a [page](../guides/http.md#paging) of {link(name.split('_')[1], page)}"
    return "[a policy](policy.md)" if name == "Policy" else f"[{_title(name)}]({page}{anchor(_title(name))})"


def _title(name: str) -> str:
    return name.partition("-")[0]  # FastAPI tells two models of one name apart by a suffix.


def _export_link(name: str) -> str:
    return "object" if _is_opaque(name) else link(f"Export {name}")


def _is_opaque(name: str) -> bool:
    """Say whether it holds only pseudonyms, which a reader of an export passes on unread."""
    return name.endswith("Marks") or name == "Portable"


def _definitions(*models: type) -> Schema:
    return models_json_schema([(model, "validation") for model in models])[1]["$defs"]


def _reachable(roots: Iterable[str], definitions: Schema) -> list[str]:
    """Give these definitions, each followed by those that it refers to."""
    found: dict[str, None] = {}
    waiting = list(roots)
    while waiting:
        if (name := waiting.pop(0)) not in found and name not in _ELSEWHERE:
            found[name] = None
            waiting[:0] = referred(definitions[name])
    return list(found)


def _rows(model: Schema, naming: Naming, *, is_read: bool) -> Rows:
    """Give each field's row. An object that memvet reads has defaults, and one that it gives has nulls."""
    rows: Rows = {}
    for name, field in model["properties"].items():
        shown, kind, *rest = (
            row(name, field, naming, is_required=name in model.get("required", ()))
            if is_read
            else (
                literal(name),
                type_of(field, naming) + ", or null" * _is_nullable(field),
                "",
                meaning(field),
            )
        )
        for choice, values in _VALUES.items():
            kind = kind.replace(values, f"[{choice}](#choices)")
        rows[name] = (shown, kind, *rest)
    return rows


def _is_nullable(field: Schema) -> bool:
    return {"type": "null"} in field.get("anyOf", ())
