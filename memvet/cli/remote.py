"""Call a use case through the route that a server has for it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from string import Formatter
from typing import TYPE_CHECKING, Any, get_origin, get_type_hints
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_jsonable_python

from memvet.cli.account import Call
from memvet.errors import InvalidInput, MemvetError, Unavailable, error_for
from memvet.schemas.identity_provider import is_private
from memvet.schemas.vocabulary import NO_TENANT

if TYPE_CHECKING:
    from memvet.services.custody.export import Export

_IN_TENANT = "/tenants/{tenant}"
# By the name of the use case. Its arguments fill the address, `request` is the body, and the rest are the query.
ROUTES = {
    "revoke": f"POST {_IN_TENANT}/revocations",
    "roll_back": f"POST {_IN_TENANT}/rollbacks",
    "erase_subject": f"POST {_IN_TENANT}/subjects/erase",
    "erase_memory": f"POST {_IN_TENANT}/memories/{{memory_id}}/erase",
    "undo_rollback": f"POST {_IN_TENANT}/removals/{{removal_id}}/undo",
    "remove_everywhere": "POST /incidents",
    "place_hold": f"POST {_IN_TENANT}/holds",
    "list_holds": f"GET {_IN_TENANT}/holds",
    "lift_hold": f"POST {_IN_TENANT}/holds/{{hold_id}}/lift",
    "list_kept": f"GET {_IN_TENANT}/kept/{{keeper_id}}",
    "list_removals": f"GET {_IN_TENANT}/removals",
    "get_removal": f"GET {_IN_TENANT}/removals/{{removal_id}}",
    "sign_receipt": f"POST {_IN_TENANT}/removals/{{removal_id}}/sign",
    "get_receipt_key": f"GET {_IN_TENANT}/receipt-key",
    "verify_erasure": f"POST {_IN_TENANT}/subjects/verify",
    "export_readable": f"POST {_IN_TENANT}/subjects/readable-export",
    "find_mentions": f"POST {_IN_TENANT}/mentions",
    "summarise_tenants": "GET /tenants",
    "offboard_tenant": f"POST {_IN_TENANT}/offboard",
    "promote": f"POST {_IN_TENANT}/memories/{{memory_id}}/promote",
    "list_entries": f"GET {_IN_TENANT}/audit",
    "follow": f"GET {_IN_TENANT}/audit/follow",
    "list_approvals": "GET /approvals",
    "approve": "POST /approvals/{approval_id}/approve",
    "decline": "POST /approvals/{approval_id}/decline",
    "list_tokens": "GET /tokens",
    "add_token": "POST /tokens",
    "revoke_token": "DELETE /tokens/{token_id}",
    "list_writers": "GET /writers",
    "add_writers": "POST /writers",
    "end_writer": "POST /writers/{name}/revoke",
    "get_policy": "GET /policy",
    "activate_policy": "POST /policy",
    "history": "GET /policy/history",
}
_NOT_MEMVET = "The server does not answer as memvet does. Check the URL."
_TIMEOUT_SECONDS = 300  # A large removal answers only when it is done.


@contextmanager
def calling(url: str, token: str) -> Iterator[Call]:
    if not is_private(url):
        raise InvalidInput(
            "Write the server's URL like https://memvet.example.org. Only loopback may use http."
        )
    if not (token.isascii() and token.isprintable()):
        raise InvalidInput("The token holds characters that no token has.")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{url.rstrip('/')}/v1", headers=headers, timeout=_TIMEOUT_SECONDS) as http:
        yield partial(_call, http)


def _call(http: httpx.Client, use_case: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if use_case.__name__ == "export_lines":
        return _export(http, *arguments, **options)
    if use_case.__name__ not in ROUTES:
        raise InvalidInput("This form of the command needs the stores. Leave out --url.")
    given = inspect.signature(use_case).bind(None, None, *arguments, **options).arguments
    given.pop("by_any_id", None)  # A server takes only a memory's own id.
    method, pattern = ROUTES[use_case.__name__].split()
    if given.get("tenant") == NO_TENANT:
        del given["tenant"]
        pattern = pattern.removeprefix(_IN_TENANT)
    names = [name for _, name, _, _ in Formatter().parse(pattern) if name]
    path = pattern.format(**{name: quote(given.pop(name), safe="") for name in names})
    body = given.pop("request").model_dump(mode="json", exclude_unset=True) if "request" in given else None
    given["all"] = given.pop("everything", None)
    query = to_jsonable_python({name: value for name, value in given.items() if value is not None})
    result = get_type_hints(use_case)["return"]
    try:
        answer = _send(http, method, path, query, body).json()
        if get_origin(result) is list:
            page, answer = answer, answer["items"]
            while page["next_cursor"]:
                page = _send(http, method, path, query | {"cursor": page["next_cursor"]}, body).json()
                answer += page["items"]
        return TypeAdapter(result).validate_python(answer, extra="ignore")  # A newer server may add fields.
    except (ValidationError, ValueError, LookupError, TypeError):
        raise MemvetError(_NOT_MEMVET) from None


def _export(http: httpx.Client, tenant: str, subject_id: str | None, *, everything: bool) -> "Export":
    """Fetch an export, which has a route for a tenant and one for a subject, and is not one JSON value."""
    from memvet.services.custody.export import Export

    body = None if subject_id is None else {"subject_id": subject_id, "all": everything}
    path = _IN_TENANT.format(tenant=quote(tenant, safe="")) + ("/subjects/export" if body else "/export")
    try:
        response = _send(http, "POST", path, {}, body)
        left_out = int(response.headers.get("Memvet-Left-Out", 0))
    except (ValueError, LookupError, TypeError):
        raise MemvetError(_NOT_MEMVET) from None
    if response.headers.get("Content-Type") != "application/x-ndjson":
        raise MemvetError(_NOT_MEMVET)
    return Export(map(from_json, BytesIO(response.content)), {"record": left_out} if left_out else {})


def _send(http: httpx.Client, method: str, path: str, query: dict[str, Any], body: Any) -> httpx.Response:
    try:
        response = http.request(method, path, params=query, json=body)
    except httpx.RequestError as error:
        raise Unavailable(f"memvet at {http.base_url} did not answer ({type(error).__name__}).") from None
    if not response.is_success:
        problem = response.json()["error"]
        raise error_for(response.status_code)(problem["message"], code=problem["code"])
    return response
