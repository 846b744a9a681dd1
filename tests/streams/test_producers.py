"""Whatever another producer puts on the topic, the worker and a replay read on."""

import asyncio
import json

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from memvet.formats.kafka import candidate_record
from memvet.streams.topics import CANDIDATES
from tests.harness import candidate, eventually, memvet
from tests.streams.fleet import Fleet

CODECS = ("gzip", "snappy", "lz4", "zstd")


class Latin1(str):
    def encode(self, *_):
        return super().encode("latin-1")


def test_any_codec_or_header_is_read_and_an_aborted_transaction_is_not(tmp_path, kafka, monkeypatch):
    async def send(producer, name, *headers):
        key, value = candidate_record(candidate("Likes long walks. " * 20, candidate_id=name))
        signed = [*headers, *fleet.signer.headers(value)]
        await producer.send_and_wait(fleet.broker.topic(CANDIDATES), value, key, headers=signed)

    async def produce():
        for codec in CODECS:
            async with AIOKafkaProducer(bootstrap_servers=kafka.address, compression_type=codec) as producer:
                await send(producer, codec)
        async with AIOKafkaProducer(
            bootstrap_servers=kafka.address, transactional_id=tmp_path.name
        ) as producer:
            for name, end in (
                ("aborted", producer.abort_transaction),
                ("committed", producer.commit_transaction),
            ):
                await producer.begin_transaction()
                await send(producer, name)
                await end()
        for module in ("producer", "message_accumulator"):  # The compiled builder takes only a plain str.
            monkeypatch.setattr(
                f"aiokafka.producer.{module}.DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy
            )
        async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
            await send(producer, "latin-1", (Latin1("tréma"), b"1"))

    with Fleet(tmp_path, kafka.address, partitions=1) as fleet:
        asyncio.run(produce())
        wanted = {*CODECS, "committed", "latin-1"}
        changes = json.loads(memvet("replay", "--dry-run", "--json", *fleet.options).stdout)["changes"]
        assert {one["candidate_id"] for one in changes if one["after"] == "admitted"} == wanted

        worker = fleet.start_worker()
        eventually(lambda: fleet.committed() == len(wanted) + 3)  # The aborted record, and two markers.
        fleet.stop(worker)
        assert {one["candidate_id"] for one in fleet.topic("decisions")} == wanted
