"""Transaction markers and aborted records leave gaps in a partition's offsets, which Faust miscounts."""

from typing import Any


def commit_past_gaps(consumer: Any) -> None:
    """It has no setting for this. Only offsets that the broker passed over are counted as done."""
    add_gap, deliver = consumer._add_gap, consumer.callback
    last_delivered: dict[Any, int] = {}

    async def add_gap_before(partition: Any, first: int, next_record: int) -> None:
        # Faust counts the next record twice, and each commit then gets past only one gap.
        await add_gap(partition, first, next_record - 1)

    async def deliver_after_gap(message: Any) -> None:
        # Faust takes offset 0 for "nothing read", misses the gap after it, and never commits again.
        # A seek to 0 is not a read: the log may start millions of offsets later.
        if message.offset > 1 and last_delivered.get(message.tp) == consumer._read_offset[message.tp] == 0:
            await add_gap_before(message.tp, 1, message.offset)
        last_delivered[message.tp] = message.offset
        await deliver(message)

    consumer._add_gap, consumer.callback = add_gap_before, deliver_after_gap
