"""A YAML file as a validated model."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from memvet.errors import InvalidInput

M = TypeVar("M", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """YAML would silently keep the last of two equal keys, and so drop half a policy."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"{key.value} stands twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, model: type[M]) -> M:
    try:
        return model.model_validate(yaml.load(path.read_bytes(), _Loader) or {})
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"{path}{line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InvalidInput(f"{path} is not YAML text. Save it as UTF-8.") from None
    except ValidationError as error:
        raise InvalidInput(f"{path}: {describe_faults(error)}") from None


def describe_faults(error: ValidationError) -> str:
    """Each field and what is wrong with it, without the value."""
    faults = (
        (
            ".".join(map(str, fault["loc"])),
            "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"],
        )
        for fault in error.errors()
    )
    return "; ".join(
        f"{path}: {message}".removeprefix(": ").replace("Value error, ", "") for path, message in faults
    )
