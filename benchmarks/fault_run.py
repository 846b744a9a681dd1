"""A long run on Kafka, PostgreSQL and a Qdrant server, with a fault in every round. Then the costs at that size.

Usage: python -m benchmarks.fault_run CASES_DIR [RECORDS [FAULTS]]

It needs `qdrant` on PATH. Every round also repeats earlier records, and erases a person just as its fault strikes.
"""

import asyncio
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import cycle
from pathlib import Path

import psutil
import psycopg
from aiokafka import AIOKafkaConsumer
from sqlalchemy import func, select

from benchmarks import scale
from benchmarks.cached_models import save_vectors
from benchmarks.cases import candidates, rows
from memvet.cli.main import tune_process
from memvet.errors import Unavailable
from memvet.ledger.tables import audit, memories, removals, submissions
from tests.harness import REVIEWER, TENANT, eventually
from tests.infrastructure.kafka import private_broker
from tests.infrastructure.postgres import private_server
from tests.infrastructure.qdrant import private_qdrant
from tests.streams.fleet import Fleet
from tests.use_cases import erase_subject, verify

WORKERS = 2
OUTAGE_SECONDS = 2
PATIENCE_SECONDS = 900
REPEATS = 100


class Run:
    def __init__(self, stack, cases):
        self.cases, self.random = cases, random.Random(0)
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.kafka, self.postgres, self.qdrant = (
            stack.enter_context(server()) for server in (private_broker, private_server, private_qdrant)
        )
        self.ledger = self.postgres.new_database()
        self.fleet = stack.enter_context(
            Fleet(self.folder, self.kafka.address, self.ledger, model=None, qdrant=self.qdrant.url)
        )
        self.deployment = self.fleet.gate.deployment
        texts = [row["text"] for row in rows(cases, "memories")]
        save_vectors(self.folder / "vectors.npz", self.deployment.index_handle.embedder(), texts)
        self.workers = [self.start_worker() for _ in range(WORKERS)]
        self.published, self.erased, self.injected = 0, {}, Counter()

    def start_worker(self):
        program = ("benchmarks.cached_models", str(self.folder / "vectors.npz"))
        return self.fleet.start_worker(
            "--session-timeout", "8", program=program, wait=False, is_measured=True
        )

    def faults(self):
        return {
            "Kafka killed": lambda: killed(self.kafka),
            "PostgreSQL killed": lambda: killed(self.postgres),
            "Qdrant killed": lambda: killed(self.qdrant),
            "a worker killed": lambda: self.replaced(kill=True),
            "Kafka frozen": lambda: frozen(self.kafka),
            "PostgreSQL read-only": self.read_only,
            "Qdrant frozen": lambda: frozen(self.qdrant),
            "PostgreSQL's connections cut": self.disconnected,
            "PostgreSQL frozen": lambda: frozen(self.postgres),
            "a worker stopped": lambda: self.replaced(kill=False),
        }

    def play_round(self, size, name, fault):
        """Publish, wait until the workers are in the thick of it, and strike."""
        start, self.published = self.published, self.published + size
        repeats = self.random.sample(range(start), min(start, REPEATS))
        self.fleet.publish(candidates(self.cases, size, start))
        self.fleet.publish(
            [*(next(candidates(self.cases, 1, number)) for number in repeats), *self.erased.values()]
        )
        # The audit chain's length is cheap to read, and is ahead of the decisions only by the erasures.
        due = start + self.random.randint(size // 10, size // 2)
        self.wait_for(lambda: (self.fleet.scalar(select(func.max(audit.c.number))) or 0) >= due)
        if name.startswith("Qdrant"):  # The erasure must then wait for the index.
            with fault():
                self.erase_somebody(start)
        else:
            self.erase_somebody(start)
            with fault():
                time.sleep(OUTAGE_SECONDS)
        self.injected[name] += 1

    def erase_somebody(self, among):
        if among:
            record = next(candidates(self.cases, 1, self.random.randrange(among // 2)))
            if record["subject_id"] not in self.erased:
                erase_subject(self.deployment, TENANT, record["subject_id"], REVIEWER)
                self.erased[record["subject_id"]] = record

    def wait_for(self, check):
        def holds():
            for worker in self.workers:
                assert worker.poll() is None, f"A worker ended by itself:\n{worker.log()[-3000:]}"
            try:
                return check() or time.sleep(0.4)
            except Unavailable:
                return False

        eventually(holds, PATIENCE_SECONDS)

    @contextmanager
    def replaced(self, kill):
        worker = self.workers.pop(0)
        worker.kill() if kill else worker.terminate()
        yield
        worker.wait(PATIENCE_SECONDS)
        self.workers.append(self.start_worker())

    @contextmanager
    def disconnected(self):
        self.administer("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname <> 'postgres'")
        yield

    @contextmanager
    def read_only(self):
        self.administer("ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()")
        yield
        self.administer("ALTER SYSTEM RESET default_transaction_read_only", "SELECT pg_reload_conf()")

    def administer(self, *statements):
        with psycopg.connect(self.postgres.url, autocommit=True) as connection:
            for statement in statements:
                connection.execute(statement)

    def settle(self):
        scalar = self.fleet.scalar
        self.wait_for(lambda: not self.fleet.backlog() and self.fleet.decided() >= self.published)
        self.wait_for(lambda: self.fleet.committed() >= self.fleet.sent and not self.fleet.backlog())
        self.wait_for(lambda: not scalar(select(func.count()).where(removals.c.completed_at.is_(None))))
        while self.workers:
            self.fleet.stop(self.workers.pop())

    def check(self):
        """Give what was lost, doubled or brought back. Every figure should be 0."""
        scalar, count = self.fleet.scalar, select(func.count())
        with self.deployment.ledger.reading() as connection:
            active = set(connection.scalars(select(memories.c.id).where(memories.c.status == "active")))
        indexed = set(self.deployment.index_handle.index().ids())
        decided = scalar(select(func.count(submissions.c.handle.distinct())))
        of_erased = memories.c.subject.in_(select(removals.c.subject))
        return {
            "candidates with no decision": self.published - decided,
            "second decisions": self.fleet.decided() - decided,
            "second or missing audit entries": scalar(count.where(audit.c.event == "decided")) - decided,
            "decisions that are not on their topic": decided - asyncio.run(self.announced()),
            "memories that the index lacks": len(active - indexed),
            "points with no memory": len(indexed - active),
            "erased people's memories with content": scalar(
                count.where(of_erased, memories.c.content.is_not(None))
            ),
            "erased people who are recalled": sum(
                bool(self.fleet.gate.recalled(subject_id=who)) for who in self.erased
            ),
            "broken audit chains": int(not verify(self.deployment).intact),
        }

    def compare_with_a_small_store(self):
        stores = {"ledger": self.postgres.new_database(), "qdrant": self.qdrant.url}
        small = scale.filled(self.folder / "small", self.cases, scale.SMALL, **stores)
        scale.compare({scale.SMALL: small, self.published: self.fleet.gate}, self.cases, time.perf_counter)
        small.close()

    async def announced(self):
        ids = set()
        topic = self.fleet.broker.topic("decisions")
        async with AIOKafkaConsumer(
            topic, bootstrap_servers=self.kafka.address, auto_offset_reset="earliest"
        ) as consumer:
            while found := await consumer.getmany(timeout_ms=10_000):
                ids.update(
                    json.loads(record.value)["decision_id"] for part in found.values() for record in part
                )
        return len(ids)


@contextmanager
def killed(server):
    server.stop(kill=True)
    yield
    server.start()


@contextmanager
def frozen(server):
    first = psutil.Process(server._process.pid)
    first.suspend()
    family = [first, *first.children()]
    for process in family:
        process.suspend()
    # On a timer, since an erasure in the block would wait for the server.
    thaw = threading.Timer(2 * OUTAGE_SECONDS, lambda: [process.resume() for process in family])
    thaw.start()
    yield
    thaw.join()


def main(cases: Path, records: int = 1_000_000, faults: int = 100) -> None:
    tune_process()
    with ExitStack() as stack:
        run, began = Run(stack, cases), time.monotonic()
        for number, (name, fault) in zip(range(1, faults + 1), cycle(run.faults().items())):
            run.play_round(records // faults, name, fault)
            print(
                f"{number:>4} {name:<30}{run.published:>10,} published{time.monotonic() - began:>7.0f} s",
                flush=True,
            )
        run.settle()
        faulty = run.check()
        print(f"{run.published:,} records, {run.injected.total()} faults, {len(run.erased)} people erased")
        for name, count in faulty.items():
            print(f"{name:<42}{count:>8,}")
        assert not any(faulty.values())
        run.compare_with_a_small_store()


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
