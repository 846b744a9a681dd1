"""Writes as sealed, signed Kafka records. Their decisions, and every read, come over HTTP."""

import asyncio
import math
import time
from contextlib import suppress
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memvet.client.fields import checked
from memvet.client.http import HttpTransport
from memvet.client.tracing import trace_headers
from memvet.errors import NotFound, Refused, Unavailable
from memvet.formats.producer import Producer
from memvet.schemas.decision import Decision
from memvet.schemas.settings import Broker, Mechanism

if TYPE_CHECKING:
    from memvet.formats.sealing import Sealer

_KEY_SECONDS = 60  # Another ledger behind the same URL has another key.
_LONGEST_WAIT_SECONDS = 30  # The server's limit for one request.
_PAUSE_SECONDS = 0.1


class Kafka:
    """The broker that a client writes to, and the writer's private key.

    `remember`, `remember_many` and `forget` then send a sealed, signed record, and await its decision over
    HTTP. The key and the token must be the same writer's. The other arguments are those of the commands' Kafka
    flags. A key writes about any subject, so give none to an agent that must keep to one.

    Under a `candidate_id` that is already decided you get the earlier decision, whatever you send. The gate
    still rejects other content under a used id.
    """

    def __init__(
        self,
        address: str,
        *,
        key_file: str | PathLike[str],
        prefix: str = "memvet",
        tls: bool = False,
        ca_file: str | PathLike[str] | None = None,
        username: str | None = None,
        password: str | None = None,
        mechanism: Mechanism = "PLAIN",
        cert_file: str | PathLike[str] | None = None,
        cert_key_file: str | PathLike[str] | None = None,
        token_file: str | PathLike[str] | None = None,
        token_url: str | None = None,
        scope: str | None = None,
        extensions: str | None = None,
    ) -> None:
        if not all(map(find_spec, ("aiokafka", "cryptography", "nacl"))):
            raise ImportError("Writing through Kafka needs memvet-client[kafka]. Install that extra.")
        from memvet.formats.signing import Signer

        self._signer = Signer.from_file(Path(key_file))
        self._broker = checked(
            Broker,
            address=address,
            prefix=prefix,
            tls=tls,
            ca_file=ca_file,
            username=username,
            password=password,
            mechanism=mechanism,
            cert_file=cert_file,
            cert_key_file=cert_key_file,
            token_file=token_file,
            token_url=token_url,
            scope=scope,
            extensions=extensions,
        )


class KafkaTransport(HttpTransport):
    def __init__(self, url: str, token: str, timeout: float, kafka: Kafka) -> None:
        super().__init__(url, token, timeout)
        self._signer, self._producer = kafka._signer, Producer(kafka._broker, timeout)
        self._sealer: Sealer | None = None
        self._sealer_due = 0.0

    async def submit(self, candidate: dict[str, Any]) -> Decision:
        return (await self.submit_many([candidate]))[0]

    async def submit_many(self, candidates: list[dict[str, Any]]) -> list[Decision]:
        deadline = time.monotonic() + self._timeout
        sealer = await self._current_sealer(candidates[0]["tenant_id"])  # A client has one tenant.
        trace = [(name, header.encode()) for name, header in trace_headers().items()]
        await self._producer.send(
            ("candidates", key, value, [*headers, *trace])
            for key, value, headers in map(sealer.record, candidates)
        )
        return [await self._awaited(candidate, deadline) for candidate in candidates]

    async def _awaited(self, candidate: dict[str, Any], deadline: float) -> Decision:
        while (left := deadline - time.monotonic()) > 0:
            with suppress(NotFound):
                wait = min(math.ceil(left), _LONGEST_WAIT_SECONDS)
                return await self.decision(candidate["tenant_id"], candidate["candidate_id"], wait)
            await asyncio.sleep(_PAUSE_SECONDS)
        raise Unavailable(
            "Kafka has the candidate, but no decision came in time. Check that a worker runs, and that the key "
            "and the token are the same writer's."
        )

    async def close(self) -> None:
        await self._producer.close()
        await super().close()

    async def _current_sealer(self, tenant: str) -> "Sealer":
        from memvet.formats.sealing import Sealer

        if self._sealer is None or time.monotonic() > self._sealer_due:
            try:
                key = await self.sealing_key(tenant)
            except NotFound:
                raise Refused(
                    "Nothing was sent: this server has no key to seal to. Upgrade it first."
                ) from None
            self._sealer, self._sealer_due = Sealer(key, self._signer), time.monotonic() + _KEY_SECONDS
        return self._sealer
