"""Run a range of the candidates topic through the gate again."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memvet.errors import InvalidInput
from memvet.schemas.decision import Change
from memvet.schemas.review import Signoff
from memvet.schemas.settings import Broker
from memvet.schemas.writer import UNKNOWN, Writer
from memvet.services.access.writers import verify_signatures
from memvet.services.admission.admit import BATCH, DRY_BATCH
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import can_be_judged, count_undecided, replay_batch
from memvet.services.runtime.deployment import Deployment
from memvet.streams.messages import message_of
from memvet.streams.reading import offsets_at, reader, stretch
from memvet.streams.topics import CANDIDATES


@dataclass(frozen=True)
class Range:
    """Every bound is inclusive, and all that are given apply."""

    since: datetime | None = None
    until: datetime | None = None
    partition: int | None = None
    from_offset: int | None = None
    to_offset: int | None = None
    policy_version: str | None = None
    tenant: str | None = None
    writer: str | None = None

    def may_include(self, arrival: Arrival) -> bool:
        """Say whether a record could be this tenant's and writer's, though that is not proven."""
        tenant = (arrival.record.fields or {}).get("tenant_id")
        is_tenants = not (self.tenant and isinstance(tenant, str)) or self.tenant == str(tenant).strip()
        return is_tenants and (arrival.writer is UNKNOWN or self.writer in (None, arrival.writer.name))


@dataclass
class Replayed:
    records: int = 0
    unauthenticated: int = 0
    unopened: int = 0
    undecided: int = 0  # Those of both kinds that have no decision either.
    aged_out: dict[int, int] = field(default_factory=dict)  # By partition: offsets below this are gone.


async def replay(
    deployment: Deployment,
    broker: Broker,
    wanted: Range,
    signoff: Signoff,
    on_change: Callable[[Change], None],
    *,
    unsigned: Writer | None = None,
    gaps_only: bool = False,
    dry_run: bool = False,
) -> Replayed:
    result = Replayed()

    def decide(batch: list[Any]) -> None:
        messages = [message_of(record, record.timestamp / 1000, deployment.now()) for record in batch]
        arrivals = verify_signatures(deployment, messages, unsigned)
        result.records += len(arrivals)
        passed_over = [arrival for arrival in arrivals if not can_be_judged(arrival)]
        result.unauthenticated += sum(arrival.writer is UNKNOWN for arrival in passed_over)
        result.unopened += sum(arrival.writer is not UNKNOWN for arrival in passed_over)
        if not wanted.policy_version:  # That asks only for what has a decision.
            theirs = [arrival for arrival in passed_over if wanted.may_include(arrival)]
            result.undecided += count_undecided(deployment, theirs)
        for change in replay_batch(
            deployment,
            arrivals,
            signoff,
            tenant=wanted.tenant,
            writer=wanted.writer,
            only_version=wanted.policy_version,
            gaps_only=gaps_only,
            dry_run=dry_run,
        ):
            on_change(change)

    async with reader(broker, CANDIDATES) as (consumer, partitions):
        partitions = [
            partition for partition in partitions if wanted.partition in (None, partition.partition)
        ]
        if not partitions:
            raise InvalidInput(f"The topic has no partition {wanted.partition}.")
        first, starts, ends = await _bounds(consumer, partitions, wanted)
        # The range may reach further back wherever it begins at the oldest record that is left.
        result.aged_out = {
            partition.partition: first[partition]
            for partition in partitions
            if starts[partition] == first[partition] > (wanted.from_offset or 0)
        }
        async for batch in stretch(consumer, starts, ends, DRY_BATCH if dry_run else BATCH):
            await asyncio.to_thread(decide, batch)
    return result


async def _bounds(
    consumer: Any, partitions: list[Any], wanted: Range
) -> tuple[dict[Any, int], dict[Any, int], dict[Any, int]]:
    first, last = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
    starts = await offsets_at(consumer, int(wanted.since.timestamp() * 1000), last) if wanted.since else first
    ends = (
        await offsets_at(consumer, int(wanted.until.timestamp() * 1000) + 1, last) if wanted.until else last
    )
    starts = {partition: max(offset, wanted.from_offset or 0) for partition, offset in starts.items()}
    if wanted.to_offset is not None:
        ends = {partition: min(offset, wanted.to_offset + 1) for partition, offset in ends.items()}
    return first, starts, ends
