"""Holds and what they keep move with an export, and no import brings back what a lift has dropped."""

from memvet.records import KeptRecord
from memvet.services.removal import holds
from tests.harness import REVIEWER, SUBJECT, TENANT, codes
from tests.services.custody.story import as_bytes, exported, load
from tests.services.removal.holding import BOT, DPO, WHY, all_kept, lift, place, roll_back_bot, undo
from tests.use_cases import erase_subject, get_removal

WORDS = "Likes blue orchid"


def test_holds_work_on_under_another_key_file(gate, make_gate):
    gate.remember(WORDS)
    gate.remember("Prefers aisle seats", subject_id="user-5", writer=BOT)
    legal = place(gate, "legal", "subject", SUBJECT)
    erasure = erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    freeze = place(gate, "freeze", "subject", "user-5")
    pause = place(gate, "pause", "writer", "bot", every_tenant=True)
    gate.admit("Plays the cello", subject_id="user-6", writer=BOT)

    other = make_gate("other")
    assert not load(other, exported(gate)).same_key
    assert holds.list_holds(other.deployment, DPO, TENANT) == holds.list_holds(gate.deployment, DPO, TENANT)
    assert all_kept(other) == {WORDS} and not other.indexed()
    assert get_removal(other.deployment, TENANT, erasure.removal_id).kept[0].reason == WHY
    assert codes(other.admit("Owns a red bicycle", subject_id="user-5")) == ["gate.paused"]
    for hold in (legal, freeze, pause):
        lift(other, hold)
    assert not all_kept(other) and len(other.indexed()) == 3
    assert get_removal(other.deployment, TENANT, erasure.removal_id).complete


def test_no_import_brings_back_what_a_lift_dropped_even_under_a_new_hold(gate):
    gate.remember(WORDS)
    hold, before = place(gate, "legal", "subject", SUBJECT), exported(gate)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    during = exported(gate)
    lift(gate, hold)
    place(gate, "legal", "purpose", "travel")
    for lines in (before, during):
        load(gate, lines)
    assert not all_kept(gate) and len(holds.list_holds(gate.deployment, DPO, TENANT)) == 1


def test_a_subjects_export_has_their_freeze_and_nothing_of_a_legal_hold(gate, make_gate):
    gate.remember(WORDS)
    place(gate, "legal", "subject", SUBJECT), place(gate, "freeze", "subject", SUBJECT)
    lines = exported(gate, SUBJECT)
    assert [line["kind"] for line in lines if line["type"] == "hold"] == ["freeze"]
    assert WHY.encode() not in as_bytes(lines)
    load(other := make_gate("other"), lines)
    assert not other.indexed()


def test_an_undone_rollback_stays_undone(gate, make_gate):
    gate.remember(WORDS, writer=BOT)
    rollback, during = roll_back_bot(gate), exported(gate)
    assert WORDS.encode() not in as_bytes(during)
    undo(gate, rollback)
    load(gate, during)
    load(other := make_gate("other"), exported(gate))
    assert gate.recalled(WORDS) == other.recalled(WORDS) == {WORDS}


def test_kept_records_stay_their_subjects_through_a_second_move(gate, make_gate):
    gate.remember(WORDS)
    place(gate, "legal", "subject", SUBJECT)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    load(second := make_gate("second"), exported(gate))
    load(third := make_gate("third", master_key=second.settings.key_file), exported(second))
    with third.deployment.read() as tx:
        assert {row.subject for row in tx.find(KeptRecord)} == {tx.pseudonyms.subject(TENANT, SUBJECT)}
