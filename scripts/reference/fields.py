"""The fields of every JSON object that memvet takes or gives."""

from collections.abc import Iterable
from typing import get_args

from pydantic.json_schema import models_json_schema

from memvet.schemas import export
from memvet.schemas.decision import DecisionEvent, SealedRecord
from memvet.schemas.writer import Fleet
from scripts.reference.json_schema import COLUMNS, Naming, Schema, meaning, referred, row, type_of
from scripts.reference.markdown import anchor, blocks, document, literal, prose, table
from scripts.reference.openapi import OPENAPI

_OPENING = """
These are the fields of what memvet takes and gives. They have the same names in a file, on Kafka, in the HTTP API
and in Python. This is a [candidate](#candidate) with little more than it must have:

```json
{"tenant_id": "northstar", "subject_id": "user-4", "text": "Prefers aisle seats",
 "purposes": ["travel"], "source": {"type": "user", "ref": "message:92"}}
```

An unknown field is refused by name. An id or a label is one line of up to 256 characters, compared exactly, and a
reference is up to 2,048. A time is written as `2026-03-01T14:30:00Z`, and without an offset it is in UTC. The folder
`schemas/` has the same contracts as JSON Schema.
"""
_SECTIONS = {
    "Writing": ("Candidate", "Decision"),
    "Recalling": ("RecallRequest", "Recall", "Receipt"),
    "The fleet file": ("Fleet",),
    "The outgoing topics": ("DecisionEvent", "SealedRecord"),
}
_PAGE = "Page_"
_ELSEWHERE = {"Policy", "JsonValue"}


def page() -> str:
    others = _definitions(Fleet, DecisionEvent, SealedRecord)
    definitions = others | OPENAPI["components"]["schemas"]
    bodies = (
        operation.get("requestBody") for path in OPENAPI["paths"].values() for operation in path.values()
    )
    read = _reachable([*referred(list(bodies)), "Fleet"], definitions)
    sections, shown = [], {}
    for title, roots in (_SECTIONS | {"Other bodies and answers": referred(OPENAPI["paths"])}).items():
        names = [name for name in _reachable(roots, definitions) if name not in shown]
        sections.append(f"## {title}")
        for name in names if title in _SECTIONS else sorted(names):
            if not name.startswith(_PAGE):
                sections.append(_section(_title(name), definitions[name], link, shown, is_read=name in read))
                shown[name] = definitions[name]
    return document("Fields", _OPENING, "the data models", *sections, "## The lines of an export", *_export())


def link(name: str, page: str = "") -> str:
    """Link to an object of the API. From another page, `page` names this one."""
    if name.startswith(_PAGE):
        return f"a [page](../guides/http.md#paging) of {link(name.split('_')[1], page)}"
    return "[a policy](policy.md)" if name == "Policy" else f"[{_title(name)}]({page}{anchor(_title(name))})"


def _title(name: str) -> str:
    return name.partition("-")[0]  # FastAPI tells two models of one name apart by a suffix.


def _export() -> list[str]:
    lines = (export.HeaderLine, *get_args(export.RecordLine), export.EndLine)
    definitions = _definitions(*lines)
    return [
        _section(f"Export {name}", definitions[name], _export_link, {}, is_read=False)
        for name in _reachable((line.__name__ for line in lines), definitions)
        if not _is_opaque(name)
    ]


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


def _section(title: str, model: Schema, naming: Naming, earlier: dict[str, Schema], *, is_read: bool) -> str:
    """Describe an object. One that memvet reads has defaults, and one that extends an earlier one only adds to it."""
    fields = model["properties"]
    bases = [name for name, base in earlier.items() if _extends(fields, base["properties"])]
    base = max(bases, key=lambda name: len(earlier[name]["properties"]), default=None)
    own = {
        name: field for name, field in fields.items() if not base or name not in earlier[base]["properties"]
    }
    rows = (
        row(name, field, naming, is_required=name in model.get("required", ()))
        if is_read
        else (literal(name), type_of(field, naming) + ", or null" * _is_nullable(field), "", meaning(field))
        for name, field in own.items()
    )
    return blocks(
        f"### {title}",
        prose(model["description"]) if "description" in model else "",
        f"It has the fields of {naming(base)}{', and these:' if own else '.'}" if base else "",
        table(("field", *COLUMNS), rows),
    )


def _extends(fields: Schema, base: Schema) -> bool:
    return len(base) > 5 and all(fields.get(name) == field for name, field in base.items())


def _is_nullable(field: Schema) -> bool:
    return {"type": "null"} in field.get("anyOf", ())
