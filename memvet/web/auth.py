"""The one way from a request to a principal, for the API and the console alike."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request

from memvet.errors import Denied
from memvet.services.access import tokens
from memvet.services.access.sign_in import principal_of
from memvet.services.runtime.principal import Principal
from memvet.web.options import Options

PROXY_SECRET_HEADER = "X-Memvet-Proxy-Secret"


def identify_request(request: Request, token: str | None = None) -> Principal:
    """Find the principal by `token` (the console's cookie), else the bearer token, else the sign-in proxy's word.

    Raises `Denied`. It reads the ledger, so call it from a thread, as a plain `def` route is.
    """
    deployment = request.app.state.deployment
    provider = request.app.state.options.provider
    request.app.state.refusals.flush()
    bearer = bearer_token(request)
    with audited(request, "console" if token else "api" if bearer else "proxy", token or bearer):
        if not token and provider and "." in bearer:  # None of our own has a dot.
            return principal_of(deployment, provider.settings, provider.claims_of(bearer))
        if token or bearer:
            return tokens.identify(deployment, token or bearer)
        if name := _vouched_name(request):
            return tokens.identify_reviewer(deployment, name)
    raise Denied("Send a token, as `Authorization: Bearer …`.")


@contextmanager
def audited(request: Request, entrance: str, token: str | None = None) -> Iterator[None]:
    """Log a `Denied` that leaves the block as a refused sign-in."""
    try:
        yield
    except Denied as error:
        request.app.state.refusals.record(entrance, error, token)
        raise


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_secret(given: str, secret: str | None) -> bool:
    return bool(secret) and hmac.compare_digest(given.encode(), (secret or "").encode())


def _vouched_name(request: Request) -> str | None:
    options: Options = request.app.state.options
    names = request.headers.getlist(options.proxy_header)
    if not (names and is_secret(request.headers.get(PROXY_SECRET_HEADER, ""), options.proxy_secret)):
        return None
    if len(names) > 1:
        raise Denied(f"The proxy must replace {options.proxy_header}, and not add to it.")
    # The proxy vouches for whatever the browser sends, another site's forms included.
    site = request.headers.get("sec-fetch-site", "none")
    if request.method != "GET" and site not in ("same-origin", "none"):
        raise Denied("Another site cannot act in a reviewer's name.")
    return names[0].encode("latin-1").decode(errors="replace").strip()
