"""Repairs to aiokafka and Faust, where neither has a setting."""

from functools import cache
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords, _MemoryRecordsPy


def tolerate_any_header_name() -> None:
    """Let aiokafka read a header name that is not UTF-8, which would otherwise stop its partition for good.

    A fetch that holds such a name goes through its slow, Python parser.
    """
    fetcher.MemoryRecords = _records


def _records(fetched: bytes) -> Any:
    trial = MemoryRecords(fetched)
    try:
        while trial.has_next():
            list(trial.next_batch())
    except UnicodeDecodeError:
        return _LenientRecords(fetched)
    return MemoryRecords(fetched)


class _LenientBytes(bytearray):
    def __getitem__(self, where: Any) -> Any:
        part = super().__getitem__(where)
        return _LenientBytes(part) if isinstance(where, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def __iter__(self) -> Any:
        super().__iter__()
        self._buffer = _LenientBytes(self._buffer)
        return self


class _LenientRecords(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> _LenientBatch:
        batch = _LenientBatch(self._next_slice)
        self._cache_next()
        return batch


def commit_past_gaps(consumer: Any) -> None:
    """Make Faust commit past the gaps that transaction markers and aborted records leave in the offsets.

    Only offsets that the broker passed over are counted as done.
    """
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


def deliver_without_tasks(consumer: Any, flow: Any) -> None:
    """Spare each record the tasks with which Faust races its delivery against a rebalance.

    Only a delivery that may have to wait needs that race: into a full queue, or while the flow is suspended.
    """
    race = consumer.wait_first

    async def wait_first(*waits: Any, **options: Any) -> Any:
        # Every other wait of the consumer comes through here too.
        is_delivery = getattr(waits[0], "cr_code", None) is consumer.callback.__code__
        if not (is_delivery and flow.is_active()) or any(queue.full() for queue in flow._queues):
            return await race(*waits, **options)
        delivery, suspension = waits
        suspension.close()
        return await delivery

    consumer.wait_first = wait_first


@cache
def read_only_committed_records() -> None:
    """Keep Faust from handing us what a producer's aborted transaction took back."""
    from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread  # Only a worker loads Faust.

    create = AIOKafkaConsumerThread._create_worker_consumer

    def create_consumer(thread: Any, transport: Any) -> Any:
        consumer = create(thread, transport)
        consumer._isolation_level = "read_committed"
        return consumer

    AIOKafkaConsumerThread._create_worker_consumer = create_consumer
