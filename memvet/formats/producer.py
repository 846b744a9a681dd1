"""A Kafka producer that outlives a refused batch or an outage."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import Any

from memvet.formats.kafka import connection_options, unreachable
from memvet.schemas.settings import Broker

# The topic without its prefix, the key, the value and the headers.
Record = tuple[str, bytes, bytes, Sequence[tuple[str, bytes]]]

_STOP_SECONDS = 1


class Producer:
    """Connects at its first send. aiokafka loads only then, so that a client without Kafka needs none."""

    def __init__(self, broker: Broker, patience_seconds: float) -> None:
        self._broker, self._patience = broker, patience_seconds
        self._options = connection_options(broker)
        self._running: Any = None
        self._deliveries: set[asyncio.Future[Any]] = set()
        self._starting = asyncio.Lock()

    async def send(self, records: Iterable[Record]) -> None:
        """Return once the broker has them all. After `Unavailable` some may have arrived: send them again."""
        from aiokafka.errors import KafkaError

        producer, pending = None, []
        try:
            async with asyncio.timeout(self._patience):
                producer = await self._started()
                for name, key, value, headers in records:
                    delivery = await producer.send(
                        self._broker.topic(name), value, key, headers=list(headers)
                    )
                    pending.append(delivery)
                    self._deliveries.add(delivery)
                await asyncio.gather(*pending)
        except (KafkaError, TimeoutError) as error:
            # A lost batch has used up its sequence numbers, and the broker refuses all that follow them.
            if producer is self._running:
                await self.close()
            raise unreachable(self._broker, error) from error
        finally:
            self._deliveries.difference_update(pending)
            for delivery in pending:
                if not (delivery.cancel() or delivery.cancelled()):
                    delivery.exception()  # Or asyncio would log each one as never retrieved.

    async def close(self) -> None:
        """Disconnect at once. A send that is still waiting fails."""
        producer, self._running = self._running, None
        if producer is not None:
            from aiokafka.errors import ProducerClosed

            for delivery in self._deliveries:
                if not delivery.done():
                    delivery.set_exception(ProducerClosed())
            await _stop(producer)

    async def _started(self) -> Any:
        from aiokafka import AIOKafkaProducer

        async with self._starting:
            if self._running is None:
                producer = AIOKafkaProducer(
                    **self._options, enable_idempotence=True, max_batch_size=256 * 1024
                )
                try:
                    await producer.start()
                except BaseException:
                    await _stop(producer)
                    raise
                self._running = producer
            return self._running


async def _stop(producer: Any) -> None:
    """Drop what is unsent. aiokafka's own `stop` would wait for the broker's return."""
    producer._closed = True
    if sending := producer._sender.sender_task:
        sending.cancel()
        await asyncio.wait([sending], timeout=_STOP_SECONDS)
    await producer.client.close()
