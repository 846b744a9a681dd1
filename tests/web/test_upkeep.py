import threading

from memvet.errors import Unavailable
from memvet.services.upkeep import Upkeep
from memvet.web.upkeep import keeping_house


def test_a_server_sweeps_while_its_index_refuses_writes(gate, monkeypatch):
    def refuse(_):
        raise Unavailable("Qdrant is full.")

    swept = threading.Event()
    monkeypatch.setattr("memvet.web.upkeep.try_drain_index", refuse)
    monkeypatch.setattr(Upkeep, "sweep_if_due", lambda _: swept.set())
    with keeping_house(gate.deployment):
        assert swept.wait(60)
