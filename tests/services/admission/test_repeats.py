"""A copy, a repeat, a correction and a new statement are told apart."""

import pytest

from memvet.formats.records import candidate_json, parse_record
from memvet.schemas.recall import AuthorityRequest
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from tests.harness import PURPOSE, SUBJECT, TENANT, candidate, codes
from tests.use_cases import may_authorize

PLANNER = Writer(name="planner", tenants=(TENANT,))
SCOUT = Writer(name="scout", tenants=(TENANT,))


def may_charge(value, **fields):
    return candidate(None, "system", "crm:7", key="may_charge_card", value=value, **fields)


def test_within_a_file_a_later_row_is_a_later_statement(any_gate):
    rows = [may_charge(False), may_charge(True), may_charge(False), may_charge(False)]
    first, second, third, copy = any_gate.admit_all(rows)
    assert (third.outcome, third.supersedes) == ("admitted", [second.memory_id])
    assert copy == third and third.memory_id != first.memory_id
    asked = AuthorityRequest(
        tenant_id=TENANT, subject_id=SUBJECT, purpose=PURPOSE, memory_id=second.memory_id
    )
    assert not may_authorize(any_gate.deployment, asked).allowed
    assert any_gate.admit_all(rows)[2] == third
    assert [memory.value for memory in any_gate.memories()] == [False]


def test_a_copy_of_what_has_ended_is_refused_and_says_what_to_send(gate):
    (first,) = gate.admit_all([may_charge(False)])
    gate.admit_all([may_charge(True)])
    (third,) = gate.admit_all([may_charge(False)])
    assert (third.outcome, codes(third)) == ("rejected", ["conflict.ended"])
    assert "superseded" in third.reasons[0].message and "candidate_id" in third.reasons[0].message
    assert third.decision_id != first.decision_id and third.candidate_id != first.candidate_id
    assert gate.admit_all([may_charge(False)]) == [third]
    assert gate.admit_all([may_charge(False, candidate_id="anew")])[0].supersedes
    assert [memory.value for memory in gate.memories()] == [False]


@pytest.mark.parametrize("state", ["expired", "deleted", "archived", "superseded"])
def test_every_way_of_ending_is_named(gate, state):
    row = candidate("Flies from Dakar", "document", key="airport", purposes=["travel", "support"])
    (first,) = gate.admit_all([row])
    if state == "expired":
        gate.advance(days=31)
    elif state == "superseded":  # For one of its purposes only.
        gate.remember("Flies from Accra", key="airport")
    else:
        gate.remember(None, op=state.removesuffix("d"), target=first.memory_id)
    (again,) = gate.admit_all([row])
    assert again.outcome == "rejected" and f"now {state}" in again.reasons[0].message


def test_an_operation_that_was_undone_since_does_not_read_as_done(gate):
    archive = candidate(None, op="archive", target=gate.remember())
    gate.admit_all([archive, archive | {"op": "restore"}])
    assert codes(gate.admit_all([archive])[0]) == ["conflict.ended"]


def test_a_retry_under_its_own_id_gets_its_decision_and_hears_that_the_memory_ended(gate):
    first, _ = gate.admit_all([may_charge(False, candidate_id="c-1"), may_charge(True)])
    (again,) = gate.admit_all([may_charge(False, candidate_id="c-1")])
    assert (again.decision_id, again.revision, codes(again)) == (
        first.decision_id,
        1,
        ["conflict.ended_since"],
    )


def test_the_brokers_redelivery_of_one_offset_adds_no_decision(gate):
    arrivals = [
        Arrival(
            parse_record(candidate_json(may_charge(value)), f"offset {value}"),
            OPERATOR,
            gate.deployment.now(),
        )
        for value in (False, True)
    ]
    assert admit(gate.deployment, arrivals) == admit(gate.deployment, arrivals)


@pytest.mark.parametrize("by", ["key", "target"])
def test_a_corrected_spelling_replaces_the_memory(gate, by):
    first = gate.remember("Her surname is spelled Macdonald.", key="surname" if by == "key" else None)
    naming = {"key": "surname"} if by == "key" else {"op": "update", "target": first}
    assert gate.admit("Her surname is spelled MacDonald.", **naming).supersedes == [first]
    assert gate.recalled() == {"Her surname is spelled MacDonald."}


def test_a_lower_tier_in_other_letters_is_a_support_and_troubles_no_reviewer(gate):
    first = gate.remember("Prefers aisle seats", key="seat")
    assert gate.remember("prefers aisle seats", "document", key="seat") == first


@pytest.mark.parametrize("again", ["Prefers aisle seats.", "prefers aisle seats!", "Prefers aisle seats 。"])
def test_a_last_full_stop_makes_no_second_memory(gate, again):
    assert gate.remember("Prefers aisle seats") == gate.remember(again)


def test_two_episodes_in_the_same_words_are_both_recalled(gate):
    def visit(observed_at):
        return gate.remember("Visited the Ghent office.", kind="episodic", observed_at=observed_at)

    march, september = visit("2025-03-04T09:00:00Z"), visit("2025-09-18T09:00:00Z")
    assert visit("2025-03-04T09:00:00Z") == march
    today = visit(None)
    gate.advance(days=2)
    assert {one.memory_id for one in gate.recall("Ghent").memories} == {march, september, today}
    assert visit(None) != today


def test_the_same_value_under_two_keys_is_recalled_twice(gate):
    gate.admit_all([may_charge(True), may_charge(True) | {"key": "may_email"}])
    assert {memory.key for memory in gate.recall().memories} == {"may_charge_card", "may_email"}


def test_an_agent_does_not_prolong_a_claim_by_repeating_it(gate):
    def expiry_after(writer):
        gate.advance(days=5)
        gate.remember("Travels with a cello", "agent", writer=writer)
        return gate.memories()[0].expires_at

    first = expiry_after(PLANNER)
    assert expiry_after(PLANNER) == first
    second_witness = expiry_after(SCOUT)
    assert second_witness > first and expiry_after(SCOUT) == second_witness


def test_both_writes_of_one_key_in_a_batch_are_announced_as_decided(gate):
    with gate.deployment.write() as tx:
        tx.claim_meta("streaming", "yes")
    first, second = gate.admit_all([may_charge(False), may_charge(True)])
    with gate.deployment.ledger.reading() as connection:
        events = connection.exec_driver_sql(
            "SELECT record_id, event FROM outbox WHERE channel = 'topics'"
        ).all()
    assert {(first.decision_id, "decided"), (second.decision_id, "decided")} <= set(map(tuple, events))
