"""The outgoing topics, behind a blocking call, since the outbox is drained inside a transaction."""

import asyncio
import threading
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from memvet.errors import Unavailable
from memvet.schemas.settings import Broker

_PATIENCE_SECONDS = 20


class Outgoing(NamedTuple):
    topic: str
    key: bytes
    value: bytes


class TopicSink:
    def __init__(self, broker: Broker, connection_options: dict[str, Any]) -> None:
        self._options = connection_options
        self._broker = broker
        self._producer: Any = None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="topics", daemon=True).start()

    def send(self, records: Sequence[Outgoing]) -> None:
        """Returns once the broker has them all. After `Unavailable` some may have arrived: send them again."""
        try:
            self._run(self._send(records))
        except (KafkaError, TimeoutError) as error:
            raise Unavailable(f"Kafka did not take the outgoing records ({type(error).__name__}).") from error

    def close(self) -> None:
        if self._producer:
            with suppress(KafkaError, TimeoutError):
                self._run(self._producer.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(asyncio.wait_for(work, _PATIENCE_SECONDS), self._loop).result()

    async def _send(self, records: Sequence[Outgoing]) -> None:
        if self._producer is None:
            producer = AIOKafkaProducer(**self._options, enable_idempotence=True, max_batch_size=256 * 1024)
            try:
                await producer.start()
            except KafkaError:
                await producer.stop()
                raise
            self._producer = producer
        topic = self._broker.topic
        await asyncio.gather(
            *[await self._producer.send(topic(record.topic), record.value, record.key) for record in records]
        )
