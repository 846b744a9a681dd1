"""One request to the console: its language and form, and the page or redirect that answers it."""

import asyncio
import hmac
import re
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from memvet.errors import ApprovalNeeded, Denied, InvalidInput, MemvetError, NotFound
from memvet.schemas.vocabulary import moment
from memvet.services.access.sealed_links import form_key, open_link_value, seal_link_value
from memvet.services.access.sent_forms import SentForm, StillRunning, new_form_id
from memvet.services.custody.export import export_lines
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal
from memvet.web.console import repeats, text
from memvet.web.console.words import LOCALES, words_in

Notice = tuple[Literal["done", "warning", "failed"], str]

LANGUAGE_COOKIE = "memvet_language"
_NOTICE_COOKIE = "memvet_notice"
_MOST_FIELDS = 200
_REPEAT_WAITS_SECONDS, _REPEAT_POLLS_SECONDS = 120, 0.1
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_TITLES = {403: "denied", 404: "not_found", 503: "unavailable"}

templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(
    direction=text.direction,
    isolated=text.isolated,
    marked=text.marked,
    spelt=text.spelt,
    weightiest_first=text.weightiest_first,
)


class Interruption(Exception):
    """Ends a request early, with this answer."""

    def __init__(self, response: Response) -> None:
        self.response = response


class Visit:
    def __init__(self, request: Request, form: FormData) -> None:
        self.request, self.form = request, form
        self.deployment: Deployment = request.app.state.deployment
        self.query = request.query_params
        self.words = words_in(_language(request))
        self.say = self.words.say
        self.form_key = ""
        request.state.visit = self

    def begin_session(self, session: str, tenant: str) -> None:
        """Require that a form was served to this session, and that no other post of it has acted."""
        self.form_key = form_key(self.deployment, session)
        if self.request.method == "POST" and not hmac.compare_digest(
            self.field("form_key").encode(), self.form_key.encode()
        ):
            raise Denied(self.say("fault.form"))
        if sent := getattr(self.request.state, "sent_form", None):
            sent.claim(tenant)

    def field(self, name: str) -> str:
        return str(self.form.get(name, "")).replace("\r\n", "\n").strip()

    def url(self, path: str, **query: object) -> str:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return f"{path}?{given}" if given else path

    def again(self, path: str | None = None, **changes: object) -> str:
        """Give this page's address, with some of its query changed."""
        return self.url(path or self.request.url.path, **{**self.query, **changes})

    def back(self) -> str:
        """Give the page that the form or link was on. It can only be one of this server's."""
        return local_address(self.field("back") or self.query.get("back", ""))

    def frame(self) -> dict[str, Any]:
        """Give what `base.html` needs around the page."""
        return {"desk": None}

    def page(
        self, template: str, *, status: int = 200, notices: Sequence[Notice] = (), **shown: Any
    ) -> Response:
        context = {
            "t": self.say,
            "words": self.words,
            "language": self.words.language,
            "url": self.url,
            "again": self.again,
            "path": self.request.url.path,
            "here": self.again() if self.request.method == "GET" else self.back(),
            "query": dict.fromkeys(["cursor", "event", "view"], "") | dict(self.query),
            "form_key": self.form_key,
            "form_id": partial(new_form_id, self.deployment),
            "now": moment(self.deployment.now()),
            "notices": [*self._left_notices(), *notices],
        }
        html = templates.get_template(f"{template}.html").render(context | self.frame() | shown)
        response = HTMLResponse(html, status)
        if _NOTICE_COOKIE in self.request.cookies:
            response.delete_cookie(_NOTICE_COOKIE)
        return response

    def redirect(self, url: str, *notices: Notice, place: str | None = None) -> Response:
        """Redirect. A form that leads back to its page leads to the element `at-<id>` of the record in its path."""
        place = place or next(iter(self.request.path_params.values()), None)
        if place and self.request.method == "POST" and urlsplit(url).path == urlsplit(self.back()).path:
            url = urlsplit(url)._replace(fragment=f"at-{quote(place)}").geturl()
        response = RedirectResponse(url, 303)
        if notices:
            self.set_cookie(response, _NOTICE_COOKIE, seal_link_value(self.deployment, "notice", notices))
        return response

    def download(self, name: str, media_type: str, lines: Iterable[str]) -> Response:
        return StreamingResponse(lines, media_type=media_type, headers=attachment(name))

    def download_export(
        self, principal: Principal, tenant: str, subject_id: str, *, everything: bool = False
    ) -> Response:
        """Read whole first, so that a slow download holds no transaction open."""
        export = export_lines(self.deployment, principal, tenant, subject_id, everything=everything)
        lines = [f"{text.spelt(line)}\n" for line in export]
        return self.download(f"memvet-export-{subject_id}.jsonl", "application/x-ndjson", lines)

    def set_cookie(self, response: Response, name: str, value: str, **more: Any) -> None:
        # Lax, because a strict cookie would be left behind when a sign-in link is opened from a mail.
        secure = self.request.url.scheme == "https"
        response.set_cookie(name, value, httponly=True, samesite="lax", secure=secure, **more)

    def explain(self, error: MemvetError | ValidationError) -> str:
        if isinstance(error, ValidationError):
            return self.say("fault.field", name=".".join(map(str, error.errors()[0]["loc"])))
        return self.words.error(error)

    def failure(self, error: MemvetError | ValidationError) -> Response:
        """Answer an error. A form that fails leads back to its page. Anything else gets a page of its own."""
        detail = self.explain(error)
        status = error.status if isinstance(error, MemvetError) else InvalidInput.status
        kind = _TITLES.get(status, "invalid")
        if isinstance(error, ApprovalNeeded):
            return self.redirect(self.url("/approvals"), ("warning", detail))
        if self.request.method == "POST" and kind not in ("denied", "unavailable"):
            return self.redirect(self.back(), ("failed", detail))
        # The menu reads the ledger, which may be what is down.
        shown_in = Visit(self.request, self.form) if kind == "unavailable" else self
        return shown_in.page("message", status=status, key=f"error.{kind}", detail=detail, back=self.back())

    def _left_notices(self) -> list[Notice]:
        try:
            return list(
                open_link_value(self.deployment, "notice", self.request.cookies.get(_NOTICE_COOKIE, ""))
            )
        except NotFound:
            return []


def local_address(given: str) -> str:
    is_local = given.startswith("/") and given[1:2] not in ("/", "\\") and given.isprintable()
    return given if is_local else "/"


def attachment(name: str) -> dict[str, str]:
    """Make the header of a download. The name may hold a person's id, of which it keeps what a file system takes."""
    stem, _, suffix = re.sub(r"[^\w.@+-]", "_", name).rpartition(".")
    safe = f"{stem[:70]}.{suffix}"
    spelt = f'filename="{safe}"' if safe.isascii() else f"filename*=UTF-8''{quote(safe)}"
    return {"Content-Disposition": f"attachment; {spelt}"}


async def _posted(request: Request) -> FormData:
    return (
        await request.form(max_files=0, max_fields=_MOST_FIELDS) if request.method == "POST" else FormData()
    )


def _open_visit(request: Request, form: Annotated[FormData, Depends(_posted)]) -> Visit:
    visit = Visit(request, form)
    if request.method == "POST" and request.headers.get("sec-fetch-site", "none") not in (
        "same-origin",
        "none",
    ):
        raise Denied(visit.say("fault.form"))
    if any(
        "\x00" in value
        for _, value in (*visit.query.multi_items(), *form.multi_items())
        if isinstance(value, str)
    ):
        raise InvalidInput(visit.say("fault.nul"))
    if repeats.acts_once(request):
        contents = [request.url.path, request.url.query, form.multi_items()]
        sent = request.state.sent_form = SentForm(visit.deployment, visit.field("form_id"), contents)
        # Before the sender is identified, since the first post may have ended their access.
        if answer := sent.first_answer():
            raise Interruption(repeats.repeated(answer))
    return visit


Anyone = Annotated[Visit, Depends(_open_visit)]


class _Page(APIRoute):
    """Answers with a page where the API would answer with JSON, and always under the strict headers."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_in_turn(request: Request) -> Response:
            """Let a repeat wait for the first post, without a thread. If that one fails, the repeat acts."""
            deadline = time.monotonic() + _REPEAT_WAITS_SECONDS
            while time.monotonic() < deadline:
                try:
                    return await handle(request)
                except StillRunning:
                    await asyncio.sleep(_REPEAT_POLLS_SECONDS)
            raise StillRunning

        async def answer(request: Request) -> Response:
            result = None
            try:
                response = result = await handle_in_turn(request)
            except Interruption as interruption:
                response = interruption.response
            except (MemvetError, ValidationError) as error:
                response = await run_in_threadpool(request.state.visit.failure, error)
                result = response if isinstance(error, ApprovalNeeded) else None
            finally:
                if sent := getattr(request.state, "sent_form", None):
                    await run_in_threadpool(repeats.settle_form, sent, result)
            response.headers.update(_HEADERS)
            return response

        return answer


def pages() -> APIRouter:
    return APIRouter(route_class=_Page, include_in_schema=False)


def missing_page(request: Request) -> Response:
    visit = Visit(request, FormData())
    response = visit.page("message", status=404, key="error.not_found", detail=None, back="/", here="/")
    response.headers.update(_HEADERS)
    return response


def _language(request: Request) -> str:
    """Give the reader's choice, or else the first of ours that their browser names."""
    accepted = [part.strip()[:2].lower() for part in request.headers.get("accept-language", "").split(",")]
    return next(
        language
        for language in (request.cookies.get(LANGUAGE_COOKIE), *accepted, *LOCALES)
        if language in LOCALES
    )
