"""Which answers are kept for a form's repeats, and for how long."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastapi import Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from memvet.schemas.vocabulary import HOUR
from memvet.services.access.sent_forms import SentForm

F = TypeVar("F", bound=Callable[..., Response])

# A browser shows only the answer to the second click of two. Past that, a new token or link must be gone.
_PAGE_SECONDS = 10
_REPEATABLE: set[Callable[..., Response]] = set()


def repeatable(route: F) -> F:
    """Mark a posted route that changes nothing, such as a search, so that its form may be sent many times."""
    _REPEATABLE.add(route)
    return route


def acts_once(request: Request) -> bool:
    return request.method == "POST" and request.scope["endpoint"] not in _REPEATABLE


def settle_form(sent: SentForm, response: Response | None) -> None:
    """Keep the answer of a post that acted. A failure, or a download, leaves the form free to be sent again."""
    if response is None or response.status_code >= 400 or isinstance(response, StreamingResponse):
        sent.release()
    else:
        answer = [response.status_code, response.headers.items(), bytes(response.body).decode()]
        sent.keep(answer, HOUR if isinstance(response, RedirectResponse) else _PAGE_SECONDS)


def repeated(answer: Any) -> Response:
    status, headers, body = answer
    response = Response(body, status)
    response.raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]
    return response
