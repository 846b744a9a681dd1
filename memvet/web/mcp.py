"""`/mcp`: MCP's streamable HTTP, behind the guard of the API's routes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import anyio
from anyio.abc import TaskGroup, TaskStatus
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memvet.errors import Denied
from memvet.schemas.vocabulary import ANY
from memvet.services.runtime.principal import Principal
from memvet.web.caller import Calling
from memvet.web.guard import api_routes, open_to

# Takes the API, which the tools call with each request's token, and gives the protocol's application.
LoadMcp = Callable[[ASGIApp], AbstractAsyncContextManager[ASGIApp]]


def mount_mcp(app: FastAPI, load: LoadMcp) -> None:
    protocol = _Protocol(app, load)
    router = api_routes("mcp")
    router.prefix, router.lifespan_context = "", protocol.lifespan

    # No GET: the server has nothing to say unasked, and an open stream would outlast its token.
    @router.api_route(
        "/mcp", methods=["POST", "DELETE"], openapi_extra=open_to("writer"), include_in_schema=False
    )
    async def mcp(caller: Calling, request: Request) -> Response:
        if request.headers.get("origin") not in (None, app.state.options.public_url):
            raise HTTPException(403, "Origin: another site's page cannot call this address.")
        _require_one_person(caller.principal)
        body = await request.body()
        return _Forwarded(await protocol.application(), body)

    app.include_router(router)


def _require_one_person(principal: Principal) -> None:
    if principal.subject_id is None:
        raise Denied(
            "MCP takes the person from the token, and this one names nobody. "
            "Issue one with `memvet tokens add --subject`.",
            code="subject",
        )
    for name, given in (("tenant", principal.tenants), ("purpose", principal.purposes)):
        if len(given) != 1 or ANY in given:
            raise Denied(
                f"MCP takes the {name} from the token. Issue one with exactly one `--{name}`.", code=name
            )


class _Protocol:
    """Starts the protocol's application at its first request, since the SDK takes a second to import."""

    _tasks: TaskGroup

    def __init__(self, api: ASGIApp, load: LoadMcp) -> None:
        self._api, self._load = api, load
        self._application: ASGIApp | None = None
        self._starting = asyncio.Lock()

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            yield
            self._tasks.cancel_scope.cancel()

    async def application(self) -> ASGIApp:
        async with self._starting:
            application = self._application = self._application or await self._tasks.start(self._run)
        return application

    async def _run(self, *, task_status: TaskStatus[ASGIApp]) -> None:
        async with await asyncio.to_thread(self._load, self._counted_api) as application:
            task_status.started(application)
            await anyio.sleep_forever()

    async def _counted_api(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The API, for a tool whose own request the rate limit has counted."""
        await self._api({**scope, "state": {"is_counted": True}}, receive, send)


class _Forwarded(Response):
    """Has another application answer a request whose body is already read."""

    def __init__(self, application: ASGIApp, body: bytes) -> None:
        super().__init__()
        self.raw_headers = []
        self._application = application
        self._unread: list[Message] = [{"type": "http.request", "body": body}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def receive_again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        await self._application(scope, receive_again, send_with_headers)
