"""Serve an application from a thread, which leaves the main one to signals and the worker."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from memvet.errors import InvalidInput, MemvetError

_GRACE_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    # Connections inherit it. Without it, each answer's body would wait for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(
    app: ASGIApp,
    listener: socket.socket,
    *,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    behind_proxy: bool = False,
) -> Iterator[None]:
    """Serve within the block. At its end, requests in hand get a while to finish."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # It would show query strings, and a sign-in link's holds a token.
        server_header=False,
        lifespan="on",
        ws="none",
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
        proxy_headers=behind_proxy,
        forwarded_allow_ips="*",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    try:
        config.load()
    except OSError as error:
        raise InvalidInput(f"Cannot use {tls_cert} with {tls_key} for TLS: {error.strerror}.") from None
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http")
    thread.start()
    try:
        while not server.started:
            thread.join(0.01)
            if not thread.is_alive():
                raise MemvetError("The HTTP server did not start; the log says where it failed.")
        yield
    finally:
        server.should_exit = True
        thread.join()
