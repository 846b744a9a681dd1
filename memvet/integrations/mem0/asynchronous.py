"""The same calls for asyncio."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memvet.client import Client
from memvet.integrations.mem0.memory import VettedMemory

P = ParamSpec("P")
R = TypeVar("R")


def _in_thread(
    call: Callable[Concatenate[VettedMemory, P], R],
) -> Callable[Concatenate["AsyncVettedMemory", P], Coroutine[Any, Any, R]]:
    async def method(self: "AsyncVettedMemory", /, *arguments: P.args, **keywords: P.kwargs) -> R:
        return await asyncio.to_thread(call, self._calls, *arguments, **keywords)

    wraps(call)(method)
    return method


class AsyncVettedMemory:
    """The same for a `mem0.AsyncMemory`. As there, each call's work is done on a thread."""

    def __init__(self, memory: Any, client: Client) -> None:
        import mem0

        blocking = object.__new__(mem0.Memory)
        blocking.__dict__ = vars(memory)  # The two classes are made of the same parts.
        self._calls = VettedMemory(blocking, client)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any], client: Client) -> Self:
        """Make the `mem0.AsyncMemory` from mem0's configuration, and wrap it."""
        import mem0

        return cls(mem0.AsyncMemory.from_config(config_dict), client)

    add = _in_thread(VettedMemory.add)
    search = _in_thread(VettedMemory.search)
    get = _in_thread(VettedMemory.get)
    get_all = _in_thread(VettedMemory.get_all)
    update = _in_thread(VettedMemory.update)
    history = _in_thread(VettedMemory.history)
    delete = _in_thread(VettedMemory.delete)
    delete_all = _in_thread(VettedMemory.delete_all)
    reset = _in_thread(VettedMemory.reset)
    sync = _in_thread(VettedMemory.sync)

    def close(self) -> None:
        """Close mem0's history database. The client stays open."""
        self._calls.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
