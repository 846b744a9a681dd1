"""Signing in and out, choosing a language, and turning a filter form into an address."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Response

from memvet.errors import Denied
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import DAY
from memvet.services.access.tokens import identify
from memvet.web.console.desk import SESSION_COOKIE, Desk, at
from memvet.web.console.filters import Filters
from memvet.web.console.visit import LANGUAGE_COOKIE, Anyone, Visit, pages
from memvet.web.console.words import LOCALES

router = pages()
SignedIn = Annotated[Desk, at("queue")]  # A section that every role may open.


@router.get("/sign-in")
def sign_in_by_link(visit: Anyone) -> Response:
    token = visit.query.get("token")
    return visit.page("sign_in") if token is None else _sign_in(visit, token)


@router.post("/sign-in")
def sign_in_by_form(visit: Anyone) -> Response:
    return _sign_in(visit, visit.field("token"))


@router.post("/sign-out")
def sign_out(desk: SignedIn) -> Response:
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
def apply_filters(desk: SignedIn) -> Response:
    """Posted, because a source's name can name a person, and must be sealed before it is in an address."""
    given = {name: value for name in Filters.__dataclass_fields__ if (value := desk.field(name))}
    if "source" in given:
        given["source"] = desk.seal(given["source"])
    return desk.redirect(desk.url(urlsplit(desk.back()).path, **given))


def _sign_in(visit: Visit, token: str) -> Response:
    """Set the session's cookie, and redirect, so that the token leaves the address bar."""
    try:
        identify(visit.deployment, token).require(AUDITORS)
    except Denied:
        response = visit.redirect("/sign-in", ("failed", visit.say("sign_in.refused")))
        response.delete_cookie(SESSION_COOKIE)  # Or whoever failed would go on as the person before them.
        return response
    response = visit.redirect("/")
    visit.set_cookie(response, SESSION_COOKIE, token)
    return response
