"""A log line and metrics for each request. They name the route's pattern, and never the address that was asked for."""

import logging
import time
from http import HTTPMethod

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memvet.services.runtime import metrics

logger = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz")


class AccessLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def log_and_send(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"] not in _PROBES:
                route, seconds = getattr(scope.get("route"), "path_format", None), time.monotonic() - began
                # A caller could make up any number of methods.
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                metrics.REQUESTS.labels(method, route or "other", message["status"]).inc()
                metrics.REQUEST_TIME.labels(route or "other").observe(seconds)
                facts = {
                    "method": method,
                    "route": route,
                    "status": message["status"],
                    "ms": round(seconds * 1000),
                    "token_id": getattr(scope.get("state", {}).get("principal"), "token_id", None),
                }
                logger.info("request", extra=facts)
            await send(message)

        await self._app(scope, receive, log_and_send)
