import itertools

import pytest

from memvet.errors import Denied, NotFound
from memvet.schemas.budget import BudgetRequest
from memvet.schemas.vocabulary import HOUR, SCOPES, SOURCE_TYPES
from memvet.schemas.writer import Writer
from memvet.services.admission.budgets import release_reservation, reserve
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import erase_subject, release

AGENT = Writer(name="agent", tenants=(TENANT,), source_types=SOURCE_TYPES, scopes=SCOPES, ceiling="verified")
OTHER = AGENT.model_copy(update={"name": "other"})
POINT_A_WRITE = {"budgets": {"costs": {"run_update": 1}}}

_numbers = itertools.count()


def notes(count, **fields):
    return [candidate(f"Visited museum {next(_numbers)}", **{"run_id": "r-1"} | fields) for _ in range(count)]


def admitted(gate, candidates, writer=AGENT):
    return sum(decision.outcome == "admitted" for decision in gate.admit_all(candidates, writer))


def ask(gate, **fields):
    return reserve(gate.deployment, AGENT, BudgetRequest(**{"tenant_id": TENANT, "run_id": "r-1"} | fields))


def points_left(gate, run_id):
    return ask(gate, run_id=run_id, scope="run", op="update", writes=10000).writes


def test_each_operation_costs_its_points(make_gate):
    gate = make_gate(policy=POINT_A_WRITE)
    stated, shared = gate.remember(), gate.remember("Closes at six", "system", scope="tenant")
    verified, pinned = gate.remember("Holds gold status", "system"), gate.remember("Plays the kora")
    release(gate.deployment, TENANT, gate.admit(None, op="pin", target=pinned).decision_id, REVIEWER)
    prices = [
        (2, {"scope": "run"}),
        (10, {}),
        (15, {"op": "update", "target": stated}),
        (25, {"scope": "tenant"}),
        (30, {"scope": "tenant", "op": "update", "target": shared}),
        (25, {"op": "delete", "target": verified}),
        (50, {"scope": "global"}),
        (50, {"op": "update", "target": pinned}),
        (0, {"text": "My password is Baobab!2041"}),
    ]
    for run, (price, fields) in enumerate(prices):
        gate.admit(**{"text": f"Visited hall {run}"} | fields, source="system", run_id=str(run), writer=AGENT)
        assert points_left(gate, str(run)) == 100 - price, fields
    gate.recall(caller=AGENT.name, run_id="reading")
    assert points_left(gate, "reading") == 99


def test_a_run_stops_at_its_budget_and_stops_nobody_else(any_gate):
    assert admitted(any_gate, notes(7)) == 7
    decisions = any_gate.admit_all(notes(4), AGENT)
    assert [codes(one) for one in decisions] == [[], [], [], ["budget.run"]]
    assert admitted(any_gate, notes(1, run_id="r-2")) == admitted(any_gate, notes(1), OTHER) == 1


def test_the_hourly_cap_stops_a_writer_that_omits_or_invents_runs(make_gate):
    gate = make_gate(policy={"budgets": {"writers": {"agent": {"hourly": 30}}}})
    gate.advance_to_next(HOUR)
    unnamed_and_invented = [*notes(2, run_id=None), *notes(1, run_id="a"), *notes(1, run_id="b")]
    assert [codes(one) for one in gate.admit_all(unnamed_and_invented, AGENT)] == [
        [],
        [],
        [],
        ["budget.hourly"],
    ]
    assert admitted(gate, notes(4), OTHER) == 4
    gate.advance(hours=1)
    assert admitted(gate, notes(4)) == 3


def test_an_observed_budget_only_remarks(make_gate):
    gate = make_gate(policy={"budgets": {"mode": "observe", "run": 10}})
    decisions = gate.admit_all(notes(2), AGENT)
    assert [(one.outcome, codes(one)) for one in decisions] == [
        ("admitted", []),
        ("admitted", ["budget.observed"]),
    ]


def test_redelivery_a_dry_run_and_the_operator_cost_nothing(make_gate):
    gate = make_gate(policy=POINT_A_WRITE)
    batch = notes(3)
    assert admitted(gate, batch) == admitted(gate, batch) == 3
    gate.admit_all(notes(3), AGENT, dry_run=True)
    assert {one.outcome for one in gate.admit_all(notes(12))} == {"admitted"}
    assert points_left(gate, "r-1") == 70


def test_a_spent_budget_blocks_no_recall_and_no_erasure(gate):
    assert admitted(gate, notes(11)) == 10
    assert len(gate.recall(caller=AGENT.name, run_id="r-1").memories) == 10
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).memory_count == 10


def test_the_answer_narrows_and_wide_scopes_go_first(any_gate):
    answers = [ask(any_gate, writes=writes) for writes in (5, 1, 2, 9, 1)]
    assert [(one.answer, one.writes, one.writes_left, one.scopes_left) for one in answers] == [
        ("allow", 5, 5, ["run", "user", "agent", "tenant", "global"]),
        ("allow_with_caps", 1, 4, ["run", "user", "agent", "tenant"]),
        ("allow_with_caps", 2, 2, ["run", "user", "agent"]),
        ("allow_with_caps", 2, 0, []),
        ("deny", 0, 0, []),
    ]


def test_reserved_points_serve_only_their_reservation_until_released(any_gate):
    held = ask(any_gate, writes=10).reservation_id
    assert admitted(any_gate, notes(1)) == 0
    assert admitted(any_gate, notes(4, reservation_id=held)) == 4
    with pytest.raises(NotFound):
        release_reservation(any_gate.deployment, OTHER, TENANT, held)
    release_reservation(any_gate.deployment, AGENT, TENANT, held)
    assert admitted(any_gate, notes(7, reservation_id=held)) == 6


def test_a_forgotten_reservation_returns_by_itself(gate):
    ask(gate, writes=10)
    gate.advance(hours=0.2)
    assert admitted(gate, notes(10)) == 10


def test_nothing_is_reserved_in_another_tenant(gate):
    with pytest.raises(Denied):
        ask(gate, tenant_id="other")
