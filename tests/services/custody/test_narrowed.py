"""A memory that lost one of its purposes does not regain it by a restore, an import or a replay."""

import pytest

from memvet.services.review.queue import find_item_id
from memvet.services.runtime.principal import Principal
from memvet.services.subjects.statements import correct
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.services.custody.test_stays_away import exported, take_in
from tests.services.removal.holding import BOT, backed_up, roll_back_bot
from tests.use_cases import erase_memory, release

pytestmark = pytest.mark.usefixtures("real_model")  # A restore opens the stores by itself.

LYON = candidate("Lives in Lyon", ref="m:1", purposes=["travel", "support"])
PARIS = candidate("Lives in Paris", "web", "m:2")
HOME = LYON | {"key": "home"}


def keep_the_rival(gate):
    rival = gate.admit_all([PARIS], BOT)[0].memory_id
    release(gate.deployment, TENANT, find_item_id(gate.deployment, TENANT, rival), REVIEWER, keep=rival)


def delete_its_correction(gate):
    gate.remember(None, op="delete", target=gate.remember("Lives in Paris", key="home"))


def erase_its_correction(gate):
    erase_memory(gate.deployment, TENANT, gate.remember("Lives in Paris", key="home"), REVIEWER)


def let_its_subject_correct_it(gate):
    bounds = {"tenants": [TENANT], "purposes": ["travel"], "subject_id": SUBJECT}
    link = Principal(token_id="", name="subject", role="subject", **bounds)
    correct(gate.deployment, link, gate.memories()[0].memory_id, "Lives in Paris")


def purposes(gate):
    return [name for memory in gate.memories() if memory.text == LYON["text"] for name in memory.purposes]


def test_a_restore_keeps_a_reviewers_verdict(gate):
    gate.admit_all([LYON])
    gate.admit_all([PARIS], BOT)
    restore = backed_up(gate)
    keep_the_rival(gate)
    restore()
    assert purposes(gate) == ["support"]
    assert gate.queue() == []


@pytest.mark.parametrize("narrow", [delete_its_correction, erase_its_correction, let_its_subject_correct_it])
def test_a_restore_keeps_a_correction_that_no_replay_would_repeat(gate, narrow):
    gate.admit_all([HOME])
    restore = backed_up(gate)
    narrow(gate)
    restore()
    assert purposes(gate) == ["support"]


def test_a_ledger_that_never_had_it_holds_its_candidate_and_narrows_its_import(gate, make_gate):
    restore = backed_up(gate)
    gate.admit_all([LYON])
    export = exported(gate)
    keep_the_rival(gate)
    restore()
    assert gate.admit_all([LYON])[0].outcome == "quarantined"
    fresh = make_gate("fresh", master_key=gate.settings.key_file, journal=gate.settings.journal_file)
    take_in(fresh, export)
    assert purposes(fresh) == ["support"]


def test_a_restore_follows_a_rollback_of_the_side_that_was_kept(gate):
    gate.admit_all([LYON])
    restore = backed_up(gate)
    keep_the_rival(gate)
    roll_back_bot(gate)
    restore()
    assert purposes(gate) == ["support", "travel"]
