"""Each fault as a scenario under load. The tests run them small, and `benchmarks/faults.py` large."""

import signal

from tests.harness import eventually
from tests.streams.faulty_worker import STEPS
from tests.streams.fleet import load


def kill_at_each_step(fleet, size):
    """`size` must be over two batches, so that each worker meets its fault."""
    for number, step in enumerate(STEPS):
        fleet.publish(load(size, start=number * size))
        worker = fleet.start_worker(fault=step, wait=False)
        assert worker.wait(180) == -signal.SIGKILL, worker.log()
        assert fleet.committed() <= fleet.decided(), step
    return _finish(fleet, [fleet.start_worker()], size * len(STEPS))


def add_and_remove_a_worker(fleet, size):
    first = fleet.start_worker()
    fleet.publish(load(size))
    second = fleet.start_worker(wait=False)
    published = size
    while '"decided"' not in second.log():
        assert second.poll() is None, second.log()
        fleet.publish(load(size // 4, start=published))
        published += size // 4
        eventually(lambda sent=published: fleet.decided() > sent - size // 4)
    fleet.publish(load(size, start=published))
    fleet.stop(first)
    return _finish(fleet, [second], published + size)


def interrupt(server, fleet, size):
    """Kill the broker or the ledger under a busy worker, and start it again."""
    worker = fleet.start_worker()
    fleet.publish(load(size))
    eventually(fleet.decided)
    server.stop(kill=True)
    eventually(lambda: '"level": "warning"' in worker.log() or '"level": "error"' in worker.log())
    server.start()
    fleet.gate.reopen()
    fleet.publish(load(size, start=size))
    return _finish(fleet, [worker], 2 * size)


def fail_the_index(fleet, size, flag):
    flag.touch()
    worker = fleet.start_worker(fault=flag)
    fleet.publish(load(size))
    eventually(lambda: worker.log().count('"paused"') >= 3)
    assert fleet.decided() < size, "the stream must wait for the index"
    flag.unlink()
    return _finish(fleet, [worker], size)


def _finish(fleet, workers, count):
    fleet.await_decisions(count, seconds=120 + count / 20)
    for worker in workers:
        eventually(lambda: fleet.committed() == count)
        fleet.stop(worker)
    fleet.assert_sound(count)
    return count
