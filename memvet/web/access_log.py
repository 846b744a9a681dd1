"""One log line for each request. It names the route's pattern, and never the address that was asked for."""

import logging
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz")


class AccessLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def log_and_send(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"] not in _PROBES:
                facts = {
                    "method": scope["method"],
                    "route": getattr(scope.get("route"), "path_format", None),
                    "status": message["status"],
                    "ms": round((time.monotonic() - began) * 1000),
                    "token_id": getattr(scope.get("state", {}).get("principal"), "token_id", None),
                }
                logger.info("request", extra=facts)
            await send(message)

        await self._app(scope, receive, log_and_send)
