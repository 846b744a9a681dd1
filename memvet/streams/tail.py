"""Show an outgoing topic's records, opened."""

from collections.abc import AsyncIterator
from typing import Any

from memvet.schemas.settings import Broker
from memvet.services.announcements import opened
from memvet.services.core import Core
from memvet.streams.reading import reader, stretch

_BATCH = 500


async def tail(core: Core, broker: Broker, name: str, *, follow: bool) -> AsyncIterator[dict[str, Any]]:
    """All that the topic still has; with `follow`, also what comes."""
    async with reader(broker, name) as (consumer, partitions):
        starts = await consumer.beginning_offsets(partitions)
        ends = None if follow else await consumer.end_offsets(partitions)
        async for batch in stretch(consumer, starts, ends, _BATCH):
            for record in opened(core, [one.value for one in batch]):
                yield record
