"""Show an outgoing topic's records, opened."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from aiokafka import TopicPartition

from memvet.schemas.settings import Broker
from memvet.services.projection.topics import opened
from memvet.services.runtime.deployment import Deployment
from memvet.streams.reading import offsets_at, reader, stretch

_BATCH = 500


async def tail(
    deployment: Deployment,
    broker: Broker,
    name: str,
    *,
    follow: bool,
    tenant: str | None = None,
    since: datetime | None = None,
    group: str | None = None,
) -> AsyncIterator[dict[str, Any]]:
    """Read all that the topic still has; with `follow`, also what comes.

    A `group` goes on after the last batch that was taken whole under that name.
    """
    async with reader(broker, name, group and f"{broker.prefix}.tail.{group}") as (consumer, partitions):
        starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
        if since:
            starts = await offsets_at(consumer, int(since.timestamp() * 1000), ends)
        for partition in partitions if group else ():
            done = await consumer.committed(partition) or 0
            if starts[partition] < done <= ends[partition]:  # Beyond the end, the log was cut back.
                starts[partition] = done
        async for batch in stretch(consumer, starts, None if follow else ends, _BATCH):
            values = [
                message.value
                for message in batch
                if tenant is None or (message.key or b"").rpartition(b"/")[0] == tenant.encode()
            ]
            for record in opened(deployment, values):
                yield record
            if group:
                in_order = sorted(batch, key=lambda message: message.offset)
                await consumer.commit(
                    {
                        TopicPartition(message.topic, message.partition): message.offset + 1
                        for message in in_order
                    }
                )
