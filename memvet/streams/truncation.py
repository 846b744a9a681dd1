"""Keep Faust reading when a partition's log is cut back, as by an unclean election or a restored disk.

Offsets are then used twice. Faust drops whatever is below the highest that it has read, and aiokafka notices
nothing if the log has grown past its position again. The broker's append times tell the new records from the old.
"""

import asyncio
import logging
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka.errors import IllegalStateError, KafkaError

from memvet.streams.messages import LOG_APPEND_TIME

logger = logging.getLogger(__name__)

# A log is cut back only across a restart or an election, so a steady run of records needs no check.
_QUIET_MS = 1000
# How far the new leader's clock may be behind the old one's.
_SKEW_MS = 60_000


class _Progress(NamedTuple):
    next_offset: int
    latest_ms: int  # The latest append time before that offset.


class TruncationGuard:
    """Wraps a Faust consumer that has not started. Each commit's metadata carries the time to the next owner."""

    def __init__(self, consumer: Any) -> None:
        self._faust, self._thread = consumer, consumer._thread
        self._generation: int | None = None
        self._progress: dict[Any, _Progress | None] = {}
        self._last_delivered: dict[Any, Any] = {}
        self._fetch, consumer._getmany = consumer._getmany, self._fetch_checked
        self._deliver, consumer.callback = consumer.callback, self._deliver_noted
        self._create, self._thread._create_worker_consumer = (
            self._thread._create_worker_consumer,
            self._create_consumer,
        )

    def _create_consumer(self, transport: Any) -> Any:
        self._kafka = self._create(transport)
        commit = self._kafka.commit

        async def commit_with_times(offsets: dict[Any, Any]) -> None:
            await commit({where: (at.offset, self._metadata(where)) for where, at in offsets.items()})

        self._kafka.commit = commit_with_times
        return self._kafka

    def _metadata(self, partition: Any) -> str:
        progress = self._progress.get(partition)
        return str(progress.latest_ms) if progress else ""

    async def _deliver_noted(self, message: Any) -> None:
        self._last_delivered[message.tp] = message
        await self._deliver(message)

    def _is_rebalanced(self) -> bool:
        """Say whether Faust is going back to the committed offsets, so that what was fetched is void."""
        return not self._faust.flow_active or self._generation != self._faust.app.consumer_generation_id

    async def _fetch_checked(self, active_partitions: Any, timeout: float) -> dict[Any, list[Any]]:
        fetched = await self._fetch(active_partitions=active_partitions, timeout=timeout)
        if self._generation != self._faust.app.consumer_generation_id:
            self._generation = self._faust.app.consumer_generation_id
            self._progress.clear()
            self._last_delivered.clear()
        sound = {
            partition: records
            for partition, records in fetched.items()
            if records and await self._follows_on(partition, records[0])
        }
        if self._is_rebalanced():
            return {}
        for partition, records in sound.items():
            if records[-1].timestamp_type == LOG_APPEND_TIME:
                before = self._progress[partition]
                latest = max(before.latest_ms if before else 0, *(record.timestamp for record in records))
                self._progress[partition] = _Progress(records[-1].offset + 1, latest)
        return sound

    async def _follows_on(self, partition: Any, first: Any) -> bool:
        """Say whether a fetch continues what was read. If not, the partition is fetched again from the right place."""
        try:
            if partition not in self._progress:
                self._progress[partition] = await self._thread.call_thread(self._committed, partition)
            progress = self._progress[partition]
            has_fallen = first.offset < (self._faust._read_offset[partition] or 0)
            if has_fallen and not progress:
                await self._start_again(partition, first.offset)
                return False
            if not progress or not (has_fallen or first.timestamp - progress.latest_ms >= _QUIET_MS):
                return True
            newer, newer_ms = await self._thread.call_thread(
                self._first_at, partition, progress.latest_ms + 1
            )
            if not has_fallen and newer >= progress.next_offset:
                return True
            start, _ = await self._thread.call_thread(
                self._first_at, partition, progress.latest_ms - _SKEW_MS
            )
            await self._start_again(partition, start)
            self._progress[partition] = _Progress(start, max(progress.latest_ms, newer_ms))
        except (KafkaError, TimeoutError):
            await self._thread.call_thread(self._seek, partition, first.offset)
        return False

    async def _start_again(self, partition: Any, offset: int) -> None:
        faust, last = self._faust, self._last_delivered.get(partition)
        # An old record's acknowledgement or commit must not count for the new record at its offset.
        while not self._is_rebalanced() and ((last and not last.acked) or faust._commit_fut):
            await asyncio.sleep(0.05)
        if self._is_rebalanced():
            return
        logger.warning(
            "A partition's log was cut back. Reading it again.",
            extra={"partition": partition.partition, "from_offset": offset},
        )
        for state in (faust._acked, faust._acked_index, faust._gap):
            state.pop(partition, None)
        faust._read_offset[partition], faust._committed_offset[partition] = offset, offset or None
        await self._thread.call_thread(self._seek, partition, offset)

    # The rest runs on the consumer's thread.

    async def _committed(self, partition: Any) -> _Progress | None:
        found = (await self._kafka._coordinator.fetch_committed_offsets([partition])).get(partition)
        return _Progress(found.offset, int(found.metadata)) if found and found.metadata.isdecimal() else None

    async def _first_at(self, partition: Any, moment_ms: int) -> tuple[int, int]:
        """Give the offset and time of the first record from this moment on, or else the log's end and 0."""
        end = (await self._kafka.end_offsets([partition]))[
            partition
        ]  # First, or a record could slip between.
        found = (await self._kafka.offsets_for_times({partition: max(0, moment_ms)}))[partition]
        return (found.offset, found.timestamp) if found else (end, 0)

    async def _seek(self, partition: Any, offset: int) -> None:
        if not self._is_rebalanced():
            with suppress(IllegalStateError):  # It has just gone to another worker.
                self._kafka.seek(partition, offset)
