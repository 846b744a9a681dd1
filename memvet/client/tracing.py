"""The trace that a client's writes belong to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memvet.formats.tracing import TRACEPARENT, valid_traceparent

_current = ContextVar[str | None](TRACEPARENT, default=None)


@contextmanager
def trace(traceparent: str | None) -> Iterator[None]:
    """Give this W3C header to the candidates that are written in the block. One that is not valid is ignored."""
    token = _current.set(valid_traceparent(traceparent or ""))
    try:
        yield
    finally:
        _current.reset(token)


def current_traceparent() -> str | None:
    return _current.get()


def trace_headers() -> dict[str, str]:
    return {TRACEPARENT: header} if (header := _current.get()) else {}
