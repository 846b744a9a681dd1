"""Read a stretch of a topic outside the workers' group, so that no worker's offsets move."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from memvet.errors import NotFound, Unavailable
from memvet.formats.kafka import connection_options, unreachable
from memvet.schemas.settings import Broker
from memvet.streams.patches import tolerate_any_header_name

_POLL_MS = 500
_MOST_EMPTY_POLLS = 120


@asynccontextmanager
async def reader(broker: Broker, name: str, group: str | None = None) -> AsyncIterator[tuple[Any, list[Any]]]:
    """Open a consumer that holds every partition of one of our topics, and give those partitions.

    It can commit offsets for `group`, but does not join it.
    """
    topic = broker.topic(name)
    tolerate_any_header_name()
    consumer = AIOKafkaConsumer(
        **connection_options(broker),
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
    )
    try:
        await consumer.start()
        cluster = await consumer._client.fetch_all_metadata()
        if not (numbers := cluster.partitions_for_topic(topic)):
            raise NotFound(
                f"Kafka has no topic {topic}, or hides it from this login. `memvet worker` creates it."
            )
        partitions = [TopicPartition(topic, number) for number in sorted(numbers)]
        consumer.assign(partitions)
        yield consumer, partitions
    except KafkaError as error:
        raise unreachable(broker, error) from error
    finally:
        await consumer.stop()


async def offsets_at(consumer: Any, moment_ms: int, ends: dict[Any, int]) -> dict[Any, int]:
    """Give each partition's first offset from this moment on, or else its end."""
    found = await consumer.offsets_for_times(dict.fromkeys(ends, max(0, moment_ms)))
    return {
        partition: found[partition].offset if found[partition] else end for partition, end in ends.items()
    }


async def stretch(
    consumer: Any, starts: dict[Any, int], ends: dict[Any, int] | None, size: int
) -> AsyncIterator[list[Any]]:
    """Batches from each partition's start up to its end, exclusive. With no ends, it never stops."""
    open_partitions = {
        partition for partition in starts if ends is None or starts[partition] < ends[partition]
    }
    consumer.pause(*(consumer.assignment() - open_partitions))
    for partition in open_partitions:
        consumer.seek(partition, starts[partition])
    empty_polls = 0
    while open_partitions:
        fetched = await consumer.getmany(*open_partitions, timeout_ms=_POLL_MS, max_records=size)
        batch = [
            record
            for where, records in fetched.items()
            for record in records
            if ends is None or record.offset < ends[where]
        ]
        if batch:
            yield sorted(batch, key=lambda record: (record.timestamp, record.offset))
        if ends is not None:
            empty_polls = 0 if fetched else empty_polls + 1
            if empty_polls > _MOST_EMPTY_POLLS:
                raise Unavailable("Kafka stopped answering before the end of the range.")
            finished = {
                partition
                for partition in open_partitions
                if await consumer.position(partition) >= ends[partition]
            }
            consumer.pause(*finished)
            open_partitions -= finished
