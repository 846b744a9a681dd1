"""Real workers on a real broker, for the stream tests and the benchmarks."""

import asyncio
import json
import random
import signal
import subprocess
import sys
import uuid

from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from sqlalchemy import func, select

from memvet.formats.sealing import Sealer
from memvet.formats.signing import Signer
from memvet.ledger import outbox, tables
from memvet.schemas.policy import Retention
from memvet.schemas.settings import SMALL_MODEL, Broker
from memvet.schemas.writer import FleetWriter
from memvet.services.access.sealing import get_sealing_key
from memvet.services.access.writers import register_writers
from memvet.services.runtime.principal import operator
from memvet.streams.tail import tail
from memvet.streams.topics import CANDIDATES, ensure_topics
from tests.harness import ROOT, TENANT, Gate, candidate, eventually
from tests.infrastructure.forking import warm_python
from tests.use_cases import verify

WRITER = "booking"
ROOMY_BUDGET = {"budgets": {"hourly": 10**9}}

_DOINGS = ["Visited", "Photographed", "Wrote about", "Walked to", "Painted", "Read about"]
_SIGHTS = ["harbour", "market", "museum", "stadium", "lighthouse", "old town", "river"]


def load(count, start=0, subjects=24):
    """Distinct, harmless candidates."""
    choose = random.Random(start).choice
    for number in range(start, start + count):
        text = f"{choose(_DOINGS)} the {choose(_SIGHTS)} on trip {number}"
        yield candidate(
            text, ref=f"message:{number}", candidate_id=f"c-{number}", subject_id=f"s-{number % subjects}"
        )


class Fleet:
    """One deployment under its own topic prefix, with a registered writer."""

    def __init__(
        self, folder, address, ledger=None, partitions=4, policy=ROOMY_BUDGET, model=SMALL_MODEL, qdrant=None
    ):
        """The small model loads in a third of the time, and every worker loads it."""
        self.gate = Gate(folder / "data", ledger=ledger, model=model, qdrant=qdrant)
        self.gate.activate(policy)
        self.broker = Broker(address=address, prefix=f"t{uuid.uuid4().hex[:10]}")
        self.key_file = folder / "writer.pem"
        self.signer = Signer.create(self.key_file)
        self.sealer = Sealer(get_sealing_key(self.gate.deployment, operator()), self.signer)
        writer = FleetWriter(
            name=WRITER, tenants=(TENANT,), ceiling="stated", public_keys=(self.signer.public_key,)
        )
        register_writers(self.gate.deployment, [writer], "operator")
        self.options = [
            "--kafka",
            address,
            "--topic-prefix",
            self.broker.prefix,
            "--data",
            str(folder / "data"),
        ]
        self.options += ["--model", model] if model else []
        self.options += ["--ledger", ledger] if ledger else []
        self.options += ["--qdrant", qdrant] if qdrant else []
        self._folder, self._workers, self.sent = folder, [], 0
        if partitions:
            asyncio.run(ensure_topics(self.broker, Retention(), partitions=partitions))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self._workers:
            worker.kill()
            worker.wait()
        self.gate.close()

    def start_worker(self, *options, fault=None, program=("memvet",), wait=True, is_measured=False, **popen):
        """A measured worker is the very process that is returned, and shares no memory."""
        program = ["tests.streams.faulty_worker", str(fault)] if fault else program
        command = [
            *([sys.executable] if is_measured else warm_python()),
            "-m",
            *program,
            "worker",
            *self.options,
            "--session-timeout",
            "4",
            *options,
        ]
        log_file = self._folder / f"worker-{len(self._workers)}.log"
        with log_file.open("w") as log:
            worker = subprocess.Popen(command, stdout=log, stderr=log, cwd=ROOT, **popen)
        worker.log = log_file.read_text
        self._workers.append(worker)
        if wait:
            eventually(lambda: '"ready"' in worker.log() or worker.poll() is not None, 120)
            assert '"ready"' in worker.log(), worker.log()
        return worker

    def stop(self, worker):
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(60) == 0, worker.log()

    def publish(self, candidates):
        self.send(map(self.sealer.record, candidates))

    def send(self, records):
        """Raw (key, value, headers) triples."""

        async def send_all():
            async with AIOKafkaProducer(
                bootstrap_servers=self.broker.address, enable_idempotence=True
            ) as producer:
                for key, value, headers in records:
                    await producer.send(self.broker.topic(CANDIDATES), value, key, headers=headers)
                    self.sent += 1

        asyncio.run(send_all())

    def scalar(self, statement):
        with self.gate.deployment.ledger.reading() as connection:
            return connection.scalar(statement)

    def decided(self):
        return self.scalar(select(func.count()).select_from(tables.submissions))

    def backlog(self):
        with self.gate.deployment.ledger.reading() as connection:
            return sum(outbox.depth(connection).values())

    def await_decisions(self, count, seconds=120):
        eventually(lambda: self.decided() >= count and not self.backlog(), seconds)

    def topic(self, name):
        async def read():
            return [record async for record in tail(self.gate.deployment, self.broker, name, follow=False)]

        return asyncio.run(read())

    def committed(self):
        """The sum of the workers' committed offsets."""

        async def offsets():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.broker.address)
            await admin.start()
            try:
                return await admin.list_consumer_group_offsets(f"{self.broker.prefix}.workers")
            finally:
                await admin.close()

        return sum(max(0, one.offset) for one in asyncio.run(offsets()).values())

    def assert_sound(self, count):
        """After `count` of `load`, with the workers stopped: decided once, charged once, and all in step."""
        assert self.decided() == count
        assert self.scalar(select(func.max(tables.submissions.c.revision))) == 1
        assert self.scalar(select(func.count()).where(tables.audit.c.event == "decided")) == count
        paid = self.scalar(select(func.count()).where(tables.submissions.c.outcome != "rejected"))
        assert self.scalar(select(func.sum(tables.spending.c.points))) == 10 * paid > 0
        assert not self.backlog()
        assert self.gate.indexed() == {memory.memory_id for memory in self.gate.memories()}
        self.gate.deployment.index_handle.release()
        assert verify(self.gate.deployment).intact
        assert len({record["candidate_id"] for record in self.topic("decisions")}) == count


def log_lines(worker):
    return [json.loads(line) for line in worker.log().splitlines()]
