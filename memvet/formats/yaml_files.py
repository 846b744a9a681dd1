"""A YAML file as a validated model."""

import re
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from memvet.errors import InvalidInput
from memvet.formats.faults import describe_faults

M = TypeVar("M", bound=BaseModel)

_MOST_BYTES = 4 * 1024 * 1024
_TAG = "tag:yaml.org,2002:"
# YAML 1.1 would also read NO as false, 030 as 24 and 1:30 as 90. These stay text, for the model to convert.
_PLAIN_SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?(?:0|[1-9][0-9_]{0,99})",
    "float": r"(?:[-+]?[0-9][0-9_]*\.[0-9]*|\.[0-9]+)(?:[eE][-+][0-9]+)?",
    "merge": "<<",
}


class _Loader(yaml.SafeLoader):
    """Refuses what YAML would silently misread, and aliases that would expand without bound."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + name, re.compile(rf"(?:{pattern})\Z")) for name, pattern in _PLAIN_SCALARS.items()]
    }

    def construct_document(self, node: yaml.Node) -> Any:
        _checked_size(node, {})
        return super().construct_document(node)


def read_yaml(path: Path, model: type[M]) -> M:
    try:
        with path.open("rb") as stream:
            data = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    return parse_yaml(data, str(path), model)


def parse_yaml(data: bytes, name: str, model: type[M]) -> M:
    try:
        if len(data) > _MOST_BYTES:
            raise InvalidInput(f"{name} is over {_MOST_BYTES // 2**20} MiB. Check that it is the right file.")
        document = yaml.load(data, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"{name}{line}: {error.problem}.") from None
    except (yaml.YAMLError, ValueError, OverflowError):  # The last two, for an escape that is no character.
        raise InvalidInput(f"{name} is not YAML text. Save it as UTF-8.") from None
    except RecursionError:
        raise InvalidInput(f"{name} is nested too deeply, or an alias in it holds itself.") from None
    if document is None:
        raise InvalidInput(f"{name} is empty. Check that it is the right file. For the defaults, write {{}}.")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InvalidInput(f"{name}: {describe_faults(error)}") from None


def _checked_size(node: yaml.Node, sizes: dict[yaml.Node, int]) -> int:
    """Check a node, and give about the size that it has with its aliases written out."""
    if node in sizes:
        return sizes[node]
    kind = node.tag.removeprefix(_TAG)
    if isinstance(node, yaml.ScalarNode):
        if kind != "str" and not re.fullmatch(_PLAIN_SCALARS.get(kind, "(?!)"), node.value):
            raise _fault(node, "the value cannot have this tag. Remove the tag")
        return len(node.value) + 1
    children = node.value
    if isinstance(node, yaml.MappingNode):
        _check_keys(node)
        children = [child for pair in node.value for child in pair]
    sizes[node] = 1 + sum(_checked_size(child, sizes) for child in children)
    if sizes[node] > _MOST_BYTES:
        raise _fault(node, f"its aliases expand to over {_MOST_BYTES // 2**20} MiB. Use fewer")
    return sizes[node]


def _check_keys(node: yaml.MappingNode) -> None:
    """Refuse repeated and bare keys.

    A key that stands twice drops half a policy. One left bare would mean "no restriction".
    """
    seen = set()
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(key, "a key must be a name")
        if key.value in seen:
            raise _fault(key, f"{key.value} stands twice")
        if (value.tag, value.value) == (_TAG + "null", ""):
            raise _fault(key, f"{key.value} has no value. Give it one, such as [] or {{}}, or remove it")
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"  # A tenant may be called 2024.
        seen.add(key.value)


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
