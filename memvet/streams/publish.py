"""Seal and sign candidates, and send them to the candidates topic."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from memvet.formats.kafka import connection_options, unreachable
from memvet.formats.occurrences import numbered
from memvet.formats.sealing import Sealer
from memvet.schemas.policy import Retention
from memvet.schemas.raw import RawRecord
from memvet.schemas.settings import Broker
from memvet.streams.topics import CANDIDATES, ensure_topics

_IN_FLIGHT = 2000
_PATIENCE_SECONDS = 60


async def publish(
    broker: Broker,
    sealer: Sealer,
    records: Iterable[RawRecord],
    retention: Retention,
    on_unreadable: Callable[[RawRecord], None],
) -> int:
    """Send records, and give how many the broker took. An unreadable one is reported, and the rest go on."""
    await ensure_topics(broker, retention, names=(CANDIDATES,))
    producer = AIOKafkaProducer(
        **connection_options(broker), enable_idempotence=True, max_batch_size=256 * 1024
    )
    remaining, pending, count = numbered(records), [], 0
    try:
        await producer.start()
        # Reading happens off the loop, so that a slow pipe does not hold back what has been read.
        while (record := await asyncio.to_thread(next, remaining, None)) is not None:
            if record.fields is None:
                on_unreadable(record)
                continue
            key, value, headers = sealer.record(record.fields)
            pending.append(await producer.send(broker.topic(CANDIDATES), value, key, headers=headers))
            count += 1
            if len(pending) == _IN_FLIGHT:
                await asyncio.wait_for(asyncio.gather(*pending), _PATIENCE_SECONDS)
                pending.clear()
        await asyncio.wait_for(asyncio.gather(*pending), _PATIENCE_SECONDS)
    except (KafkaError, TimeoutError) as error:
        raise unreachable(broker, error) from error
    finally:
        with suppress(TimeoutError):
            await asyncio.wait_for(producer.stop(), _PATIENCE_SECONDS / 10)
    return count
