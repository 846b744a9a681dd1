"""The outgoing topics, behind a blocking call, since the outbox is drained inside a transaction."""

import asyncio
import threading
from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Outgoing(NamedTuple):
    topic: str
    key: bytes
    value: bytes
    headers: Sequence[tuple[str, bytes]] = ()


class Sender(Protocol):
    async def send(self, records: Sequence[Outgoing]) -> None: ...

    async def close(self) -> None: ...


class TopicSink:
    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="topics", daemon=True).start()

    def send(self, records: Sequence[Outgoing]) -> None:
        """Return once the broker has them all. After `Unavailable` some may have arrived: send them again."""
        asyncio.run_coroutine_threadsafe(self._sender.send(records), self._loop).result()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._sender.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
