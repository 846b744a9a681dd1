"""Show an outgoing topic's records, opened."""

from collections.abc import AsyncIterator
from typing import Any

from memvet.schemas.settings import Broker
from memvet.services.projection.topics import opened
from memvet.services.runtime.deployment import Deployment
from memvet.streams.reading import reader, stretch

_BATCH = 500


async def tail(
    deployment: Deployment, broker: Broker, name: str, *, follow: bool
) -> AsyncIterator[dict[str, Any]]:
    """Read all that the topic still has; with `follow`, also what comes."""
    async with reader(broker, name) as (consumer, partitions):
        starts = await consumer.beginning_offsets(partitions)
        ends = None if follow else await consumer.end_offsets(partitions)
        async for batch in stretch(consumer, starts, ends, _BATCH):
            for record in opened(deployment, [message.value for message in batch]):
                yield record
