"""A worker's steps pause apart. No broker is needed: the announcer and Faust are stand-ins."""

import asyncio
from types import SimpleNamespace

from memvet.errors import Unavailable
from memvet.schemas.settings import Broker
from memvet.services.upkeep import Upkeep
from memvet.streams.worker import Worker


def test_a_paused_step_keeps_the_worker_unready_and_stops_no_sweep(gate, monkeypatch):
    worker, sweeps, outage = Worker(gate.deployment, Broker(address="127.0.0.1:9092")), [], [True]

    def drain():
        if outage:
            raise Unavailable("Kafka refuses.")

    monkeypatch.setattr("memvet.streams.worker._IDLE_SECONDS", 0.01)
    monkeypatch.setattr(Upkeep, "sweep_if_due", lambda _: sweeps.append(worker.is_ready()))
    worker._announcer, worker._started = SimpleNamespace(drain=drain), True
    app = SimpleNamespace(crashed=False, consumer=SimpleNamespace(assignment=set))

    async def until(holds):
        async with asyncio.timeout(60):
            while not holds():
                await asyncio.sleep(0.01)

    async def run():
        house = asyncio.create_task(worker._keep_house(app))
        await until(lambda: len(sweeps) >= 5)
        assert sweeps[1:5] == [False] * 4
        outage.clear()
        await until(worker.is_ready)
        worker._stopping.set()
        await house

    asyncio.run(run())
    assert worker._failure is None
