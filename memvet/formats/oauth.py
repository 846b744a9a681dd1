"""Bearer tokens for Kafka's OAUTHBEARER: from a file, or by OAuth's client credentials grant."""

import asyncio
import threading
import time
from functools import cache
from urllib.parse import quote_plus

import httpx
from aiokafka.abc import AbstractTokenProvider

from memvet.schemas.settings import Broker

_PATIENCE_SECONDS = 10
_SHARE_OF_LIFE = 0.8


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Serves every connection to one broker, on any thread. aiokafka hides why one failed, so `failure` says."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker
        self._lock = threading.Lock()
        self._token, self._renew_at = "", 0.0
        self.failure: str | None = None

    async def token(self) -> str:
        try:
            token = await asyncio.to_thread(self._current)
        except OSError as error:  # aiokafka takes this for a failed connection, and tries again.
            self.failure = str(error)
            raise
        self.failure = None
        return token

    def extensions(self) -> dict[str, str]:
        pairs = (pair.partition("=") for pair in (self._broker.extensions or "").split(",") if pair)
        return {name: value for name, _, value in pairs}

    def _current(self) -> str:
        if path := self._broker.token_file:
            token = path.read_text("latin-1").strip()  # Each time, since something else renews it.
        else:
            with self._lock:
                if time.monotonic() >= self._renew_at:
                    self._token, life = self._granted()
                    self._renew_at = time.monotonic() + _SHARE_OF_LIFE * life
                token = self._token
        if not (token and token.isascii() and token.isprintable()):
            raise ConnectionError("The token is empty, or holds characters that no token has")
        return token

    def _granted(self) -> tuple[str, float]:
        broker = self._broker
        secret = broker.password.get_secret_value() if broker.password else ""
        try:
            response = httpx.post(
                broker.token_url or "",
                auth=(quote_plus(broker.username or ""), quote_plus(secret)),  # RFC 6749, section 2.3.1.
                data={"grant_type": "client_credentials"} | ({"scope": broker.scope} if broker.scope else {}),
                timeout=_PATIENCE_SECONDS,
            )
            if not response.is_success:
                raise ConnectionError(f"The token endpoint answered {response.status_code}")
            grant = response.json()
            return str(grant["access_token"]), float(grant.get("expires_in", 0))
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
            raise ConnectionError(f"The token endpoint gave no token ({type(error).__name__})") from None


@cache
def tokens_for(broker: Broker) -> _Tokens:
    return _Tokens(broker)
