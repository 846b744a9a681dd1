"""The trace that a client's writes belong to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memvet.formats.tracing import TRACEPARENT, valid_traceparent

_current = ContextVar[str | None](TRACEPARENT, default=None)


@contextmanager
def trace(traceparent: str | None) -> Iterator[None]:
    """Carry this W3C `traceparent` header from each write in the block to its decision.

    With OpenTelemetry, take it from `propagate.inject`. One that is not valid is ignored.
    """
    token = _current.set(valid_traceparent(traceparent or ""))
    try:
        yield
    finally:
        _current.reset(token)


def current_traceparent() -> str | None:
    return _current.get()


def trace_headers() -> dict[str, str]:
    return {TRACEPARENT: header} if (header := _current.get()) else {}
