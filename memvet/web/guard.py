"""What every route of the API passes before its body is read: token, rate limit, role and tenant."""

import inspect
import math
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any
from urllib.parse import unquote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.routing import APIRoute
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.concurrency import run_in_threadpool
from starlette.routing import Match
from starlette.types import Scope

from memvet.errors import Denied
from memvet.schemas.token import Role
from memvet.schemas.vocabulary import ANY
from memvet.services.runtime.principal import Principal
from memvet.web.auth import identify_request
from memvet.web.bodies import MIB, LimitedRequest
from memvet.web.errors import DOCUMENTED, answer_to

# A tenant's name may hold a slash.
IN_TENANT = "/tenants/{tenant:path}"

# Of the 40 threads and 45 connections, at two for a write. The rest stay free for recalls, whatever else waits.
OTHER_CALLS = 16
_RECALLS = ("/v1/recall", "/v1/authorize")
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def open_to(
    *roles: Role, every_purpose: bool = False, every_tenant: bool = False, most_mib: int = 1
) -> dict[str, Any]:
    """Make a route's `openapi_extra`.

    The guard enforces it, so the published document cannot say otherwise.
    """
    return {
        "security": [{"token": []}],
        "x-roles": list(roles),
        "x-needs-every-purpose": every_purpose,
        "x-needs-every-tenant": every_tenant,
        "x-max-body-bytes": most_mib * MIB,
    }


def api_routes(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=f"/v1{prefix}",
        tags=[tag],
        route_class=_GuardedRoute,
        responses=DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
        max_body_size=sys.maxsize,  # The guard holds each route's own limit, and answers in the API's form.
    )


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._rate = RateLimitItemPerMinute(per_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def count(self, token_id: str) -> None:
        if not self._limiter.hit(self._rate, token_id):
            seconds = self._limiter.get_window_stats(self._rate, token_id).reset_time - time.time()
            raise HTTPException(
                429,
                f"A token may make {self._rate.amount:,} requests a minute.",
                {"Retry-After": str(max(1, math.ceil(seconds)))},
            )


def authenticated(request: Request) -> Principal:
    try:
        principal = identify_request(request)
    except Denied as error:
        if error.code == "paused":  # The token is good, and its client must not take it for revoked.
            raise
        raise HTTPException(401, str(error), {"WWW-Authenticate": "Bearer"}) from None
    request.state.principal = principal
    if not getattr(request.state, "is_counted", False):  # An MCP tool's calls are part of its request.
        request.app.state.rate_limit.count(principal.token_id)
    return principal


class _GuardedRoute(APIRoute):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """Match the tenant as it was sent. Routing sees %2F as a slash, as in `acme%2Fqueue/memories`."""
        match, found = super().matches(scope)
        tenant = found.get("path_params", {}).get("tenant")
        if tenant is not None:
            sent = scope["raw_path"].decode("latin-1").partition("/tenants/")[2].partition("/")[0]
            if tenant != unquote(sent):
                return Match.NONE, {}
        return match, found

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        rules = self.openapi_extra or {}
        roles = rules["x-roles"]  # A route that names none stops the application from loading.
        takes_a_turn = not (self.path.startswith(_RECALLS) or inspect.iscoroutinefunction(self.endpoint))

        async def guarded(request: Request) -> Response:
            try:
                principal = await run_in_threadpool(authenticated, request)
                tenant = ANY if rules["x-needs-every-tenant"] else request.path_params.get("tenant")
                principal = request.state.principal = principal.acting_as(roles, tenant)
                principal.require(roles, tenant, every_purpose=rules["x-needs-every-purpose"])
                if request.scope["query_string"] and not self.dependant.query_params:
                    # Or `?dry_run=true` would be passed over, and the removal be real.
                    raise HTTPException(422, "query: this route takes none.")
                limited = LimitedRequest(request, rules["x-max-body-bytes"])
                if takes_a_turn:
                    await limited.body()  # First, so that a slow upload holds no turn.
                async with request.app.state.turns if takes_a_turn else nullcontext():
                    response = await handle(limited)
            except Exception as error:
                response = answer_to(error)
            response.headers.update(_HEADERS)
            return response

        return guarded
