"""After each fault: one decision for each candidate, budgets charged once, and the index equal to the ledger."""

import shutil
from pathlib import Path

import pytest

from memvet.classifiers.weights import SHIPPED
from memvet.services.admission.admit import BATCH
from tests.harness import eventually
from tests.streams import faults
from tests.streams.fleet import Fleet, load


@pytest.fixture
def fleet(tmp_path, kafka, postgres):
    with Fleet(tmp_path, kafka.address, postgres.new_database()) as running:
        yield running


def test_a_worker_killed_at_any_step_loses_and_repeats_nothing(fleet):
    faults.kill_at_each_step(fleet, 2 * BATCH + 20)


def test_a_worker_can_join_and_another_leave_under_load(fleet):
    faults.add_and_remove_a_worker(fleet, 400)


def test_a_restarted_broker_only_pauses_the_stream(tmp_path, private_kafka, postgres):
    with Fleet(tmp_path, private_kafka.address, postgres.new_database()) as fleet:
        faults.interrupt(private_kafka, fleet, 3 * BATCH)


def test_a_stopped_ledger_only_pauses_the_stream(tmp_path, kafka, private_postgres):
    with Fleet(tmp_path, kafka.address, private_postgres.new_database()) as fleet:
        faults.interrupt(private_postgres, fleet, 3 * BATCH)


def test_a_failing_index_only_pauses_the_stream(fleet, tmp_path):
    faults.fail_the_index(fleet, 2 * BATCH, tmp_path / "index-is-broken")


def test_a_worker_that_is_stopped_while_paused_exits_and_commits_nothing_undecided(fleet, tmp_path):
    weights = shutil.copy(SHIPPED, tmp_path)
    worker = fleet.start_worker()
    fleet.gate.activate({"detection": {"weights": weights}})
    Path(weights).unlink()
    fleet.publish(load(3))
    eventually(lambda: "cannot read weights" in worker.log())
    worker.terminate()
    assert worker.wait(30) == 1
    assert fleet.committed() == fleet.decided() == 0


def test_sigterm_finishes_the_batch_and_commits_exactly_what_is_decided(fleet):
    fleet.publish(load(12 * BATCH))
    worker = fleet.start_worker()
    eventually(fleet.decided)
    fleet.stop(worker)
    assert fleet.committed() == fleet.decided() < 12 * BATCH
    fleet.assert_sound(fleet.decided())
