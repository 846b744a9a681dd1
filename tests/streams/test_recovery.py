"""A log that is cut back, a topic that is made again, and a batch that the broker refuses."""

import asyncio

import pytest
from aiokafka.admin import NewTopic

from memvet.errors import Unavailable
from memvet.formats.producer import Producer
from memvet.streams.topics import CANDIDATES
from tests.streams.bare import (
    admin_of,
    commit,
    committed,
    create_candidates,
    new_broker,
    reading,
    send,
    until,
)


def values(word, count):
    return [f"{word} {number}".encode() for number in range(count)]


@pytest.mark.parametrize(
    ("new", "has_time"),
    [(3, True), (3, False), (20, True)],
    ids=["shorter than before", "committed by another tool", "grown past the old end"],
)
def test_new_records_at_offsets_that_were_read_before_are_delivered(tmp_path, kafka, new, has_time, caplog):
    """The group's offset is as if it had read 15 more records, which the log has lost."""

    async def run():
        broker = new_broker(kafka.address)
        await create_candidates(broker)
        await send(broker, values("kept", 5))
        async with reading(broker, tmp_path) as seen:
            await until(lambda: len(seen) == 5)
        await commit(broker, 20, (await committed(broker)).metadata if has_time else "")
        await asyncio.sleep(1)  # The least that a broker is away.
        await send(broker, values("new", new))
        async with reading(broker, tmp_path) as seen:
            await until(lambda: seen[-1:] == values("new", new)[-1:])
        assert seen[-new:] == values("new", new)
        assert (await committed(broker)).offset == 5 + new

    asyncio.run(run())
    assert caplog.text.count("was cut back") == 1


def test_a_sound_log_is_read_once_and_a_topic_that_is_made_again_is_found(
    tmp_path, kafka, monkeypatch, caplog
):
    monkeypatch.setenv("BROKER_URL", "redis://127.0.0.1")  # Faust would obey both.
    monkeypatch.setenv("APP_VERSION", "1.4.2")

    async def run():
        broker = new_broker(kafka.address)
        await create_candidates(broker)
        await send(broker, values("first", 3))
        async with reading(broker, tmp_path) as seen:
            await until(lambda: len(seen) == 3)
        await asyncio.sleep(1)
        await send(broker, values("second", 3))
        async with reading(broker, tmp_path) as seen:
            await until(lambda: len(seen) >= 3)
            assert seen == values("second", 3) and "was cut back" not in caplog.text
            async with admin_of(broker) as admin:
                await admin.delete_topics([broker.topic(CANDIDATES)])
            await asyncio.sleep(1)
            await create_candidates(broker)
            await send(broker, values("third", 8))
            await until(lambda: seen[-8:] == values("third", 8))

    asyncio.run(run())


def test_a_producer_sends_again_after_the_broker_has_refused_a_batch(kafka):
    async def run():
        broker = new_broker(kafka.address)
        async with admin_of(broker) as admin:
            small = {"max.message.bytes": "1000"}
            await admin.create_topics([NewTopic(broker.topic(CANDIDATES), 1, 1, topic_configs=small)])
        producer = Producer(broker, 30)
        await producer.send([(CANDIDATES, b"key", b"first", ())])
        with pytest.raises(Unavailable, match="MessageSizeTooLarge"):
            await producer.send([(CANDIDATES, b"key", bytes(2000), ())])
        await producer.send([(CANDIDATES, b"key", b"second", ())])
        await producer.close()

    asyncio.run(run())
