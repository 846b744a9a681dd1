"""The public Python names. Griffe reads their source, so no framework is imported."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, is_typeddict

import griffe

import memvet
from memvet import errors
from memvet.client import fields
from scripts.reference.markdown import anchor, blocks, document, literal, prose, table

_OPENING = """
These are the Python names that a program may rely on. [Join an agent](../guides/agent.md) shows them at work, and
[Fields](fields.md) describes what the calls take and give. All of the client's names but `open` are also in
`memvet.client`.

```python
import memvet

with memvet.open(tenant_id="northstar", purpose="travel") as memory:
    memory.remember("Prefers aisle seats", subject_id="user-4", source={"type": "user", "ref": "message:92"})
    print(memory.recall("seat", subject_id="user-4").memories[0].text)
```
"""
_MODULES = {
    "The client": "memvet",
    "LangGraph": "memvet.integrations.langgraph",
    "mem0": "memvet.integrations.mem0",
    "Other frameworks": "memvet.integrations.hook",
}
# They join the clients to each other, and take what is internal.
_INTERNAL = {"over"}
# Each has the methods of the other, which are described there.
_TWINS = {"Client": "AsyncClient", "AsyncVettedMemory": "VettedMemory"}
_WIDTH = 100


def page() -> str:
    package = griffe.load(
        "memvet", search_paths=[Path(memvet.__file__).parent.parent], allow_inspection=False
    )
    sections = []
    for title, path in _MODULES.items():
        module = package.modules_collection[path]
        sections.append(f"## {title}")
        for name in sorted(
            module.exports, key=lambda name: (name != "open", name.removeprefix("Async"), len(name))
        ):
            sections += _described(f"{path}.{name}", module[name])
    return document(
        "Python",
        _OPENING,
        "the docstrings",
        *sections,
        "## Keywords",
        "A call with `**fields: Unpack[…]` takes these keywords. They are the fields of a "
        "[candidate](fields.md#candidate) or of a [recall request](fields.md#recallrequest).",
        table(("name", "keywords"), _keywords()),
        "## Errors",
        "These are in `memvet.errors`. No message quotes a memory.",
        table(
            ("class", "is a kind of", "HTTP status", "default `code`", "meaning"), _errors(errors.MemvetError)
        ),
    )


def _described(path: str, public: Any) -> Iterator[str]:
    name = path.rpartition(".")[2]
    call = public.members.get("__init__") if public.is_class else public
    yield blocks(f"### {name}", _code(path, call) if call else literal(path), _docstring(public))
    if twin := _TWINS.get(name):
        yield f"It has the methods of [{twin}]({anchor(twin)}), {'with' if 'Async' in name else 'without'} `await`."
    for member_name, member in public.members.items() if public.is_class else ():
        if member_name.startswith("_") or member_name in _INTERNAL:
            continue
        if member.is_function and not twin:
            yield blocks(f"#### {name}.{member_name}", _code(member_name, member), _docstring(member))
        elif member.is_attribute and member.docstring:
            yield blocks(f"#### {name}.{member_name}", _docstring(member))


def _docstring(public: Any) -> str:
    return prose(public.docstring and public.docstring.value)


def _code(name: str, function: Any) -> str:
    signatures = (_signature(name, overload) for overload in function.overloads or [function])
    return "```py\n" + "\n".join(signatures) + "\n```"


def _signature(name: str, function: Any) -> str:
    kinds, parts, has_star = griffe.ParameterKind, [], False
    for parameter in function.parameters:
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        if parameter.kind is kinds.keyword_only and not has_star:
            parts.append("*")
        has_star |= parameter.kind in (kinds.keyword_only, kinds.var_positional)
        if parameter.name not in ("self", "cls"):
            default = f" = {parameter.default}" if parameter.default and not stars else ""
            parts.append(f"{stars}{parameter.name}: {parameter.annotation}{default}")
    start = f"{'async ' * ('async' in function.labels)}{name}("
    end = ")" if function.name == "__init__" else f") -> {function.returns}".replace("builtins.", "")
    if len(line := start + ", ".join(parts) + end) <= _WIDTH:
        return line
    return "\n".join([start, *(f"    {part}," for part in parts), end])


def _keywords() -> Iterator[tuple[str, str]]:
    for name, keywords in vars(fields).items():
        if is_typeddict(keywords) and not name.startswith("_"):
            yield literal(name), ", ".join(map(literal, keywords.__annotations__))


def _errors(kind: type[errors.MemvetError]) -> Iterator[tuple[str, ...]]:
    yield (
        literal(kind.__name__),
        literal(kind.__base__.__name__),
        str(kind.status),
        literal(kind.code),
        prose(kind.__doc__),
    )
    for narrower in kind.__subclasses__():
        if narrower.__module__ == errors.__name__:
            yield from _errors(narrower)
