"""The HTTP API, with retries."""

import asyncio
import random
import re
import time
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from memvet.client.tracing import trace_headers
from memvet.errors import InvalidInput, MemvetError, Unavailable, error_for
from memvet.formats.records import candidate_json
from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.conversation import ConversationRequest, PreparedConversation
from memvet.schemas.decision import Decision, DecisionBatch
from memvet.schemas.recall import (
    Action,
    ActionRequest,
    Authority,
    AuthorityRequest,
    Copies,
    CopiesRequest,
    Listing,
    ListRequest,
    MemoryRequest,
    Recall,
    RecallRequest,
    Receipt,
    SessionPage,
    SessionRequest,
)
from memvet.schemas.token import Identity
from memvet.schemas.vocabulary import Model
from memvet.schemas.writer import SealingKey

M = TypeVar("M", bound=Model)

_BUSY = (429, 503)
_NO_ANSWER = (502, 504)  # From a proxy. The server may have done the work.
_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 0.2
_TOKEN = re.compile(r"[!-~]+")


class HttpTransport:
    def __init__(
        self, url: str, token: str, timeout: float, via: httpx.AsyncBaseTransport | None = None
    ) -> None:
        try:
            address = httpx.URL(url)
        except (httpx.InvalidURL, TypeError):
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo:
            raise InvalidInput("Write the server's URL like http://127.0.0.1:8470, with no password in it.")
        if not _TOKEN.fullmatch(token := (token or "").strip()):
            raise InvalidInput("The token is empty, or holds characters that no token has.")
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise InvalidInput("The timeout is a number of seconds above zero.")
        self._timeout = timeout
        self._http = httpx.AsyncClient(
            base_url=address,
            transport=via,
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        )

    async def submit(self, candidate: dict[str, Any]) -> Decision:
        body = candidate_json(candidate)
        return _read(Decision, await self._send("POST", "/v1/candidates", content=body))

    async def submit_many(self, candidates: list[dict[str, Any]]) -> list[Decision]:
        body = b'{"candidates":[%b]}' % b",".join(map(candidate_json, candidates))
        return _read(DecisionBatch, await self._send("POST", "/v1/candidates/batch", content=body)).decisions

    async def identity(self) -> Identity:
        return _read(Identity, await self._send("GET", "/v1/identity"))

    async def decision(self, tenant: str, candidate_id: str, wait: float = 0) -> Decision:
        path = f"/v1/tenants/{quote(tenant, safe='')}/candidates/decision"
        params = {"candidate_id": candidate_id, "wait": wait}
        return _read(Decision, await self._send("GET", path, params=params, extra_seconds=wait))

    async def withdraw(self, tenant: str, candidate_id: str) -> Decision:
        path = f"/v1/tenants/{quote(tenant, safe='')}/candidates/withdrawal"
        return _read(Decision, await self._send("POST", path, json={"candidate_id": candidate_id}))

    async def recall(self, request: RecallRequest) -> Recall:
        return _read(Recall, await self._post("/v1/recall", request))

    async def page(self, request: ListRequest) -> Listing:
        return _read(Listing, await self._post("/v1/recall/list", request))

    async def get(self, request: MemoryRequest) -> Recall:
        return _read(Recall, await self._post("/v1/recall/get", request))

    async def history(self, request: MemoryRequest) -> Recall:
        return _read(Recall, await self._post("/v1/recall/history", request))

    async def check_copies(self, request: CopiesRequest) -> Copies:
        return _read(Copies, await self._post("/v1/copies", request))

    async def session_page(self, request: SessionRequest) -> SessionPage:
        return _read(SessionPage, await self._post("/v1/copies/session", request))

    async def prepare_conversation(self, request: ConversationRequest) -> PreparedConversation:
        return _read(PreparedConversation, await self._post("/v1/conversations/prepare", request))

    async def authorize(self, request: AuthorityRequest) -> Authority:
        return _read(Authority, await self._post("/v1/authorize", request))

    async def record_action(self, request: ActionRequest) -> Action:
        return _read(Action, await self._post("/v1/actions", request))

    async def receipt(self, tenant: str, receipt_id: str) -> Receipt:
        path = f"/v1/tenants/{quote(tenant, safe='')}/receipts/{quote(receipt_id, safe='')}"
        return _read(Receipt, await self._send("GET", path))

    async def reserve(self, request: BudgetRequest) -> Reservation:
        return _read(Reservation, await self._post("/v1/reservations", request, repeatable=False))

    async def release(self, tenant: str, reservation_id: str) -> None:
        path = f"/v1/tenants/{quote(tenant, safe='')}/reservations/{quote(reservation_id, safe='')}"
        await self._send("DELETE", path)

    async def sealing_key(self, tenant: str) -> SealingKey:
        return _read(SealingKey, await self._send("GET", f"/v1/tenants/{quote(tenant, safe='')}/sealing-key"))

    async def close(self) -> None:
        await self._http.aclose()

    async def _post(self, path: str, request: Model, *, repeatable: bool = True) -> httpx.Response:
        body = request.model_dump_json(exclude_defaults=True)
        return await self._send("POST", path, content=body, repeatable=repeatable)

    async def _send(
        self, method: str, path: str, *, repeatable: bool = True, extra_seconds: float = 0, **parts: Any
    ) -> httpx.Response:
        """Send a request, with retries.

        What is not `repeatable` is sent again only when the server cannot have acted on it.
        """
        deadline = time.monotonic() + self._timeout + extra_seconds
        for attempt in count(1):
            pause = _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) * random.uniform(0.5, 1)
            try:
                # httpx would time each step apart, and so let a slow answer outlast the deadline.
                async with asyncio.timeout(deadline - time.monotonic()):
                    response = await self._http.request(
                        method, path, headers=trace_headers(), timeout=None, **parts
                    )
            except (httpx.RequestError, TimeoutError) as error:
                untouched = isinstance(error, httpx.ConnectError)
                problem = f"memvet at {self._http.base_url} did not answer ({type(error).__name__})."
            else:
                if response.is_success:
                    return response
                untouched, (problem, code) = response.status_code in _BUSY, _problem(response)
                if response.status_code not in (*_BUSY, *_NO_ANSWER):
                    raise error_for(response.status_code)(problem, code=code)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = max(pause, int(asked))
            if attempt == _ATTEMPTS or time.monotonic() + pause >= deadline or not (repeatable or untouched):
                break
            await asyncio.sleep(pause)
        raise Unavailable(problem)


def _problem(response: httpx.Response) -> tuple[str, str | None]:
    """Read an error's message and code."""
    try:
        error = response.json()["error"]
        return str(error["message"]), error.get("code")
    except (ValueError, LookupError, TypeError):
        return f"The server answered {response.status_code}, and not as memvet does. Check the URL.", None


def _read(model: type[M], response: httpx.Response) -> M:
    try:
        # A newer server may add fields.
        return model.model_validate_json(response.content, extra="ignore")
    except ValidationError:
        raise MemvetError(f"The server's answer is not a memvet {model.__name__}. Check the URL.") from None
