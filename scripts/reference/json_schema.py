"""The fields of a JSON Schema, as rows of a table."""

from collections.abc import Callable, Iterator
from typing import Any

from scripts.reference.markdown import literal, prose, series

Schema = dict[str, Any]
# Words the type that a definition's name stands for.
Naming = Callable[[str], str]

COLUMNS = ("type", "default", "meaning")
_TYPES = {"string": "text", "date-time": "time", "path": "path", "regex": "regular expression"}
_BOUNDS = {
    "minimum": "from {:g}",
    "exclusiveMinimum": "above {:g}",
    "maximum": "up to {:g}",
    "maxItems": "at most {}",
}


def referred(schema: Any) -> Iterator[str]:
    """Give the names of the definitions that a schema refers to."""
    if isinstance(schema, dict) and "$ref" in schema:
        yield schema["$ref"].rpartition("/")[2]
    elif isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from referred(part)


def type_of(schema: Schema, naming: Naming) -> str:
    if "$ref" in schema:
        name = next(referred(schema))
        return "any JSON" if name == "JsonValue" else naming(name)
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return series(map(literal, choices), "or")
    if "anyOf" in schema:
        kinds = (type_of(kind, naming) for kind in schema["anyOf"] if kind.get("type") != "null")
        return " or ".join(dict.fromkeys(kinds))
    if schema.get("type") == "array":
        kind = f"list of {type_of(schema['items'], naming)}" if "items" in schema else "list"
    elif isinstance(values := schema.get("additionalProperties"), dict):
        keys = schema.get("propertyNames", {})
        kind = f"map{f' from {type_of(keys, naming)}' if 'enum' in keys else ''} to {type_of(values, naming)}"
    else:
        kind = schema.get("type", "any JSON")
        kind = _TYPES.get(schema.get("format", kind), kind)
    bounds = " ".join(words.format(schema[key]) for key, words in _BOUNDS.items() if key in schema)
    return f"{kind} ({bounds})" if bounds else kind


def row(name: str, schema: Schema, naming: Naming, *, is_required: bool) -> list[str]:
    """Give a field that memvet reads: its name, and then `COLUMNS`."""
    default = schema.get("default")
    shown = "" if default in (None, [], "") or isinstance(default, dict) else literal(default)
    return [literal(name), type_of(schema, naming), "required" if is_required else shown, meaning(schema)]


def meaning(schema: Schema) -> str:
    return prose(schema.get("description", "Always this." if "const" in schema else None))


def key_rows(model: Schema, definitions: Schema, prefix: str = "") -> Iterator[list[str]]:
    """Give the keys of a YAML file, each nested one under its whole path."""
    for name, schema in model["properties"].items():
        yield row(prefix + name, schema, lambda _: "section", is_required=name in model.get("required", ()))
        for nested in referred(schema):
            if "properties" in definitions[nested]:
                yield from key_rows(definitions[nested], definitions, f"{prefix}{name}{_step(schema)}.")


def _step(schema: Schema) -> str:
    kinds = {kind.get("type") for kind in schema.get("anyOf", [schema])}
    return "[]" if "array" in kinds else ".NAME" if "object" in kinds else ""
