"""A worker's health, readiness and metrics, over HTTP."""

import hmac
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from memvet.errors import InvalidInput
from memvet.services.reports.health import exposition
from memvet.services.runtime.deployment import Deployment


def serve_monitor(
    deployment: Deployment, host: str, port: int, token: str, is_ready: Callable[[], bool]
) -> None:
    """The two probes answer with a bare status. `/metrics` needs the token."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            given = self.headers.get("Authorization", "").encode()
            status, body = 404, b""
            if self.path in ("/healthz", "/readyz"):
                status = 200 if self.path == "/healthz" or is_ready() else 503
            elif not hmac.compare_digest(given, f"Bearer {token}".encode()):
                status = 401
            elif self.path == "/metrics":
                status, body = 200, exposition(deployment)
            self.send_response(status)
            self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Probes would drown the log."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    threading.Thread(target=server.serve_forever, name="monitor", daemon=True).start()
