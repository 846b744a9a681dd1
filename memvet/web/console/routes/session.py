"""Signing in and out, choosing a language, and turning a filter form into an address."""

import re
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from fastapi import Response

from memvet.errors import Denied, NotFound
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import DAY
from memvet.services.access.sealed_links import open_link_value, seal_link_value
from memvet.services.access.sign_in import open_session
from memvet.services.access.tokens import end_session, identify
from memvet.web.auth import audited, is_secret
from memvet.web.console.desk import SESSION_COOKIE, Desk, at
from memvet.web.console.filters import SEALED, Filters
from memvet.web.console.repeats import repeatable
from memvet.web.console.visit import LANGUAGE_COOKIE, Anyone, Visit, local_address, pages
from memvet.web.console.words import LOCALES

if TYPE_CHECKING:
    from memvet.web.oidc import Attempt, Provider

_ATTEMPT_COOKIE = "memvet_sign_in"
_ATTEMPT_SECONDS = 900
_CALLBACK = "/sign-in/callback"
_PAGE_PATH = re.compile(r"(?!.*(sign-in|language))[\w/-]+")
_LONGEST_ADDRESS = 2000  # It must fit in the attempt's cookie.

router = pages()
SignedIn = Annotated[Desk, at("queue")]  # A section that every role may open.


@router.get("/sign-in")
def sign_in_by_link(visit: Anyone) -> Response:
    token = visit.query.get("token")
    has_provider = visit.request.app.state.options.provider is not None
    return visit.page("sign_in", has_provider=has_provider) if token is None else _sign_in(visit, token)


@router.post("/sign-in")
@repeatable
def sign_in_by_form(visit: Anyone) -> Response:
    return _sign_in(visit, visit.field("token"))


@router.get("/sign-in/provider")
def go_to_provider(visit: Anyone) -> Response:
    url, attempt = _provider(visit).begin(_callback_url(visit))
    response = visit.redirect(url)
    sealed = seal_link_value(visit.deployment, "sign-in", {**attempt, "next": _next_page(visit)})
    visit.set_cookie(response, _ATTEMPT_COOKIE, sealed, max_age=_ATTEMPT_SECONDS, path=_CALLBACK)
    return response


@router.get(_CALLBACK)
def return_from_provider(visit: Anyone) -> Response:
    try:
        attempt = open_link_value(visit.deployment, "sign-in", visit.request.cookies.get(_ATTEMPT_COOKIE, ""))
    except NotFound:
        attempt = {}
    page = attempt.get("next", "/")
    try:
        with audited(visit.request, "provider"):
            response = _enter(visit, _session_from_provider(visit, attempt), page)
    except Denied as error:
        response = _refuse(visit, visit.words.error(error), page)
    response.delete_cookie(_ATTEMPT_COOKIE, path=_CALLBACK)
    return response


@router.post("/sign-out")
@repeatable
def sign_out(desk: SignedIn) -> Response:
    end_session(*desk.caller)
    response = desk.redirect("/sign-in")
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/language")
def choose_language(visit: Anyone) -> Response:
    response = visit.redirect(visit.back())
    if (language := visit.query.get("to", "")) in LOCALES:
        visit.set_cookie(response, LANGUAGE_COOKIE, language, max_age=int(365 * DAY))
    return response


@router.post("/filter")
@repeatable
def apply_filters(desk: SignedIn) -> Response:
    """Posted, because what can name a person must be sealed before it is in an address."""
    given = {name: value for name in Filters.__dataclass_fields__ if (value := desk.field(name))}
    given |= {name: desk.seal(given[name]) for name in SEALED if name in given}
    return desk.redirect(desk.url(urlsplit(desk.back()).path, **given))


def _sign_in(visit: Visit, token: str) -> Response:
    try:
        with audited(visit.request, "console", token):
            identify(visit.deployment, token).require(AUDITORS)
    except Denied:
        return _refuse(visit, visit.say("sign_in.refused"), _next_page(visit))
    return _enter(visit, token, _next_page(visit))


def _next_page(visit: Visit) -> str:
    """Give where to go after signing in: a page of this server, and neither a download nor another sign-in."""
    page = local_address(visit.query.get("next", ""))
    return page if _PAGE_PATH.fullmatch(urlsplit(page).path) and len(page) <= _LONGEST_ADDRESS else "/"


def _session_from_provider(visit: Visit, attempt: "Attempt") -> str:
    provider = _provider(visit)
    if not is_secret(visit.query.get("state", ""), attempt.get("state")):
        raise Denied("This sign-in did not begin in this browser, or took too long.", code="stale_sign_in")
    if not (code := visit.query.get("code")):
        raise Denied("The provider did not confirm this sign-in.", code="unconfirmed")
    return open_session(
        visit.deployment, provider.settings, provider.finish(_callback_url(visit), code, attempt)
    ).token


def _enter(visit: Visit, token: str, page: str) -> Response:
    """Set the session's cookie, and redirect, so that the token or the code leaves the address bar."""
    response = visit.redirect(page)
    visit.set_cookie(response, SESSION_COOKIE, token)
    return response


def _refuse(visit: Visit, message: str, page: str) -> Response:
    response = visit.redirect(visit.url("/sign-in", next=None if page == "/" else page), ("failed", message))
    response.delete_cookie(SESSION_COOKIE)  # Or whoever failed would go on as the person before them.
    return response


def _provider(visit: Visit) -> "Provider":
    provider: Provider | None = visit.request.app.state.options.provider
    if provider is None:
        raise NotFound("This server has no identity provider.")
    return provider


def _callback_url(visit: Visit) -> str:
    server = visit.request.app.state.options.public_url or str(visit.request.base_url).rstrip("/")
    return server + _CALLBACK
