"""`memvet serve`."""

import logging
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memvet.cli.options import INDEX_WAIT_SECONDS, Json, Kafka, Stores, command, operator, shared_option
from memvet.cli.output import emit, say
from memvet.cli.stream import AllowUnsigned, Partitions, unsigned_in
from memvet.errors import IndexBusy, Unavailable

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from memvet.services.runtime.deployment import Deployment
    from memvet.streams.worker import Worker
    from memvet.web.oidc import Provider

app = typer.Typer()

_SIGN_IN_HOURS = 12
_SECRET = re.compile(r"[!-~]{16,}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
# The console's links begin at the root, so it cannot be served under a path.
_ORIGIN = re.compile(r"https?://[^/?#@\s]+/?")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listening:
    port: Annotated[
        int, shared_option("PORT", "The port to listen on. 0 picks a free one.", min=0, max=65535)
    ] = 8470
    host: Annotated[str, "The address to listen on. Beyond loopback, it needs TLS or --behind-proxy."] = (
        "127.0.0.1"
    )
    tls_cert: Annotated[Path | None, "The certificate chain, in PEM. It is read at the start."] = None
    tls_key: Annotated[Path | None, "That certificate's private key, in PEM."] = None
    behind_proxy: Annotated[
        bool,
        shared_option(
            "BEHIND_PROXY",
            "A proxy in front does TLS. X-Forwarded-Proto is believed, so let only the proxy reach the port.",
            "--behind-proxy",
        ),
    ] = False
    public_url: Annotated[
        str | None, "The origin to put in links, such as https://memvet.example.org, with no path."
    ] = None
    proxy_secret: Annotated[
        str | None, "Trust a sign-in proxy that sends this, of 16 characters or more."
    ] = None
    proxy_header: Annotated[str, "The header in which that proxy names the person."] = "X-Forwarded-User"
    oidc: Annotated[
        Path | None,
        "Sign people in with the OpenID Connect provider of this YAML file. memvet always uses PKCE, "
        "and takes an access token until 30 seconds after it expires.",
    ] = None
    oidc_client_secret: Annotated[str | None, "memvet's secret at that provider, if it has one."] = None
    metrics_token: Annotated[
        str | None,
        "A bearer token for /metrics alone, of 16 characters or more. It works while the ledger is down.",
    ] = None
    rate_limit: Annotated[int, shared_option("RATE_LIMIT", "Requests a minute, for each token.", min=1)] = (
        6000
    )
    sign_in_link: Annotated[
        bool | None,
        "Print a link that signs an operator in. It goes to standard output, so guard whatever collects that. "
        "Default: on, unless --oidc is given.",
    ] = None

    def check(self) -> None:
        from memvet.schemas.identity_provider import is_loopback

        if bool(self.tls_cert) != bool(self.tls_key):
            raise typer.BadParameter("give both, or neither", param_hint="--tls-cert and --tls-key")
        if not (is_loopback(self.host) or self.tls_cert or self.behind_proxy):
            raise typer.BadParameter(
                "tokens would cross the network in clear: add --tls-cert and --tls-key, or --behind-proxy",
                param_hint="--host",
            )
        secret = "use 16 or more ASCII characters, with no space"
        for option, given, form, advice in (
            ("--proxy-secret", self.proxy_secret, _SECRET, secret),
            ("--metrics-token", self.metrics_token, _SECRET, secret),
            ("--proxy-header", self.proxy_header, _HEADER_NAME, "name a header, such as X-Forwarded-Email"),
            (
                "--public-url",
                self.public_url,
                _ORIGIN,
                "write it as https://memvet.example.org, with no path",
            ),
        ):
            if given is not None and not form.fullmatch(given):
                raise typer.BadParameter(advice, param_hint=option)

    def provider(self) -> "Provider | None":
        if self.oidc is None:
            return None
        from memvet.formats.yaml_files import read_yaml
        from memvet.schemas.identity_provider import ProviderSettings
        from memvet.web.oidc import Provider

        return Provider(read_yaml(self.oidc, ProviderSettings), self.oidc_client_secret)

    def url(self, port: int) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}.get(self.host, self.host)
        return f"{'https' if self.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


@command(app)
def serve(
    listening: Listening,
    stores: Stores,
    kafka: Kafka,
    allow_unsigned: AllowUnsigned = None,
    partitions: Partitions = 12,
    json: Json = False,
) -> None:
    """Serve the HTTP API, MCP and the console.

    With --kafka it runs the worker too. With --json it prints its `url` and `sign_in` link once it answers. That link
    signs in as `operator:console`, for 12 hours or until the server stops.

    Logs are JSON, on standard error. A request's line has its method, route pattern, status, duration and token id, but
    no address, query or body. SIGTERM and SIGINT finish the worker's batch, give requests 10 seconds, and exit with 0.
    A request that is waiting for a decision then gets a 503.

    Commands on the same data folder keep working beside it, and their recalls go through it, under its policy. But
    `restore` refuses to run, and `doctor` does not compare the index with the ledger.
    """
    if allow_unsigned and not kafka.kafka:
        raise typer.BadParameter(
            "it is for records on Kafka, so it needs --kafka", param_hint="--allow-unsigned"
        )

    def make_worker(deployment: "Deployment") -> "Worker":
        from memvet.streams.worker import Worker

        return Worker(deployment, kafka.broker(), unsigned=unsigned_in(allow_unsigned), partitions=partitions)

    run_server(stores, listening, make_worker=make_worker if kafka.kafka else None, json=json)


def run_server(
    stores: Stores,
    listening: Listening,
    *,
    make_worker: "Callable[[Deployment], Worker] | None" = None,
    on_ready: Callable[[str], object] | None = None,
    json: bool = False,
    log_level: int = logging.INFO,
) -> None:
    """Serve until SIGINT or SIGTERM. The sign-in link is printed, and then given to `on_ready`."""
    listening.check()
    provider = listening.provider()

    from memvet.formats.logs import log_as_json
    from memvet.services.reports.health import warm_up
    from memvet.web.app import create_app
    from memvet.web.index_port import index_port
    from memvet.web.mcp import mount_mcp
    from memvet.web.options import Options
    from memvet.web.server import listen, serving
    from memvet.web.upkeep import keeping_house

    log_as_json(log_level)
    # A recall gives up the interpreter some fifty times, and beside a batch waits this long to get it back.
    sys.setswitchinterval(0.0002)
    stopping = threading.Event()
    with ExitStack() as stack:
        listener = stack.enter_context(listen(listening.host, listening.port))
        deployment = stack.enter_context(stores.open(create=True, follow_active_policy=True))
        try:
            warm_up(deployment, wait=INDEX_WAIT_SECONDS)
        except IndexBusy as error:
            logger.warning("Recalls will fail for now. %s", error)
        _on_signals(stack, stopping.set)
        if not deployment.index_handle.is_shared:
            stack.enter_context(index_port(deployment))
        worker = make_worker(deployment) if make_worker else None
        options = Options(
            proxy_secret=listening.proxy_secret,
            proxy_header=listening.proxy_header,
            provider=provider,
            metrics_token=listening.metrics_token,
            public_url=listening.public_url and listening.public_url.rstrip("/"),
            requests_per_minute=listening.rate_limit,
            is_stopping=stopping.is_set,
        )
        if worker:
            options = replace(options, is_ready=worker.is_ready)
        else:
            stack.enter_context(keeping_house(deployment))
        application = create_app(deployment, options)
        mount_mcp(application, partial(load_mcp, deployment))
        stack.callback(application.state.refusals.flush, early=True)
        stack.enter_context(
            serving(
                application,
                listener,
                tls_cert=listening.tls_cert,
                tls_key=listening.tls_key,
                behind_proxy=listening.behind_proxy,
            )
        )
        stack.callback(stopping.set)  # The worker takes the signals for itself, and may also fail.
        url = options.public_url or listening.url(listener.getsockname()[1])
        has_link = provider is None if listening.sign_in_link is None else listening.sign_in_link
        link = stack.enter_context(_sign_in_link(deployment, url)) if has_link else None
        if json:
            emit({"url": url, "sign_in": link})
        else:
            say(f"memvet is serving on {url}")
            if link:
                say(f"Sign in, for the next {_SIGN_IN_HOURS} hours, at:")
                say(link)
        if on_ready:
            on_ready(link or url)
        if worker:
            _on_signals(stack, sys.exit)  # Until the worker listens for them, it has nothing in hand.
            if not stopping.is_set():
                worker.run()
        else:
            # A signal can land on any thread, and Python handles it only when this one wakes.
            while not stopping.wait(0.5):
                pass


def load_mcp(deployment: "Deployment", api: "ASGIApp") -> "AbstractAsyncContextManager[ASGIApp]":
    from memvet.integrations.mcp_http import mcp_application

    return mcp_application(deployment, api)


def _on_signals(stack: ExitStack, act: Callable[[], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        stack.callback(signal.signal, number, signal.signal(number, lambda *_: act()))


@contextmanager
def _sign_in_link(deployment: "Deployment", url: str) -> Iterator[str]:
    """Issue an operator's sign-in link, which is good only within the block."""
    from memvet.schemas.token import CONSOLE, Origin
    from memvet.services.access.tokens import issue_token, revoke_token

    issued = issue_token(
        deployment,
        name=CONSOLE,
        role="operator",
        tenants=["*"],
        expires_in=_SIGN_IN_HOURS * 3600,
        origin=Origin(people=(operator().name,), is_session=True),
    )
    try:
        yield f"{url}/sign-in?token={issued.token}"
    finally:
        try:
            revoke_token(deployment, operator(), issued.token_id)
        except Unavailable:
            logger.warning("The ledger is down, so the sign-in link, token %s, stays good.", issued.token_id)
