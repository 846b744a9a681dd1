"""The worker's Faust app in this process, with no gate behind it, and plain Kafka clients beside it."""

import asyncio
import time
import uuid
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from memvet.formats.producer import Producer
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker
from memvet.streams.faust_app import build_app
from memvet.streams.topics import CANDIDATES, ensure_topics


def new_broker(address, **options):
    return Broker(address=address, prefix=f"t{uuid.uuid4().hex[:10]}", **options)


async def create_candidates(broker):
    await ensure_topics(broker, Retention(), names=(CANDIDATES,), partitions=1)


@asynccontextmanager
async def admin_of(broker):
    admin = AIOKafkaAdminClient(bootstrap_servers=broker.address)
    await admin.start()
    try:
        yield admin
    finally:
        await admin.close()


@asynccontextmanager
async def reading(broker, folder):
    """Give the list to which the app adds each value that it is handed."""
    seen = []

    async def consume(stream):
        async for events in stream.noack_take(100, within=0.02):
            seen.extend(event.message.value for event in events)
            for event in events:
                await stream.ack(event)

    app = build_app(broker, consume, folder=folder, session_seconds=2)
    await app.start()
    try:
        yield seen
    finally:
        await app.stop()


async def send(broker, values):
    producer = Producer(broker, 30)
    await producer.send([(CANDIDATES, b"key", value, ()) for value in values])
    await producer.close()


async def committed(broker):
    async with admin_of(broker) as admin:
        offsets = await admin.list_consumer_group_offsets(f"{broker.prefix}.workers")
    return next(iter(offsets.values()), None)


async def commit(broker, offset, metadata):
    partition = TopicPartition(broker.topic(CANDIDATES), 0)
    async with AIOKafkaConsumer(
        bootstrap_servers=broker.address, group_id=f"{broker.prefix}.workers", enable_auto_commit=False
    ) as consumer:
        consumer.assign([partition])
        await consumer.commit({partition: (offset, metadata)})


async def until(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(0.05)
