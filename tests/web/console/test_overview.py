"""The counts behind the overview and the incident page, on each ledger."""

from memvet.schemas.vocabulary import DAY
from memvet.schemas.writer import Writer
from tests.harness import TENANT, candidate
from tests.use_cases import count_waiting, overview, suspects

SECRET = "My password is Tr4vel!2290"


def test_only_the_tenants_own_period_is_counted(any_gate):
    gate = any_gate
    gate.advance_to_next(DAY)
    gate.admit("Packs light", kind="procedural")
    gate.advance(days=10)
    gate.admit_all([candidate(f"{SECRET}{n}", ref="chat:1") for n in range(2)])
    gate.admit("Books early", ref="chat:2", kind="procedural")
    gate.admit(SECRET, tenant_id="other")
    gate.remember(writer=Writer(name="desk", tenants=(TENANT,)))

    week = overview(gate.deployment, TENANT, 7)
    assert [day for day in week.days.values() if any(day.values())] == [
        {"admitted": 1, "quarantined": 1, "rejected": 2}
    ]
    assert week.reasons == [("rejected", "secret.credential", 2), ("quarantined", "gate.procedural", 1)]
    assert [(noisy.source.ref, noisy.stopped) for noisy in week.sources] == [("chat:1", 2), ("chat:2", 1)]
    assert {name: band.items for name, band in week.waiting.items()} == {"day": 1, "week": 0, "older": 1}
    assert suspects(gate.deployment, TENANT, 7).writers == [("operator", 3), ("desk", 0)]
    assert [count_waiting(gate.deployment, TENANT, most) for most in (1, 5)] == [1, 2]
