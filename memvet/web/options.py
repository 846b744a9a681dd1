"""What can be set about the HTTP application."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memvet.web.oidc import Provider


@dataclass(frozen=True)
class Options:
    # Set: a proxy that sends this secret may name a reviewer in `proxy_header`.
    proxy_secret: str | None = field(default=None, repr=False)
    proxy_header: str = "X-Forwarded-User"
    provider: "Provider | None" = None  # Of OpenID Connect.
    metrics_token: str | None = field(default=None, repr=False)
    # Where people reach the server, for links. Unset: the address that a request came to.
    public_url: str | None = None
    requests_per_minute: int = 6000  # For each token.
    is_ready: Callable[[], bool] = lambda: True
    is_stopping: Callable[[], bool] = lambda: False
