import asyncio
from types import SimpleNamespace

import faust
import pytest
from faust.types import TP

from memvet.errors import Unavailable
from memvet.schemas.settings import Broker
from memvet.streams.faust_app import build_app
from memvet.streams.patches import commit_past_gaps, deliver_without_tasks

PARTITION = TP("candidates", 0)


@pytest.mark.parametrize(
    ("offsets", "gaps"),
    [([0, 4], [(1, 4)]), ([0, 1], []), ([10_000_000], [])],
    ids=["markers after offset 0", "no gap", "a group reset to 0 on a log that starts later"],
)
def test_only_offsets_between_two_delivered_records_are_kept_as_a_gap(offsets, gaps):
    """Faust holds a number for every offset of a gap, so an aged-out log must not become one."""

    async def deliver():
        consumer = faust.App("gaps", loop=asyncio.get_running_loop(), web_enabled=False).consumer
        consumer.callback = lambda _: asyncio.sleep(0)
        commit_past_gaps(consumer)
        consumer._read_offset[PARTITION] = 0
        for offset in offsets:
            await consumer.callback(SimpleNamespace(tp=PARTITION, offset=offset))
        return [(gap.begin, gap.end) for gap in consumer._gap[PARTITION]]

    assert asyncio.run(deliver()) == gaps


@pytest.mark.parametrize("obstacle", ["a full queue", "a suspended flow"])
def test_a_delivery_that_must_wait_still_gives_way_to_a_rebalance(obstacle):
    async def scenario():
        app = faust.App("patched", env={}, loop=asyncio.get_running_loop())
        consumer, flow, queue = app.consumer, app.flow_control, app.channel(maxsize=2).queue
        consumer.callback = queue.put
        deliver_without_tasks(consumer, flow)
        flow.resume()
        assert (await consumer.wait(asyncio.sleep(0, "any other wait"))).result == "any other wait"
        await consumer.wait_first(queue.put("first"), consumer.suspend_flow.wait())
        queue.put_nowait("second") if obstacle == "a full queue" else flow.suspend()
        asyncio.get_running_loop().call_soon(consumer.suspend_flow.set)
        await asyncio.wait_for(consumer.wait_first(queue.put("late"), consumer.suspend_flow.wait()), 30)
        return [queue.get_nowait() for _ in range(queue.qsize())]

    assert asyncio.run(scenario()) == (["first", "second"] if obstacle == "a full queue" else ["first"])


def test_a_faust_that_was_built_without_a_compiler_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("faust.streams._CStreamIterator", None)
    with pytest.raises(Unavailable, match="C compiler"):
        build_app(Broker(address="127.0.0.1:9092"), None, folder=tmp_path, session_seconds=2)
