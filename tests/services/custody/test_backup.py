import json
import shutil
import stat
import subprocess

import pytest

from memvet.errors import InvalidInput, Refused
from memvet.schemas.writer import FleetWriter
from memvet.services.access.tokens import issue_token, list_tokens
from memvet.services.access.writers import list_writers, register_writers, revoke_writer
from memvet.services.custody import backup
from memvet.services.custody.backup import back_up, restore_backup
from memvet.services.custody.keys import retire_master_keys, rotate_master_key
from memvet.services.projection.reindex import reindex
from memvet.services.removal.journal import unjournalled
from tests.harness import REVIEWER, TENANT, candidate, write_lines
from tests.infrastructure.postgres import _programs
from tests.services.custody.story import ERASED, INPUT, TICKET, assert_sound, remove, rows, run, tell, texts
from tests.streams.fleet import Fleet
from tests.use_cases import erase_subject, list_removals, revoke, revoke_token


@pytest.fixture
def file(tmp_path):
    return tmp_path / "monday.backup"


def restore(gate, file, **options):
    gate.close()
    try:
        return restore_backup(gate.settings, file, "operator", replace=True, **options)
    finally:
        gate.reopen()


@pytest.mark.usefixtures("real_model")
def test_backup_erase_restore_and_replay_bring_nothing_back(gate, file, tmp_path):
    tell(gate)
    data = ("--data", gate.settings.data)
    run("backup", file, *data)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and b"window seats" not in file.read_bytes()
    with gate.deployment.ledger.reading() as connection:
        subject = gate.deployment.pseudonyms.subject(TENANT, ERASED)
        their_key = connection.exec_driver_sql(
            "SELECT wrapped FROM data_keys WHERE holder = ?", (subject,)
        ).scalar()
    unseen = candidate("Keeps bees", ref="m:99", subject_id=ERASED)  # Which the backup never saw.
    gate.admit_all([unseen])
    remove(gate)
    expected, beliefs = texts(gate), gate.memories()
    gate.close()

    restored = json.loads(run("restore", file, "--replace", *data, "--json").stdout)
    assert restored["removals_applied"] == 3
    assert their_key in file.read_bytes() and gate.files_holding(their_key) == []
    run("admit", write_lines(tmp_path / "input.jsonl", [*INPUT, unseen]), *data)

    gate.reopen()
    assert texts(gate) == expected and gate.memories() == beliefs
    assert [removal.complete for removal in list_removals(gate.deployment, TENANT)] == [True] * 3
    assert_sound(gate)


def test_a_replay_of_the_topic_after_a_restore_fills_the_gap_and_brings_nothing_back(tmp_path, kafka, file):
    with Fleet(tmp_path, kafka.address, partitions=1) as fleet:
        gate = fleet.gate

        def publish_and_replay(*candidates):
            fleet.publish(candidates)
            gate.close()
            run("replay", *fleet.options)
            gate.reopen()

        publish_and_replay(
            candidate("Prefers aisle seats"),
            candidate("Collects old maps", subject_id=ERASED),
            candidate("Flies from Dakar", "document", TICKET),
        )
        back_up(gate.deployment, file, "operator")
        publish_and_replay(
            candidate("Likes quiet hotels"),
            candidate("Keeps bees", subject_id=ERASED),
            candidate("Flies from Accra", "document", TICKET),
        )
        assert len(texts(gate)) == 6
        revoke(gate.deployment, TENANT, "source", TICKET, REVIEWER)
        erase_subject(gate.deployment, TENANT, ERASED, REVIEWER)
        restore(gate, file)
        assert texts(gate) == {"Prefers aisle seats"}
        publish_and_replay()
        assert texts(gate) == {"Prefers aisle seats", "Likes quiet hotels"}
        assert_sound(gate)


def test_the_journal_reaches_a_postgresql_dump_too(make_gate, postgres, file):
    old, new = postgres.new_database(), postgres.new_database()
    gate = make_gate(ledger=old)
    tell(gate)
    with pytest.raises(InvalidInput, match="pg_dump"):
        back_up(gate.deployment, file, "operator")
    subprocess.run([_programs() / "pg_dump", "--format=custom", f"--file={file}", old], check=True)
    remove(gate)
    expected = texts(gate)
    gate.close()
    subprocess.run([_programs() / "pg_restore", "--single-transaction", f"--dbname={new}", file], check=True)
    restored = make_gate(ledger=new)
    reindex(restored.deployment, "operator")
    restored.admit_all(INPUT)
    assert texts(restored) == expected
    assert_sound(restored)


@pytest.mark.usefixtures("real_model")
def test_a_lost_data_folder_is_restored_from_the_backup_the_key_and_the_journal(make_gate, tmp_path, file):
    gate = make_gate(master_key=tmp_path / "master.key", journal=tmp_path / "removals.jsonl")
    gate.remember()
    gate.remember("Keeps bees", subject_id=ERASED)
    back_up(gate.deployment, file, "operator")
    erase_subject(gate.deployment, TENANT, ERASED, REVIEWER)
    gate.close()
    shutil.rmtree(gate.settings.data)
    assert restore_backup(gate.settings, file, "operator").memories == 1
    gate.close()
    gate.settings.ledger_file.write_bytes(b"not a database" * 1000)
    restore(gate, file)
    assert texts(gate) == gate.recalled() == {"Prefers aisle seats"}


@pytest.mark.parametrize("fate", ["missing", "emptied", "older than the backup"])
@pytest.mark.usefixtures("real_model")
def test_a_restore_needs_the_journal_unless_told_that_it_is_lost(gate, file, fate):
    journal = gate.settings.journal_file
    gate.remember()
    gate.remember(subject_id=ERASED)
    empty = journal.read_bytes()
    erase_subject(gate.deployment, TENANT, ERASED, REVIEWER)
    back_up(gate.deployment, file, "operator")
    gate.close()
    journal.write_bytes(empty if fate == "older than the backup" else b"")
    if fate == "missing":
        journal.unlink()
    gate.settings.ledger_file.unlink()
    with pytest.raises(Refused, match="--journal-lost"):
        restore_backup(gate.settings, file, "operator", replace=True)
    assert restore(gate, file, journal_lost=True).memories == 1
    assert unjournalled(gate.deployment) == []


@pytest.mark.usefixtures("real_model")
def test_a_restore_mends_a_lost_journal_from_the_ledger_that_it_replaces(gate, file):
    gate.remember(subject_id=ERASED)
    back_up(gate.deployment, file, "operator")
    erase_subject(gate.deployment, TENANT, ERASED, REVIEWER)
    gate.settings.journal_file.unlink()
    assert restore(gate, file).removals_applied == 1 and texts(gate) == set()


def test_a_refused_restore_leaves_the_ledger_alone(gate, make_gate, file, tmp_path, monkeypatch):
    gate.remember()
    back_up(gate.deployment, file, "operator")
    back_up(make_gate("other").deployment, tmp_path / "foreign", "operator")
    (tmp_path / "cut").write_bytes(file.read_bytes()[:-8192])
    (tmp_path / "text").write_text("hello")
    gate.remember("Likes quiet hotels")
    state = rows(gate)
    with pytest.raises(Refused, match="--replace"):
        restore_backup(gate.settings, file, "operator")
    with pytest.raises(Refused, match="using this data folder"):
        restore_backup(gate.settings, file, "operator", replace=True)
    gate.deployment.index_handle.release()
    with pytest.raises(Refused, match="using this ledger"):
        restore_backup(gate.settings, file, "operator", replace=True)
    for name, cause in {
        "foreign": "key file",
        "cut": "damaged",
        "text": "damaged",
        "none": "no file",
    }.items():
        with pytest.raises(InvalidInput, match=cause):
            restore(gate, tmp_path / name)
    monkeypatch.setattr(backup, "sweep", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        restore(gate, file)
    assert rows(gate) == state and not (gate.settings.data / backup.STAGING).exists()
    assert_sound(gate)


@pytest.mark.usefixtures("real_model")
def test_tokens_and_writers_stay_revoked_while_the_old_ledger_can_be_read(gate, file):
    token = issue_token(gate.deployment, name="admin", role="operator", tenants=["*"])
    register_writers(gate.deployment, [FleetWriter(name="booking", tenants=(TENANT,))], "operator")
    back_up(gate.deployment, file, "operator")
    revoke_token(gate.deployment, token.token_id)
    revoke_writer(gate.deployment, "booking", "operator")
    restore(gate, file)
    assert list_tokens(gate.deployment) == [] and list_writers(gate.deployment)[0].revoked_at


@pytest.mark.usefixtures("real_model")
def test_a_backup_opens_after_a_rotation_until_its_key_is_retired(gate, file):
    gate.remember()
    back_up(gate.deployment, file, "operator")
    rotate_master_key(gate.deployment, "operator")
    restore(gate, file)
    retire_master_keys(gate.deployment, "operator", strand_backups=True)
    assert gate.recalled() == {"Prefers aisle seats"}
    with pytest.raises(InvalidInput, match="lacks master key"):
        restore(gate, file)
