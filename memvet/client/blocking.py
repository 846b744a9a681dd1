"""The same calls for code without asyncio, and for notebooks, whose own loop is busy."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memvet.client.asynchronous import AsyncClient
from memvet.client.kafka import Kafka

P = ParamSpec("P")
R = TypeVar("R")


def _blocking(
    call: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, R]],
) -> Callable[Concatenate["Client", P], R]:
    def method(self: "Client", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self._wait_for(call(self._calls, *arguments, **keywords))

    wraps(call)(method)
    return method


class Client:
    """One writer in one tenant. It takes what `AsyncClient` takes, and threads may share it."""

    def __init__(
        self,
        url: str,
        *,
        token: str,
        tenant_id: str,
        purpose: str,
        kafka: Kafka | None = None,
        timeout: float = 30,
    ) -> None:
        self._attach(
            AsyncClient(url, token=token, tenant_id=tenant_id, purpose=purpose, kafka=kafka, timeout=timeout)
        )

    @classmethod
    def _over(cls, calls: AsyncClient) -> Self:
        client = cls.__new__(cls)
        client._attach(calls)
        return client

    def _attach(self, calls: AsyncClient) -> None:
        self._calls = calls
        self._loop: _Loop | None = None  # Started by the first call, so that a server can fork before that.
        self._starting = threading.Lock()

    remember = _blocking(AsyncClient.remember)
    forget = _blocking(AsyncClient.forget)
    decision = _blocking(AsyncClient.decision)
    recall = _blocking(AsyncClient.recall)
    may_authorize = _blocking(AsyncClient.may_authorize)
    record_action = _blocking(AsyncClient.record_action)
    reserve = _blocking(AsyncClient.reserve)
    release = _blocking(AsyncClient.release)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._wait_for(self._calls.close())
        self._loop = None

    def _wait_for(self, call: Coroutine[Any, Any, R]) -> R:
        with self._starting:
            loop = self._loop = self._loop or _Loop()
        return loop.run(call)


class _Loop:
    """An event loop on a thread of its own. It stops when nothing refers to it any more."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_turn, args=(self._loop,), name="memvet-client", daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    def run(self, call: Coroutine[Any, Any, R]) -> R:
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the retries must not carry on.


def _turn(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()
