"""The command line, as Typer has it."""

from collections.abc import Iterator
from typing import Any

import typer
from typer.main import get_command

from memvet.cli.main import app
from memvet.cli.options import command
from scripts.reference.markdown import literal, series

PROGRAM: Any = get_command(app)


def commands_under(name: str, node: Any) -> Iterator[tuple[str, Any]]:
    """Give a command by its whole name, and then those below it."""
    yield name, node
    for child_name, child in getattr(node, "commands", {}).items():
        yield from commands_under(f"{name} {child_name}", child)


def flags_of(group: type) -> list[Any]:
    """Give the flags that a dataclass of options stands for."""

    def carrier(options: group) -> None: ...  # type: ignore[valid-type]

    holder = typer.Typer(add_completion=False)
    command(holder)(carrier)
    return get_command(holder).params


def spelling(flag: Any) -> str:
    """Give a flag with the kind of its value, as `--help` does."""
    if flag.param_type_name == "argument":
        return literal(flag.name.upper())
    names, _, value = flag.get_help_record(typer.Context(PROGRAM))[0].partition(" <")
    # In a table, a bar inside code shows its backslash on some sites.
    choices = value.removeprefix("list[").rstrip("]>").split("|")
    if len(choices) > 1:
        return f"{literal(names)} {series(map(literal, choices), 'or')}"
    kind = choices[0].removesuffix(" range").upper()
    return literal(f"{names} {kind}".strip())


def default(flag: Any) -> str:
    if flag.required:
        return "required"
    if isinstance(flag.default, bool):
        return "on" if flag.default else ""
    return "" if flag.default in (None, "") else literal(str(flag.default))
