"""What is wrong with a model's fields, as a message."""

from pydantic import ValidationError


def describe_faults(error: ValidationError) -> str:
    """Name each field and what is wrong with it, without the value."""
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
