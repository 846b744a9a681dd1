"""What is wrong with a model's fields, as a message."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails


def describe_faults(error: ValidationError) -> str:
    """Name each field and what is wrong with it, without the value."""
    faults = ((".".join(map(str, fault["loc"])), _message(fault)) for fault in error.errors())
    return "; ".join(
        f"{path}: {message}".removeprefix(": ").replace("Value error, ", "") for path, message in faults
    )


def _message(fault: ErrorDetails) -> str:
    if fault["type"] == "extra_forbidden":
        return "no such setting"
    if fault["type"] == "model_type" and fault["ctx"]["class_name"] == "Source":
        return 'give a type and a ref, such as {"type": "user", "ref": "chat:92"}'
    return fault["msg"]
