"""The same calls for code without asyncio, and for notebooks, whose own loop is busy."""

import asyncio
import builtins
import threading
import weakref
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack, cast, overload

from memvet.client.asynchronous import AsyncClient
from memvet.client.conversations.extraction import Extract
from memvet.client.fields import CandidateFields, ConversationArguments, Messages
from memvet.client.kafka import Kafka
from memvet.client.transport import Transport
from memvet.schemas.decision import Decision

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
    """One writer in one tenant. It has the arguments and the calls of `AsyncClient`, and waits for each answer.

    Threads may share it, and it works inside a notebook's event loop. Do not use one on both sides of a fork.
    """

    def __init__(
        self,
        url: str,
        *,
        token: str,
        tenant_id: str,
        purpose: str,
        kafka: Kafka | None = None,
        timeout: float = 30,
        extractor: Extract | None = None,
    ) -> None:
        self._attach(
            AsyncClient(
                url,
                token=token,
                tenant_id=tenant_id,
                purpose=purpose,
                kafka=kafka,
                timeout=timeout,
                extractor=extractor,
            )
        )

    @classmethod
    def over(cls, calls: AsyncClient) -> Self:
        """Make a client that waits for these calls, which nothing else may await."""
        client = cls.__new__(cls)
        client._attach(calls)
        return client

    def _attach(self, calls: AsyncClient) -> None:
        self._calls = calls
        self._loop: _Loop | None = None  # Started by the first call, so that a server can fork before that.
        self._starting = threading.Lock()

    @property
    def tenant_id(self) -> str:
        """The tenant of every call."""
        return self._calls.tenant_id

    @property
    def purpose(self) -> str:
        """The purpose of the calls that name none."""
        return self._calls.purpose

    @cached_property
    def asynchronous(self) -> AsyncClient:
        """The same client for asyncio. Its calls may be awaited on any event loop."""
        return AsyncClient.over(
            cast(Transport, _OnOwnLoop(self)), self.tenant_id, self.purpose, self._calls._extractor
        )

    if TYPE_CHECKING:  # `_blocking` would keep only the first overload.

        @overload
        def remember(self, text: str | None = None, **fields: Unpack[CandidateFields]) -> Decision: ...

        @overload
        def remember(
            self, messages: Messages, **fields: Unpack[ConversationArguments]
        ) -> builtins.list[Decision]: ...

        def remember(self, *arguments: Any, **fields: Any) -> Any: ...
    else:
        remember = _blocking(AsyncClient.remember)
    remember_many = _blocking(AsyncClient.remember_many)
    forget = _blocking(AsyncClient.forget)
    decision = _blocking(AsyncClient.decision)
    withdraw = _blocking(AsyncClient.withdraw)
    recall = _blocking(AsyncClient.recall)
    get = _blocking(AsyncClient.get)
    list = _blocking(AsyncClient.list)
    list_all = _blocking(AsyncClient.list_all)
    history = _blocking(AsyncClient.history)
    check_copies = _blocking(AsyncClient.check_copies)
    list_session = _blocking(AsyncClient.list_session)
    identity = _blocking(AsyncClient.identity)
    may_authorize = _blocking(AsyncClient.may_authorize)
    record_action = _blocking(AsyncClient.record_action)
    receipt = _blocking(AsyncClient.receipt)
    reserve = _blocking(AsyncClient.reserve)
    release = _blocking(AsyncClient.release)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections or stores. Leaving a `with` block does this too."""
        self._wait_for(self._calls.close())
        self._loop = None

    def _wait_for(self, call: Coroutine[Any, Any, R]) -> R:
        loop = self._started()  # Held, so that it outlives the call even if another thread closes the client.
        future = loop.start(call)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the retries must not carry on.

    def _started(self) -> "_Loop":
        with self._starting:
            self._loop = self._loop or _Loop()
            return self._loop


class _OnOwnLoop:
    """A client's transport, run on that client's loop, to which its connections belong."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __getattr__(self, name: str) -> Callable[..., Coroutine[Any, Any, Any]]:
        async def call(*arguments: object) -> object:
            calls, loop = self._client._calls, self._client._started()
            method = calls.close if name == "close" else getattr(calls._transport, name)
            return await asyncio.wrap_future(loop.start(method(*arguments)))

        return call


class _Loop:
    """An event loop on a thread of its own. It stops when nothing refers to it any more."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=_turn, args=(self._loop,), name="memvet-client", daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)

    def start(self, call: Coroutine[Any, Any, R]) -> Future[R]:
        return asyncio.run_coroutine_threadsafe(call, self._loop)


def _turn(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()
