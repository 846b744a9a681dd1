"""The gate between AI agents and their long-term memory. Each name below loads when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memvet.client import AsyncClient, Client, Extraction, Extractor, Kafka, render_prompt
    from memvet.integrations.local import open

__all__ = ["AsyncClient", "Client", "Extraction", "Extractor", "Kafka", "open", "render_prompt"]

if not TYPE_CHECKING:  # A type checker would take this to mean that every name exists.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'memvet' has no attribute {name!r}")
        return getattr(
            import_module("memvet.integrations.local" if name == "open" else "memvet.client"), name
        )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
