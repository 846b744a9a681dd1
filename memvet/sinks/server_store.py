"""One ledger's collections on a Qdrant server. The client, which is slow to import, loads on first use."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from memvet.errors import InvalidInput
from memvet.sinks.index import Index

if TYPE_CHECKING:
    from memvet.sinks.server import Server


class ServerStore:
    is_shared = True
    place = "on a Qdrant server"

    def __init__(self, url: str, api_key: str | None, prefix: str) -> None:
        try:
            parts = urlsplit(url if "//" in url else f"http://{url}")
        except ValueError:
            raise InvalidInput("The Qdrant server's URL must look like https://host:6333.") from None
        # The ledger keeps this, so it carries no credential.
        self.url: str | None = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
        self._address, self._api_key, self._prefix = url, api_key, prefix

    def held(self, wait: float) -> AbstractContextManager[None]:
        return nullcontext()

    def has(self, generation: str) -> bool:
        return self._server.has(self._prefix + generation)

    def open(self, generation: str) -> Index | None:
        return self._server.open(self._prefix + generation) if self.has(generation) else None

    def create(self, generation: str, size: int) -> Index:
        return self._server.create(self._prefix + generation, size)

    def others(self, generations: Collection[str]) -> list[str]:
        kept = {self._prefix + generation for generation in generations}
        return [name for name in self._server.names() if name.startswith(self._prefix) and name not in kept]

    def drop(self, name: str) -> None:
        self._server.drop(name)

    def close(self) -> None:
        if server := self.__dict__.pop("_server", None):
            server.close()

    @cached_property
    def _server(self) -> "Server":
        from memvet.sinks import server

        return server.Server(server.connect(self._address, self._api_key))
