"""Threads on PostgreSQL, where transactions do overlap."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from memvet.errors import Refused
from memvet.schemas.budget import BudgetRequest
from memvet.schemas.raw import RawRecord
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.admission.admit import admit
from memvet.services.admission.budgets import reserve
from memvet.services.admission.entries import Arrival
from tests.harness import REVIEWER, TENANT, candidate
from tests.use_cases import erase_subject, reject, release, revoke, trace, verify

ROUNDS = range(4)
AGENT = Writer(name="agent", tenants=(TENANT,), ceiling="stated")


@pytest.fixture
def gate(make_gate, postgres):
    gate = make_gate(ledger=postgres.new_database())
    gate.remember(tenant_id="warm-up")
    yield gate
    assert verify(gate.deployment).intact


def race(gate, *calls):
    """Each call's result or refusal. All have begun their first write before any goes on."""
    barrier, waited, write = threading.Barrier(len(calls)), set(), gate.deployment.write

    def write_together(**options):
        if threading.get_ident() not in waited:
            waited.add(threading.get_ident())
            barrier.wait(60)
        return write(**options)

    def attempt(call):
        try:
            return call()
        except Refused as refusal:
            return refusal

    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(calls)) as pool:
        patch.setattr(gate.deployment, "write", write_together)
        return list(pool.map(attempt, calls))


def sending(gate, *args, writer=OPERATOR, **fields):
    """A write that has been received, and is yet to be decided."""
    arrival = Arrival(RawRecord("item", candidate(*args, **fields)), writer, gate.deployment.now())
    return lambda: admit(gate.deployment, [arrival])[0]


def test_of_several_corrections_the_latest_is_left_and_the_history_has_one_at_a_time(gate):
    for subject in map(str, ROUNDS):
        about = {"subject_id": subject, "key": "seat"}
        gate.remember(**about)
        race(gate, *(sending(gate, f"Prefers row {row}", **about) for row in (1, 2, 3)))
        assert [one.text for one in gate.memories(subject_id=subject)] == ["Prefers row 3"]
        for version in gate.memories(subject_id=subject, everything=True):
            began = trace(gate.deployment, TENANT, version.memory_id).states[0].since
            assert [one.text for one in gate.memories(subject_id=subject, as_of=began)] == [version.text]


def test_a_candidate_delivered_to_several_workers_gets_one_decision(gate):
    decisions = race(gate, *[sending(gate)] * 4)
    assert all(one == decisions[0] for one in decisions)
    assert verify(gate.deployment, TENANT).entries == 1


def test_a_budget_is_not_overspent(gate):
    gate.activate({"budgets": {"run": 30}})
    for run_id in map(str, ROUNDS):
        writes = [sending(gate, subject_id=f"{run_id}-{n}", run_id=run_id, writer=AGENT) for n in range(4)]
        asking = partial(reserve, gate.deployment, AGENT, BudgetRequest(tenant_id=TENANT, run_id=run_id))
        *decisions, one, other = race(gate, *writes, asking, asking)
        assert sum(each.outcome == "admitted" for each in decisions) + one.writes + other.writes == 3


def test_a_write_beside_an_erasure_does_not_survive_it(gate):
    for subject in map(str, ROUNDS):
        gate.remember(subject_id=subject)
        writes = [sending(gate, f"Visited museum {n}", subject_id=subject) for n in range(3)]
        race(gate, partial(erase_subject, gate.deployment, TENANT, subject, REVIEWER), *writes)
        with gate.deployment.read() as tx:
            assert not tx.vault.has_key(tx.pseudonyms.subject(TENANT, subject))
    assert (gate.memories(everything=True), len(gate.indexed())) == ([], 1)


def test_a_summary_or_a_recall_beside_a_revocation_does_not_escape_it(gate):
    for ref in map(str, ROUNDS):
        parent = gate.remember("Had a late bag", "document", ref)
        revoking = partial(revoke, gate.deployment, TENANT, "source", ref, REVIEWER)
        receipt, _, seen = race(
            gate, revoking, sending(gate, "Was unlucky", derived_from=[parent]), gate.recall
        )
        assert gate.memories() == []
        assert (seen.receipt_id in receipt.recalls) == bool(seen.memories)


def test_of_two_reviewers_one_decides(gate):
    for number in ROUNDS:
        item = gate.admit(f"Books taxi {number} first", kind="procedural").decision_id
        answers = race(
            gate,
            *(partial(act, gate.deployment, TENANT, item, REVIEWER) for act in (release, reject, release)),
        )
        (decision,) = (one for one in answers if not isinstance(one, Refused))
        assert decision.revision == 2
        assert (item in {one.memory_id for one in gate.memories()}) == (decision.outcome == "admitted")
