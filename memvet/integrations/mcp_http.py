"""The MCP server for many people at once. `web/mcp.py` has checked each request's token before it comes here."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import httpx
from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.mcpserver import Context
from mcp.server.request_state import InvalidRequestState, RequestStateSecurity
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memvet.client import AsyncClient
from memvet.client.http import HttpTransport
from memvet.errors import NotFound
from memvet.integrations.mcp import Connection, build_server
from memvet.schemas.vocabulary import HOUR
from memvet.services.access.sealed_links import open_link_value, seal_link_value
from memvet.services.runtime.deployment import Deployment

SESSIONS_PER_TOKEN = 32
_TIMEOUT_SECONDS = 120
_IN_PROCESS = "http://memvet.invalid"


@asynccontextmanager
async def mcp_application(deployment: Deployment, api: ASGIApp) -> AsyncIterator[ASGIApp]:
    """Serve the tools, each as calls of `api` within this process.

    They carry the request's token, so one that is revoked while the person is being asked writes nothing.
    """

    async def connect(context: Context, label: str) -> Connection:
        request = context.request_context.request
        assert request is not None
        principal, token = request.state.principal, request.headers["authorization"].partition(" ")[2]
        transport = HttpTransport(_IN_PROCESS, token, _TIMEOUT_SECONDS, via=httpx.ASGITransport(api))
        client = AsyncClient.over(transport, principal.tenants[0], principal.purposes[0])
        return Connection(client, principal.subject_id)

    server = build_server(connect, RequestStateSecurity(codec=_SealedState(deployment), ttl=HOUR))
    # The SDK's own check of Host and Origin knows only loopback's names.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    server.streamable_http_app(transport_security=unchecked, max_sessions=None)
    async with server.session_manager.run():
        sessions = _Sessions(AuthContextMiddleware(server.session_manager.handle_request))
        try:
            yield sessions
        finally:  # Or the SDK would wait to take back each open question from a client that has gone.
            with anyio.CancelScope(shield=True):
                await sessions.end_all()


class _SealedState:
    """Seals a question's state under the deployment's key, so that any of its servers can take the answer."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment

    def seal(self, payload: bytes) -> str:
        return seal_link_value(self._deployment, "mcp", payload.decode())

    def unseal(self, token: str) -> bytes:
        try:
            return str(open_link_value(self._deployment, "mcp", token)).encode()
        except NotFound:
            raise InvalidRequestState("seal") from None


class _Sessions:
    """Ties each session to the token that opened it, and ends a token's oldest when it has too many."""

    def __init__(self, application: ASGIApp) -> None:
        self._application = application
        self._opened: defaultdict[str, list[str]] = defaultdict(list)  # By token, the last used at the end.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        token_id = scope["state"]["principal"].token_id
        sessions = self._opened[token_id]

        async def note_session(message: Message) -> None:
            is_start = message["type"] == "http.response.start"
            if is_start and (session := Headers(raw=message["headers"]).get(MCP_SESSION_ID_HEADER)):
                if session in sessions:
                    sessions.remove(session)
                if scope["method"] == "POST" and message["status"] < 400:
                    sessions.append(session)
                while len(sessions) > SESSIONS_PER_TOKEN:
                    await self._end(token_id, sessions.pop(0))
            await send(message)

        await self._application({**scope, "user": _user(token_id)}, receive, note_session)

    async def end_all(self) -> None:
        for token_id, sessions in list(self._opened.items()):
            while sessions:
                await self._end(token_id, sessions.pop())

    async def _end(self, token_id: str, session: str) -> None:
        async def no_body() -> Message:
            return {"type": "http.request"}

        async def discard(_: Message) -> None:
            pass

        headers = Headers({MCP_SESSION_ID_HEADER: session}).raw
        scope = {"type": "http", "method": "DELETE", "headers": headers, "user": _user(token_id)}
        await self._application(scope, no_body, discard)


def _user(token_id: str) -> AuthenticatedUser:
    """Name a token to the SDK, which binds sessions and the state of questions to it."""
    return AuthenticatedUser(AccessToken(token="", client_id=token_id, scopes=[]))
