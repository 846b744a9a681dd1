"""By the clock, on a real broker and PostgreSQL: two workers against one, and the delay at a tenth of full load.

Usage: python -m benchmarks.workers CASES_DIR
"""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from aiokafka import AIOKafkaProducer

from benchmarks.cases import candidates
from memvet.streams.reading import reader
from memvet.streams.topics import CANDIDATES
from tests.infrastructure.kafka import any_broker
from tests.infrastructure.postgres import any_server
from tests.streams.fleet import Fleet

WARM_UP = 5_000
BACKLOG = 15_000
PACED = 2_000


def work_off(fleet, workers, batch):
    """Seconds from waking the workers until all is decided, indexed and announced."""
    expected = fleet.decided() + len(batch)
    for worker in workers:
        worker.suspend()
    fleet.publish(batch)
    started = time.monotonic()
    for worker in workers:
        worker.resume()
    fleet.await_decisions(expected, 1200)
    return time.monotonic() - started


async def delays(fleet, batch, per_second):
    """Seconds from each send until its decision is read from the decisions topic."""
    sent_at, seconds = {}, []

    async def send(producer):
        started = time.monotonic()
        for number, fields in enumerate(batch):
            await asyncio.sleep(started + number / per_second - time.monotonic())
            key, value, headers = fleet.sealer.record(fields)
            sent_at[fields["candidate_id"]] = time.monotonic()
            await producer.send(fleet.broker.topic(CANDIDATES), value, key, headers=headers)

    async with (
        AIOKafkaProducer(bootstrap_servers=fleet.broker.address) as producer,
        reader(fleet.broker, "decisions") as (consumer, _),
    ):
        await consumer.seek_to_end()
        sending = asyncio.create_task(send(producer))
        while len(seconds) < len(batch):
            if at := sent_at.pop(json.loads((await consumer.getone()).value)["candidate_id"], None):
                seconds.append(time.monotonic() - at)
        await sending
    return seconds


def wall_seconds(*arguments):
    timings = []
    for _ in range(9):
        started = time.monotonic()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        timings.append(time.monotonic() - started)
    return statistics.median(timings)


def main(cases: Path) -> None:
    rates = {}
    with any_broker() as broker, any_server() as postgres:
        for count in (1, 2):
            with (
                tempfile.TemporaryDirectory() as folder,
                Fleet(
                    Path(folder), broker.address, postgres.new_database(), partitions=12, model=None
                ) as fleet,
            ):
                started = [fleet.start_worker("--session-timeout", "60") for _ in range(count)]
                workers = [psutil.Process(worker.pid) for worker in started]
                time.sleep(25)  # A worker hears of a newcomer at its next heartbeat.
                work_off(fleet, workers, list(candidates(cases, WARM_UP)))
                psutil.cpu_percent()
                rates[count] = BACKLOG / work_off(fleet, workers, list(candidates(cases, BACKLOG, WARM_UP)))
                print(
                    f"{count} worker(s): {rates[count]:.0f} a second, {rates[count] / rates[1]:.2f} times one; "
                    f"{psutil.cpu_count()} cores {psutil.cpu_percent():.0f}% busy; "
                    f"{max(worker.memory_info().rss for worker in workers) >> 20} MiB at most in a worker"
                )
                if count == 1:
                    paced = list(candidates(cases, PACED, WARM_UP + BACKLOG))
                    cuts = statistics.quantiles(asyncio.run(delays(fleet, paced, rates[1] / 10)), n=100)
                    print(
                        f"publish to decision at {rates[1] / 10:.0f} a second: "
                        f"p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms"
                    )
    print(
        f"memvet --help: {wall_seconds('-m', 'memvet', '--help'):.2f} s; "
        f"an empty Python program: {wall_seconds('-c', ''):.2f} s"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
