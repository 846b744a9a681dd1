"""OpenID Connect: the authorization code flow with PKCE, and the provider's access tokens."""

import secrets
import ssl
import threading
import time
from typing import Any, TypedDict

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import ExpiredTokenError, InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import BaseModel

from memvet.errors import Denied, InvalidInput, Unavailable
from memvet.schemas.identity_provider import PrivateUrl, ProviderSettings

# None with a shared secret: a public key must never pass for one.
_ALGORITHMS = [*(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)), "Ed25519"]
_TIMEOUT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 30
_KEEP_KEYS_SECONDS = 900
_FETCH_PAUSE_SECONDS = (
    10  # Or anybody could make us call the provider, by naming a key that it does not have.
)


class Attempt(TypedDict):
    """What the browser keeps, sealed, while the person is at the provider."""

    state: str
    nonce: str
    verifier: str


class _Endpoints(BaseModel):
    issuer: str
    authorization_endpoint: PrivateUrl
    token_endpoint: PrivateUrl
    jwks_uri: PrivateUrl
    userinfo_endpoint: PrivateUrl | None = None


class Provider:
    """Safe to share between threads. It first calls the provider when somebody signs in."""

    def __init__(self, settings: ProviderSettings, client_secret: str | None = None) -> None:
        self.settings, self._secret = settings, client_secret
        try:
            self._tls = ssl.create_default_context(cafile=settings.ca_file)
        except OSError as error:
            raise InvalidInput(f"Cannot use {settings.ca_file} as a CA file: {error.strerror}.") from None
        self._lock = threading.Lock()
        self._published: tuple[_Endpoints, KeySet] | None = None
        self._fetched_at = self._tried_at = float("-inf")
        self._fault = ""

    def begin(self, redirect_uri: str) -> tuple[str, Attempt]:
        """Give the address to which the browser goes."""
        attempt = Attempt(
            state=secrets.token_urlsafe(), nonce=secrets.token_urlsafe(), verifier=secrets.token_urlsafe(48)
        )
        with self._client(redirect_uri) as client:
            url, _ = client.create_authorization_url(
                self._discover()[0].authorization_endpoint,
                attempt["state"],
                attempt["verifier"],
                nonce=attempt["nonce"],
            )
        return url, attempt

    def finish(self, redirect_uri: str, code: str, attempt: Attempt) -> dict[str, Any]:
        """Redeem a code, and give the person's verified claims."""
        endpoints, _ = self._discover()
        try:
            with self._client(redirect_uri) as client:
                tokens = client.fetch_token(
                    endpoints.token_endpoint,
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=attempt["verifier"],
                )
                token = self._verified(tokens.get("id_token") or "", self.settings.client_id)
                expected = {"client_id": self.settings.client_id, "nonce": attempt["nonce"]}
                CodeIDToken(token.claims, token.header, params=expected).validate(leeway=_CLOCK_SKEW_SECONDS)
                wanted = {self.settings.name_claim, self.settings.groups_claim}
                if wanted <= token.claims.keys() or not endpoints.userinfo_endpoint:
                    return token.claims
                more = client.get(endpoints.userinfo_endpoint).raise_for_status().json()
        except (AuthlibBaseError, JoseError):
            raise Denied("The provider did not confirm this sign-in.", code="unconfirmed") from None
        except (httpx2.HTTPError, ValueError) as error:
            raise Unavailable(f"The identity provider did not answer ({type(error).__name__}).") from None
        if not isinstance(more, dict) or more.get("sub") != token.claims["sub"]:
            raise Denied("The provider did not confirm this sign-in.", code="unconfirmed")
        return more | token.claims

    def claims_of(self, access_token: str) -> dict[str, Any]:
        """Give the verified claims of a bearer token."""
        if self.settings.audience is None:
            raise Denied("This server takes no access token of the provider: it has no audience.")
        claims = self._verified(access_token, self.settings.audience).claims
        if "nonce" in claims and self.settings.audience == self.settings.client_id:
            raise Denied("This is an ID token. Send an access token.")
        return claims

    def _verified(self, text: str, audience: str) -> jwt.Token:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        rules = jwt.JWTClaimsRegistry(
            leeway=_CLOCK_SKEW_SECONDS,
            iss={"essential": True, "value": self.settings.issuer},
            aud={"essential": True, "value": audience},
            sub={"essential": True},
            exp={"essential": True},
        )
        try:
            try:
                token = jwt.decode(text, self._discover()[1], registry=registry)
            except InvalidKeyIdError:  # The provider may have a new key.
                token = jwt.decode(text, self._discover(again=True)[1], registry=registry)
            rules.validate(token.claims)
        except ExpiredTokenError:
            raise Denied("The provider's token has expired.") from None
        except (JoseError, ValueError, TypeError):
            raise Denied("The token is not one that the provider signed for memvet.") from None
        return token

    def _discover(self, *, again: bool = False) -> tuple[_Endpoints, KeySet]:
        def is_fresh() -> bool:
            return time.monotonic() < self._fetched_at + _KEEP_KEYS_SECONDS

        if again or not is_fresh():
            with self._lock:
                if time.monotonic() >= self._tried_at + _FETCH_PAUSE_SECONDS:
                    self._fetch()
                    self._tried_at = time.monotonic()
        # Old keys are not used: the provider may have withdrawn one.
        if self._published is None or not is_fresh():
            raise Unavailable(self._fault)
        return self._published

    def _fetch(self) -> None:
        issuer = self.settings.issuer
        try:
            with httpx2.Client(verify=self._tls, timeout=_TIMEOUT_SECONDS) as http:
                found = http.get(f"{issuer.rstrip('/')}/.well-known/openid-configuration").raise_for_status()
                endpoints = _Endpoints.model_validate_json(found.content)
                if endpoints.issuer != issuer:
                    self._fault = f"The identity provider calls itself {endpoints.issuer}, and not {issuer}."
                    return
                keys = KeySet.import_key_set(http.get(endpoints.jwks_uri).raise_for_status().json())
        except (httpx2.HTTPError, JoseError, ValueError, LookupError, TypeError) as error:
            self._fault = f"The identity provider {issuer} gave no usable settings ({type(error).__name__})."
            return
        self._published, self._fetched_at = (endpoints, keys), time.monotonic()

    def _client(self, redirect_uri: str) -> OAuth2Client:
        return OAuth2Client(
            self.settings.client_id,
            self._secret,
            scope=" ".join(dict.fromkeys(["openid", *self.settings.scopes])),
            redirect_uri=redirect_uri,
            code_challenge_method="S256",
            leeway=0,
            verify=self._tls,
            timeout=_TIMEOUT_SECONDS,
        )
