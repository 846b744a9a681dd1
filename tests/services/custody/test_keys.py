import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from memvet.errors import InvalidInput, Refused
from memvet.ledger.queries import custody
from memvet.ledger.vault import Vault
from memvet.services.custody import keys
from memvet.services.custody.backup import back_up
from memvet.services.custody.keys import retire_master_keys, rotate_master_key
from tests.harness import TENANT, candidate, codes, eventually
from tests.services.custody.story import INPUT, assert_sound, exported, remove, run, tell
from tests.use_cases import list_entries


def masters_in_use(gate):
    with gate.deployment.ledger.reading() as connection:
        return set(custody.keys_by_master(connection))


def test_after_a_rotation_everything_opens_and_the_old_key_file_opens_nothing(make_gate, tmp_path):
    key_file, old_file = tmp_path / "secrets" / "master.key", tmp_path / "old.key"
    gate = make_gate(master_key=key_file)
    tell(gate)
    remove(gate)
    before, old_master = exported(gate)[1:-1], json.loads(key_file.read_text())["masters"][0]
    with gate.deployment.ledger.reading() as connection:
        wrapped = connection.exec_driver_sql("SELECT wrapped FROM data_keys").scalars().all()
    shutil.copy(key_file, old_file)
    stores = ("--data", gate.settings.data, "--master-key", key_file, "--json")

    rotated = json.loads(run("keys", "rotate", *stores).stdout)
    assert masters_in_use(gate) == {rotated["master_id"]}
    assert rotated["data_keys"] == len(wrapped) + 1  # One is new, and keeps the earlier sealing key.
    assert len(json.loads(run("keys", "retire", "--yes", *stores).stdout)["retired"]) == 1

    assert old_master not in key_file.read_text() and stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert not any(gate.files_holding(one) for one in wrapped) and not gate.files_holding("naming")
    assert exported(gate)[1:-1] == before
    assert codes(gate.admit_all([INPUT[10]])[0]) == ["erased.subject"]
    assert "Prefers window seats" in gate.recalled("window")
    assert [entry.event for entry in list_entries(gate.deployment, "").items] == [
        "keys_retired",
        "key_rotated",
    ]
    assert_sound(gate)
    with pytest.raises(InvalidInput, match="lacks master key"):
        make_gate(master_key=old_file).memories()
    with pytest.raises(InvalidInput, match="lacks master key"):
        rotate_master_key(make_gate(master_key=old_file).deployment, "operator")


@pytest.mark.parametrize("rounds", [0, 1])
def test_a_rotation_that_is_cut_short_loses_nothing_and_can_be_finished(gate, monkeypatch, rounds):
    gate.admit_all([candidate(subject_id=f"s-{number}") for number in range(3)])
    rewrap, left = Vault.rewrap, [1] * rounds

    def rewrap_until_the_crash(vault, limit):
        return rewrap(vault, limit) * left.pop()

    with monkeypatch.context() as patch:
        patch.setattr(keys, "_ROUND", 1)
        patch.setattr(Vault, "rewrap", rewrap_until_the_crash)
        with pytest.raises(IndexError):
            rotate_master_key(gate.deployment, "operator")
    gate.reopen()
    assert len(masters_in_use(gate)) == 1 + rounds and len(gate.deployment.keyring.masters.ids()) == 2
    assert [memory.text for memory in gate.memories()] == ["Prefers aisle seats"] * 3
    assert {retire_master_keys(gate.deployment, "operator", strand_backups=True).master_id} == masters_in_use(
        gate
    )
    assert [memory.text for memory in gate.memories()] == ["Prefers aisle seats"] * 3


def test_a_running_process_follows_rotations_as_it_writes(any_gate, make_gate):
    operator = make_gate(ledger=any_gate.settings.ledger)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [any_gate.remember(subject_id=f"s-{number}") for number in range(12)])
        eventually(operator.memories)
        for _ in range(3):
            rotate_master_key(operator.deployment, "operator")
        written = writing.result()
    current = retire_master_keys(operator.deployment, "operator", strand_backups=True).master_id
    written.append(any_gate.remember(subject_id="last"))
    assert masters_in_use(operator) == {current}
    assert {memory.memory_id for memory in operator.memories() if memory.text} == set(written)


def test_retiring_waits_for_a_data_key_that_is_not_yet_committed(make_gate, postgres):
    url = postgres.new_database()
    worker, operator = make_gate(ledger=url), make_gate(ledger=url)

    def is_waiting():
        with operator.deployment.ledger.reading() as connection:
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'data_keys'::regclass"
            return connection.exec_driver_sql(waiting).scalar()

    with ThreadPoolExecutor(1) as pool:
        with worker.deployment.write() as tx:
            sealed = tx.vault.seal(TENANT, "a subject's mark", "kept")
            rotate_master_key(operator.deployment, "operator")
            retiring = pool.submit(retire_master_keys, operator.deployment, "operator", strand_backups=True)
            eventually(is_waiting, 20)
        assert "Run this again" in str(retiring.exception())
    retire_master_keys(operator.deployment, "operator", strand_backups=True)
    with worker.deployment.read() as tx:
        assert tx.vault.unseal(sealed) == "kept"


def test_a_linked_key_file_is_rotated_where_it_lies(make_gate, gate, tmp_path):
    link = tmp_path / "link.key"
    link.symlink_to(gate.settings.key_file)
    rotated = rotate_master_key(make_gate(master_key=link).deployment, "operator")
    assert link.is_symlink() and gate.deployment.keyring.masters.ids()[0] == rotated.master_id


def test_retiring_asks_until_a_backup_opens_without_the_earlier_keys(gate, tmp_path):
    gate.remember()
    back_up(gate.deployment, tmp_path / "before", "operator")
    rotate_master_key(gate.deployment, "operator")
    with pytest.raises(FileNotFoundError):
        back_up(gate.deployment, tmp_path / "no folder" / "failed", "operator")
    with pytest.raises(Refused, match="add --yes"):
        run("keys", "retire", "--data", gate.settings.data)
    assert len(gate.deployment.keyring.masters.ids()) == 2
    back_up(gate.deployment, tmp_path / "after", "operator")
    assert len(retire_master_keys(gate.deployment, "operator").retired) == 1


def test_a_data_key_is_never_stored_under_a_master_that_was_retired_meanwhile(make_gate, postgres):
    url = postgres.new_database()
    worker, operator = make_gate(ledger=url), make_gate(ledger=url)
    masters = worker.deployment.keyring.masters

    def wrap_and_be_overtaken(keys, wrap=masters.wrap):
        wrapped = wrap(keys)
        rotate_master_key(operator.deployment, "operator")
        retire_master_keys(operator.deployment, "operator", strand_backups=True)
        return wrapped

    masters.wrap = wrap_and_be_overtaken
    with pytest.raises(InvalidInput, match="lacks master key"), worker.deployment.write() as tx:
        tx.vault.seal(TENANT, "a subject's mark", "kept")
