"""A real OpenID Connect provider on loopback: npm's `oidc-provider`, with its own login pages."""

import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from authlib.integrations.httpx_client import OAuth2Client

from tests.infrastructure.host import LOOPBACK, free_port, launch
from tests.infrastructure.npm import node_modules

VERSION = "8.8.1"  # 9 does not start on the Node.js of Debian 12.
AUDIENCE = "urn:memvet"

_SCRIPT = Path(__file__).with_name("oidc_provider.mjs")


class IdentityProvider:
    """A login is `NAME+GROUP+GROUP`, and its email is `NAME@bank.example`. Each start makes a new signing key."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._port = folder, free_port()
        self.issuer, self.client_secret = f"http://{LOOPBACK}:{self._port}", secrets.token_hex(16)
        (folder / "node_modules").symlink_to(node_modules("oidc-provider", VERSION))
        shutil.copy(_SCRIPT, folder)

    def start(self) -> None:
        command = ["node", self._folder / _SCRIPT.name, str(self._port), self.client_secret]
        self._process = launch(command, self._folder / "provider.log", self._answers)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def settings(self, **groups) -> dict:
        """The file of `--oidc`. Each keyword is a group, with its role and its tenants."""
        rules = [
            {"group": name, "role": role, "tenants": tenants} for name, (role, *tenants) in groups.items()
        ]
        return {"issuer": self.issuer, "client_id": "memvet", "audience": AUDIENCE, "groups": rules}

    def log_in(self, authorization_url: str, login: str) -> str:
        """Fill in the provider's forms as a browser would, and give the address to which it sends the person."""
        with httpx.Client(base_url=self.issuer) as browser:
            answer = browser.get(authorization_url)
            while "/sign-in/callback" not in (address := answer.headers["location"]).partition("?")[0]:
                answer = browser.get(address)
                if prompt := re.search(r'name="prompt" value="(\w+)"', answer.text):
                    answer = browser.post(
                        address, data={"prompt": prompt[1], "login": login, "password": "x"}
                    )
        return address

    def tokens(self, login: str, audience: str = AUDIENCE) -> dict:
        """What a person's own tool would get: an `access_token` for the API, and an `id_token`."""
        verifier, back = secrets.token_urlsafe(48), f"http://{LOOPBACK}/sign-in/callback"
        with OAuth2Client(
            "terminal", scope="openid api", redirect_uri=back, code_challenge_method="S256"
        ) as tool:
            url, _ = tool.create_authorization_url(
                f"{self.issuer}/auth", None, verifier, resource=audience, nonce="n"
            )
            return tool.fetch_token(
                f"{self.issuer}/token",
                authorization_response=self.log_in(url, login),
                code_verifier=verifier,
                resource=audience,
            )

    def _answers(self) -> bool:
        try:
            return httpx.get(f"{self.issuer}/jwks").is_success
        except httpx.TransportError:
            return False


@contextmanager
def identity_provider() -> Iterator[IdentityProvider]:
    with tempfile.TemporaryDirectory(prefix="memvet-oidc-") as folder:
        provider = IdentityProvider(Path(folder))
        provider.start()
        try:
            yield provider
        finally:
            provider.stop()
