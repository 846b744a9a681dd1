"""Whatever another producer puts on the topic, the worker and a replay read on."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from memvet.formats.records import candidate_json
from memvet.streams.topics import CANDIDATES
from tests.harness import candidate, eventually, memvet
from tests.streams.fleet import Fleet

CODECS = ("gzip", "snappy", "lz4", "zstd")


class Latin1(str):
    def encode(self, *_):
        return super().encode("latin-1")


async def send(fleet, producer, name, *headers):
    key, value = b"key", candidate_json(candidate("Likes long walks. " * 20, candidate_id=name))
    signed = [*headers, *fleet.signer.headers(value)]
    return (await producer.send_and_wait(fleet.broker.topic(CANDIDATES), value, key, headers=signed)).offset


async def transact(fleet, names):
    """A transaction for each name; the one called "aborted" is. Gives the last record's offset."""
    async with AIOKafkaProducer(
        bootstrap_servers=fleet.broker.address, transactional_id=fleet.broker.prefix
    ) as producer:
        for name in names:
            await producer.begin_transaction()
            offset = await send(fleet, producer, name)
            await (producer.abort_transaction() if name == "aborted" else producer.commit_transaction())
    return offset


def test_any_codec_or_header_is_read_and_an_aborted_transaction_is_not(tmp_path, kafka, monkeypatch):
    async def produce():
        for codec in CODECS:
            async with AIOKafkaProducer(bootstrap_servers=kafka.address, compression_type=codec) as producer:
                await send(fleet, producer, codec)
        await transact(fleet, ["aborted", "committed"])
        for module in ("producer", "message_accumulator"):  # The compiled builder takes only a plain str.
            monkeypatch.setattr(
                f"aiokafka.producer.{module}.DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy
            )
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            return await send(fleet, producer, "latin-1", (Latin1("tréma"), b"1"))

    with Fleet(tmp_path, kafka.address, partitions=1) as fleet:
        last = asyncio.run(produce())
        wanted = {*CODECS, "committed", "latin-1"}
        changes = json.loads(memvet("replay", "--dry-run", "--json", *fleet.options).stdout)["changes"]
        assert {one["candidate_id"] for one in changes if one["after"] == "admitted"} == wanted

        worker = fleet.start_worker()
        eventually(lambda: fleet.committed() == last + 1)
        fleet.stop(worker)
        assert {one["candidate_id"] for one in fleet.topic("decisions")} == wanted


@pytest.mark.parametrize(
    "names",
    [["first", "aborted", "last"], [f"c-{number}" for number in range(30)]],
    ids=["a gap after offset 0", "many gaps"],
)
def test_the_committed_offset_keeps_up_with_transactions(tmp_path, kafka, names):
    with Fleet(tmp_path, kafka.address, partitions=1) as fleet:
        last = asyncio.run(transact(fleet, names))
        worker = fleet.start_worker()
        fleet.await_decisions(len(set(names) - {"aborted"}))
        fleet.stop(worker)
        assert fleet.committed() == last + 1
