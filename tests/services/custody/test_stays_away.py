"""Whatever takes away content or access outlasts a restore, an import and a replay."""

import io
import json
import shutil
from types import SimpleNamespace

import pytest

from memvet.errors import Denied, InvalidInput, Refused
from memvet.formats.records import candidate_json, parse_record
from memvet.formats.signing import Signer
from memvet.schemas.vocabulary import HOUR
from memvet.schemas.writer import OPERATOR, FleetWriter, Writer
from memvet.services.access.tokens import identify, issue_token
from memvet.services.access.writers import list_writers, register_writers, revoke_writer
from memvet.services.admission.admit import admit
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import replay_batch
from memvet.services.admission.rescan import rescan
from memvet.services.custody.backup import back_up, restore_backup
from memvet.services.custody.importing.run import import_export
from memvet.services.projection.reindex import reindex
from memvet.services.review.grants import answer_writer
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import (
    contest,
    correct,
    erase_memory,
    erase_subject,
    export_lines,
    get_removal,
    reject,
    reject_named,
    release,
    revoke_token,
    roll_back,
)

WORDS = "Likes blue orchid"
ROW = candidate(WORDS, ref="m:1")
# It was observed before ROW, so it cannot replace it, and it is of a lower tier, so the pair is queued.
RIVAL = candidate("Does not like blue orchid", "web", "m:2", observed_at="2020-01-01T00:00:00Z")
BOT = Writer(name="bot", tenants=(TENANT,), ceiling="stated")


def rescan_with(gate, kind, **policy):
    term = {"kind": kind, "label": "codename", "terms": ["blue orchid"], "sure": kind == "secret"}
    gate.activate({"detection": {"terms": [term]}} | policy)
    list(rescan(gate.deployment, TENANT, REVIEWER))


def settle_conflict(gate, memory_id, keep):
    (rival,) = gate.admit_all([RIVAL])
    (item,) = gate.queue()
    if keep:
        release(gate.deployment, TENANT, item.item_id, REVIEWER, keep=rival.memory_id)
    else:
        reject_named(gate.deployment, TENANT, memory_id, REVIEWER)


TAKE_AWAY = {
    "delete": lambda gate, memory_id: gate.remember(None, op="delete", target=memory_id),
    "archive": lambda gate, memory_id: gate.remember(None, op="archive", target=memory_id),
    "contest": lambda gate, memory_id: contest(gate.deployment, TENANT, SUBJECT, memory_id, "Not so"),
    "reject": lambda gate, memory_id: settle_conflict(gate, memory_id, keep=False),
    "keep the other": lambda gate, memory_id: settle_conflict(gate, memory_id, keep=True),
    "rescan rejects": lambda gate, _: rescan_with(gate, "secret"),
    "rescan masks": lambda gate, _: rescan_with(gate, "secret", secrets="mask"),
    "rescan holds": lambda gate, _: rescan_with(gate, "authority"),
    "erase": lambda gate, memory_id: erase_memory(gate.deployment, TENANT, memory_id, REVIEWER),
}


def restore(gate, file, *, lose_ledger=False, **options):
    gate.close()
    if lose_ledger:
        for path in gate.settings.data.glob("ledger.sqlite*"):
            path.unlink()
    restore_backup(gate.settings, file, "operator", replace=True, **options)
    gate.reopen()


def in_use(gate):
    return {memory.text for memory in gate.memories()}


def exported(gate):
    return "".join(
        json.dumps(line) + "\n" for line in export_lines(gate.deployment, TENANT, actor="dpo")
    ).encode()


def take_in(gate, export, **options):
    return import_export(gate.deployment, io.BytesIO(export), "export", actor="dpo", **options)


@pytest.mark.parametrize("how", TAKE_AWAY)
@pytest.mark.parametrize("backup", ["before it was written", "while it was in use"])
@pytest.mark.usefixtures("real_model")
def test_it_stays_away_through_a_restore_and_a_replay(gate, tmp_path, how, backup):
    gate.remember("Prefers aisle seats")
    if backup == "while it was in use":
        gate.admit_all([ROW])
    back_up(gate.deployment, tmp_path / "backup", "operator")
    TAKE_AWAY[how](gate, gate.admit_all([ROW])[0].memory_id)
    assert WORDS not in in_use(gate)
    restore(gate, tmp_path / "backup", lose_ledger=True)
    assert WORDS not in in_use(gate)
    gate.admit_all([ROW])
    replay_batch(gate.deployment, [Arrival(parse_record(candidate_json(ROW), "x"), OPERATOR, 0)], REVIEWER)
    assert WORDS not in in_use(gate) and "Prefers aisle seats" in in_use(gate)


@pytest.mark.parametrize("how", TAKE_AWAY)
def test_it_stays_away_when_an_older_export_fills_a_new_ledger(make_gate, how):
    gate = make_gate()
    (first,) = gate.admit_all([ROW])
    export = exported(gate)
    TAKE_AWAY[how](gate, first.memory_id)
    fresh = make_gate("fresh", master_key=gate.settings.key_file, journal=gate.settings.journal_file)
    take_in(fresh, export)
    assert WORDS not in in_use(fresh)


@pytest.mark.usefixtures("real_model")
def test_what_was_put_back_is_not_taken_away_again_by_a_restore(gate, tmp_path):
    memory_id = gate.remember(WORDS)
    back_up(gate.deployment, tmp_path / "backup", "operator")
    since = gate.now()
    gate.remember(None, op="delete", target=memory_id, writer=BOT)
    roll_back(gate.deployment, TENANT, REVIEWER, since=since, writer="bot")
    restore(gate, tmp_path / "backup")
    assert gate.recalled() == {WORDS}


@pytest.mark.usefixtures("real_model")
def test_a_rejected_hold_does_not_return_to_the_queue(gate, tmp_path):
    held = gate.admit("I have diabetes")
    back_up(gate.deployment, tmp_path / "backup", "operator")
    reject(gate.deployment, TENANT, held.decision_id, REVIEWER)
    restore(gate, tmp_path / "backup", lose_ledger=True)
    assert gate.queue() == []


@pytest.mark.usefixtures("real_model")
def test_access_that_was_taken_away_does_not_return_with_the_ledger_lost(gate, tmp_path):
    old_key, new_key = (Signer.from_seed(bytes([n]) * 32).public_key for n in (1, 2))
    newcomer = FleetWriter(name="newcomer", tenants=(TENANT,), ask_subject=True)
    rotated = FleetWriter(name="rotated", tenants=(TENANT, "other"), public_keys=(old_key,))
    register_writers(
        gate.deployment, [FleetWriter(name="bot", tenants=(TENANT,)), newcomer, rotated], "operator"
    )
    token = issue_token(gate.deployment, name="dpo", role="reviewer", tenants=[TENANT])
    gate.remember("I have diabetes", consent="explicit")
    answer_writer(gate.deployment, TENANT, SUBJECT, "newcomer", REVIEWER, allowed=True)
    back_up(gate.deployment, tmp_path / "backup", "operator")

    revoke_token(gate.deployment, token.token_id)
    revoke_writer(gate.deployment, "bot", "operator")
    narrowed = FleetWriter(name="rotated", tenants=(TENANT,), public_keys=(new_key,))
    register_writers(gate.deployment, [narrowed], "operator", overlap_hours=0)
    answer_writer(gate.deployment, TENANT, SUBJECT, "newcomer", REVIEWER, allowed=False)
    gate.activate({"special_roles": ["clinician"]})
    writers = list_writers(gate.deployment)
    restore(gate, tmp_path / "backup", lose_ledger=True)

    with pytest.raises(Denied, match="revoked"):
        identify(gate.deployment, token.token)
    assert list_writers(gate.deployment) == writers
    assert codes(gate.admit(writer=newcomer))[0] == "auth.subject_refused"
    assert gate.recalled() == set() and gate.recalled(role="clinician") == {"I have diabetes"}


def test_nobody_without_the_key_file_can_give_access_through_the_journal(gate):
    gate.close()
    line = {"id": "x", "tenant": "", "kind": "policy", "record_id": "policy", "at": 1.0, "state": {}}
    with gate.settings.journal_file.open("a") as journal:
        journal.write(json.dumps(line) + "\n")
    with pytest.raises(InvalidInput, match="damaged"):
        gate.reopen()


@pytest.mark.usefixtures("real_model")
def test_a_journal_as_old_as_the_backup_is_mended_from_the_ledger_being_replaced(gate, tmp_path):
    memory_id = gate.remember(WORDS, subject_id="user-5")
    gate.remember("Collects old maps")
    back_up(gate.deployment, tmp_path / "backup", "operator")
    shutil.copy(gate.settings.journal_file, tmp_path / "that-night.jsonl")
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    gate.remember(None, op="delete", target=memory_id, subject_id="user-5")
    gate.reopen()
    shutil.copy(tmp_path / "that-night.jsonl", gate.settings.journal_file)
    restore(gate, tmp_path / "backup")
    assert in_use(gate) == set()
    restore(gate, tmp_path / "backup", lose_ledger=True)
    assert in_use(gate) == set()


def test_erasures_and_rollbacks_hold_under_another_key_file_and_the_next(make_gate):
    gate = make_gate()
    blocked, erased = (candidate(subject_id=name) for name in ("blocked", "erased"))
    *_, memory = gate.admit_all([blocked, erased, ROW])
    older = exported(gate)
    since, undone = gate.now(), candidate("Plays the kora")
    gate.admit_all([undone], BOT)
    roll_back(gate.deployment, TENANT, REVIEWER, since=since, writer="bot")
    erase_subject(gate.deployment, TENANT, "blocked", REVIEWER, block=True)
    erase_subject(gate.deployment, TENANT, "erased", REVIEWER)
    erase_memory(gate.deployment, TENANT, memory.memory_id, REVIEWER)
    for name in ("second", "third"):
        export, gate = exported(gate), make_gate(name)
        assert b'"blocked"' not in export and take_in(gate, export).bars_lost == 0
        take_in(gate, older)
        assert in_use(gate) == set()
        assert "erased.blocked" in codes(gate.admit("Keeps bees", subject_id="blocked"))
        again = [
            *gate.admit_all([erased | {"run_id": name}, ROW | {"run_id": name}]),
            *gate.admit_all([undone], BOT),
        ]
        assert [decision.outcome for decision in again] == ["rejected"] * 3
    gate.remember("Keeps bees", subject_id="erased")


def test_an_export_whose_blocks_cannot_be_carried_over_is_refused(make_gate, monkeypatch):
    gate = make_gate()
    gate.remember()
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER, block=True)
    no_bars = dict.fromkeys(["period", "portable", "particulars"])
    monkeypatch.setattr("memvet.services.custody.export._bars", lambda *_: no_bars)
    with pytest.raises(Refused, match="--master-key"):
        take_in(make_gate("second"), exported(gate))
    assert take_in(make_gate("third"), exported(gate), lose_blocks=True).bars_lost == 1


@pytest.fixture
def flood(any_gate):
    any_gate.advance_to_next(HOUR)
    any_gate.activate({"budgets": {"hourly": 30}})
    since = any_gate.now()
    rows = [candidate(f"Has visited island number {n}") for n in range(8)]
    arrivals = [
        Arrival(parse_record(candidate_json(row), "x"), BOT, any_gate.deployment.now()) for row in rows
    ]
    # The last two are still on their way when the flood is rolled back.
    assert [one.outcome for one in admit(any_gate.deployment, arrivals[:6])] == ["admitted"] * 3 + [
        "rejected"
    ] * 3
    return SimpleNamespace(gate=any_gate, since=since, arrivals=arrivals)


def test_a_rollback_bars_its_whole_period(flood):
    gate = flood.gate
    roll_back(gate.deployment, TENANT, REVIEWER, since=flood.since, writer="bot")
    gate.activate({"budgets": {"hourly": 3000}})
    replay_batch(gate.deployment, flood.arrivals, REVIEWER)
    assert in_use(gate) == set()
    gate.remember("Plays the kora", writer=BOT)


def test_a_replay_can_be_kept_to_one_writer_and_tenant(flood):
    flood.gate.activate({"budgets": {"hourly": 3000}})
    for others in ({"writer": "other"}, {"tenant": "other"}):
        assert replay_batch(flood.gate.deployment, flood.arrivals, REVIEWER, **others) == []
    assert (
        len(replay_batch(flood.gate.deployment, flood.arrivals, REVIEWER, writer="bot", tenant=TENANT)) == 5
    )


def test_a_stopped_backup_leaves_no_copy_that_an_erasure_misses(gate):
    gate.remember()
    draft = gate.settings.data / "backing-up-x1"
    draft.mkdir()
    shutil.copy(gate.settings.ledger_file, draft / "ledger")
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).complete
    assert not draft.exists()


def test_an_erasure_is_not_complete_while_a_backup_has_its_copy_in_the_data_folder(
    gate, tmp_path, monkeypatch
):
    gate.remember()
    erasures, copy = [], shutil.copyfileobj

    def erase_and_copy(*streams):
        erasures.append(erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER))
        copy(*streams)

    monkeypatch.setattr(shutil, "copyfileobj", erase_and_copy)
    back_up(gate.deployment, tmp_path / "backup", "operator")
    (erasure,) = erasures
    assert not erasure.complete
    assert get_removal(gate.deployment, TENANT, erasure.removal_id).complete


@pytest.mark.parametrize("how", ["left in use", "delete", "archive"])
@pytest.mark.usefixtures("real_model")
def test_a_withdrawn_permission_does_not_return_with_a_restore(gate, tmp_path, how):
    granted = gate.remember(None, "system", key="may_charge_card", value=True)
    back_up(gate.deployment, tmp_path / "backup", "operator")
    withdrawn = gate.remember(None, "system", key="may_charge_card", value=False)
    if how != "left in use":
        gate.remember(None, "system", op=how, target=withdrawn)
    restore(gate, tmp_path / "backup", lose_ledger=True)
    assert granted not in {memory.memory_id for memory in gate.memories()}


@pytest.mark.parametrize("by", ["the subject", "a writer, who then deletes it"])
@pytest.mark.usefixtures("real_model")
def test_corrected_words_do_not_return_with_a_restore(gate, tmp_path, by):
    memory_id = gate.remember(WORDS)
    back_up(gate.deployment, tmp_path / "backup", "operator")
    if by == "the subject":
        correct(gate.deployment, TENANT, SUBJECT, memory_id, "Has moved on")
    else:
        gate.remember(None, op="delete", target=gate.remember("Has moved on", op="update", target=memory_id))
    restore(gate, tmp_path / "backup", lose_ledger=True)
    assert WORDS not in in_use(gate)


def test_a_deletion_and_a_reviewers_no_hold_under_another_key_file(make_gate):
    gate, held = make_gate(), candidate("I have diabetes")
    deleted, waiting = gate.admit_all([ROW, held])
    gate.remember(None, op="delete", target=deleted.memory_id)
    reject(gate.deployment, TENANT, waiting.decision_id, REVIEWER)
    second = make_gate("second")
    take_in(second, exported(gate))
    assert [decision.outcome for decision in second.admit_all([ROW, held])] == ["rejected"] * 2
    own_copy = export_lines(gate.deployment, TENANT, SUBJECT, actor="dpo")
    assert not any(line.get("portable") for line in own_copy)


def test_a_refusal_wins_when_two_exports_disagree(make_gate):
    gate, second = make_gate(), make_gate("second")
    newcomer = FleetWriter(name="newcomer", tenants=(TENANT,), ask_subject=True)
    register_writers(gate.deployment, [newcomer], "operator")
    gate.remember()
    for allowed in (True, False):
        answer_writer(gate.deployment, TENANT, SUBJECT, "newcomer", REVIEWER, allowed=allowed)
        take_in(second, exported(gate))
    assert codes(second.admit(writer=newcomer))[0] == "auth.subject_refused"


def test_a_restore_is_refused_while_the_index_is_on_a_server_that_is_not_named(
    make_gate, qdrant_url, tmp_path
):
    gate = make_gate()
    gate.remember()
    back_up(gate.deployment, tmp_path / "backup", "operator")
    gate.close()
    served = make_gate(qdrant=qdrant_url)
    reindex(served.deployment, "operator")
    served.close()
    with pytest.raises(InvalidInput, match="qdrant"):
        restore_backup(gate.settings, tmp_path / "backup", "operator", replace=True)
    restore(served, tmp_path / "backup")
    assert served.recalled() == {"Prefers aisle seats"}
