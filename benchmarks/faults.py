"""The long form of the fault tests, and a worker's memory behind a million-record backlog.

Usage: python -m benchmarks.faults

A scenario that loses, repeats or charges anything twice stops the run.
"""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.harness import eventually
from tests.infrastructure.kafka import private_broker
from tests.infrastructure.postgres import private_server
from tests.streams import faults
from tests.streams.fleet import Fleet, load

SIZE = 5_000
BACKLOGS = (20_000, 1_000_000)
SAMPLED_AT = (5_000, 10_000, 20_000)


def memory_behind(fleet, backlog):
    fleet.publish(load(backlog, subjects=2000))
    worker, samples = psutil.Process(fleet.start_worker(is_measured=True).pid), []
    for decided in SAMPLED_AT:
        eventually(lambda enough=decided: fleet.decided() >= enough, 600)
        samples.append(f"{worker.memory_info().rss >> 20} MiB after {decided:,}")
    return ", ".join(samples)


def main() -> None:
    with private_broker() as broker, private_server() as postgres, tempfile.TemporaryDirectory() as root:

        @contextmanager
        def new_fleet():
            with Fleet(Path(tempfile.mkdtemp(dir=root)), broker.address, postgres.new_database()) as fleet:
                yield fleet

        scenarios = {
            "SIGKILL at each step": lambda fleet: faults.kill_at_each_step(fleet, SIZE),
            "a worker joins, one leaves": lambda fleet: faults.add_and_remove_a_worker(fleet, SIZE),
            "the broker is killed": lambda fleet: faults.interrupt(broker, fleet, SIZE),
            "the ledger is killed": lambda fleet: faults.interrupt(postgres, fleet, SIZE),
            "the index fails": lambda fleet: faults.fail_the_index(fleet, SIZE, Path(root, "broken")),
        }
        for name, scenario in scenarios.items():
            with new_fleet() as fleet:
                started = time.monotonic()
                count = scenario(fleet)
                print(
                    f"{name}: sound after {count:,} candidates, {time.monotonic() - started:.0f} s",
                    flush=True,
                )
        for backlog in BACKLOGS:
            with new_fleet() as fleet:
                print(f"a backlog of {backlog:,}: {memory_behind(fleet, backlog)}", flush=True)


if __name__ == "__main__":
    main()
