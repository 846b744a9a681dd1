"""A rollback keeps what it takes for the history period, and can be undone."""

import pytest

from memvet.errors import Denied, Refused
from memvet.schemas.removal import IncidentRequest
from memvet.services.admission.rescan import rescan
from memvet.services.removal import holds
from memvet.services.removal.revoke import remove_everywhere
from memvet.services.upkeep import sweep
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.services.removal.holding import (
    BOT,
    DPO,
    all_kept,
    backed_up,
    kept_texts,
    replay,
    roll_back_bot,
    undo,
)
from tests.use_cases import erase_memory, erase_subject, get_removal, list_entries, revoke

WORDS, SUMMARY, REF = "Likes blue orchid", "Is fond of flowers", "message:orchid"


def states(gate):
    return {
        memory.memory_id: (memory.text, memory.status, memory.tier, memory.superseded_by, memory.expires_at)
        for memory in gate.memories(everything=True)
    }


def bad_night(gate):
    gate.remember("Prefers aisle seats", key="seat")
    doomed, shelved = gate.remember("Owns a red bicycle"), gate.remember("Plays the cello")
    gate.remember("Prefers window seats", key="seat", writer=BOT)
    gate.remember("Prefers middle seats", key="seat", writer=BOT)
    gate.remember(None, op="delete", target=doomed, writer=BOT)
    gate.remember(None, op="archive", target=shelved, writer=BOT)
    parent = gate.remember(WORDS, ref=REF, writer=BOT)
    gate.remember(SUMMARY, "agent", derived_from=[parent])
    gate.admit("Book trains first", kind="procedural", writer=BOT)
    gate.recall(WORDS, run_id="run-1")
    gate.remember("The shop opens at nine", "agent", run_id="run-1")


def test_an_undo_leaves_everything_as_it_was_before_the_rollback(any_gate):
    gate = any_gate
    bad_night(gate)
    before, queue, indexed = states(gate), [item.text for item in gate.queue()], gate.indexed()
    rollback = roll_back_bot(gate)
    rolled_back = states(gate)
    assert rollback.people == 1 and rollback.undo_until and rollback.complete
    assert {WORDS, SUMMARY, "Book trains first"} <= kept_texts(gate, rollback.removal_id)
    assert WORDS not in {text for text, *_ in rolled_back.values()}

    assert len(undo(gate, rollback, dry_run=True).memory_ids) == 4 and states(gate) == rolled_back
    assert undo(gate, rollback).lost == 0
    assert (states(gate), [item.text for item in gate.queue()], gate.indexed()) == (before, queue, indexed)
    assert not all_kept(gate) and get_removal(gate.deployment, TENANT, rollback.removal_id).undone_at
    assert not codes(gate.admit("The shop has a garden", "agent", run_id="run-1"))
    with pytest.raises(Refused, match="nothing to undo"):
        undo(gate, rollback)


@pytest.mark.parametrize(
    "take",
    [
        lambda gate, _: erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER),
        lambda gate, memory_id: erase_memory(gate.deployment, TENANT, memory_id, REVIEWER),
        lambda gate, _: erase_memory(gate.deployment, TENANT, gate.remember(WORDS), REVIEWER),
        lambda gate, _: revoke(gate.deployment, TENANT, "source", REF, REVIEWER),
        lambda gate, _: revoke(gate.deployment, TENANT, "purpose", PURPOSE, REVIEWER, subject_id=SUBJECT),
    ],
    ids=["subject", "memory", "its copy", "source", "purpose"],
)
def test_a_removal_meanwhile_takes_it_and_its_derivatives_from_the_undo(gate, take):
    parent = gate.remember(WORDS, ref=REF, writer=BOT)
    gate.remember(SUMMARY, "agent", derived_from=[parent])
    bystander = gate.remember("Plays the cello", subject_id="user-5", writer=BOT)
    rollback = roll_back_bot(gate)
    take(gate, parent)
    assert all_kept(gate) == {"Plays the cello"}
    done = undo(gate, rollback)
    assert (done.memory_ids, done.lost) == ([bystander], 2) and gate.indexed() == {bystander}


def test_only_operators_see_it_and_only_for_the_history_period(gate):
    gate.remember(WORDS, writer=BOT)
    rollback = roll_back_bot(gate)
    with pytest.raises(Denied):
        holds.list_kept(
            gate.deployment, DPO.model_copy(update={"role": "officer"}), TENANT, rollback.removal_id
        )
    gate.advance(days=91)
    assert not kept_texts(gate, rollback.removal_id)
    with pytest.raises(Refused):
        undo(gate, rollback)
    sweep(gate.deployment)
    assert not all_kept(gate)


def test_what_was_said_since_and_what_a_detector_finds_since_outrank_the_undo(gate):
    gate.remember("Prefers window seats", key="seat", writer=BOT)
    gate.remember(WORDS, writer=BOT)
    rollback = roll_back_bot(gate)
    newer = gate.remember("Prefers aisle seats", key="seat")
    term = {"kind": "secret", "label": "codename", "terms": ["blue orchid"], "sure": True}
    gate.activate({"detection": {"terms": [term]}})
    list(rescan(gate.deployment, TENANT, REVIEWER))
    undo(gate, rollback)
    assert gate.indexed() == {newer}


def test_overlapping_rollbacks_are_undone_from_the_latest(gate):
    gate.remember(WORDS, writer=BOT)
    first = roll_back_bot(gate)
    gate.remember("Plays the cello", writer=BOT)
    second = roll_back_bot(gate)
    with pytest.raises(Refused, match="Undo it first"):
        undo(gate, first)
    assert [len(undo(gate, rollback).memory_ids) for rollback in (second, first)] == [1, 1]


@pytest.mark.usefixtures("real_model")
def test_a_restore_repeats_the_undo(gate):
    bad_night(gate)
    before, restore = states(gate), backed_up(gate)
    later = candidate("Keeps bees")
    (decision,) = gate.admit_all([later], BOT)
    undo(gate, roll_back_bot(gate))
    restore()
    assert states(gate) == before
    assert [change.after for change in replay(gate.deployment, later, decision.received_at.timestamp())] == [
        "admitted"
    ]


def test_one_incident_spans_a_writers_tenants_and_counts_the_people(gate):
    for tenant, subject in ((TENANT, "a"), (TENANT, "b"), ("southstar", "c")):
        gate.remember(WORDS, tenant_id=tenant, subject_id=subject, writer=BOT)
    gate.remember("Plays the cello", subject_id="a", writer=BOT)
    incident = remove_everywhere(
        gate.deployment, DPO, IncidentRequest(remedy="rollback", writer="bot", since="2020-01-01", reason="x")
    )
    assert (incident.people, incident.memory_count, gate.indexed()) == (3, 4, set())
    (entry,) = list_entries(gate.deployment, "southstar", event="incident").items
    assert entry.details["incident_id"] == incident.incident_id


def test_an_incident_stays_within_the_callers_tenants_and_says_so(gate):
    _, beyond = (gate.remember(WORDS, tenant_id=tenant, writer=BOT) for tenant in (TENANT, "southstar"))
    request = IncidentRequest(remedy="revoke", writer="bot", reason="x")
    incident = remove_everywhere(gate.deployment, DPO.model_copy(update={"tenants": (TENANT,)}), request)
    assert incident.out_of_reach == 1 and gate.indexed() == {beyond}


@pytest.mark.usefixtures("real_model")
def test_a_restore_repeats_an_undo_after_its_rollback_though_the_brokers_clock_ran_ahead(gate):
    replay(gate.deployment, candidate(WORDS), gate.deployment.now() + 60)
    restore = backed_up(gate)
    undo(gate, roll_back_bot(gate))
    restore()
    assert [memory.text for memory in gate.memories()] == [WORDS]
