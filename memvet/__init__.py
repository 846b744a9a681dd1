"""The gate between AI agents and their long-term memory. Each name below loads when it is first used."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memvet.client import AsyncClient, Client, Extraction, Extractor, Kafka, render_prompt, trace
    from memvet.integrations.local import open

__all__ = ["AsyncClient", "Client", "Extraction", "Extractor", "Kafka", "open", "render_prompt", "trace"]

if not TYPE_CHECKING:  # A type checker would take this to mean that every name exists.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'memvet' has no attribute {name!r}")
        if name == "open" and not find_spec("memvet.services"):
            return _open_without_a_server
        return getattr(
            import_module("memvet.integrations.local" if name == "open" else "memvet.client"), name
        )

    def _open_without_a_server(*_: object, **__: object) -> None:
        raise ImportError(
            "memvet.open needs all of memvet, and only memvet-client is installed. "
            "Use memvet.Client with a running `memvet serve`, or install memvet in its place."
        )

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
