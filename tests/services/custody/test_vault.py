"""The master keys in a real Vault, under the two policies that the manual gives."""

import json
import re
import secrets
import shutil
from functools import partial

import pytest
from pydantic import ValidationError

from memvet.errors import InvalidInput, Refused, Unavailable
from memvet.ledger.master_keys import WrappedKey
from memvet.ledger.queries import custody
from memvet.ledger.transit import TransitKeys
from memvet.schemas.custody import TransitKey
from memvet.services.custody.backup import back_up
from memvet.services.custody.keys import move_to_vault, retire_master_keys, rotate_master_key
from tests.harness import REVIEWER, ROOT, SUBJECT, TENANT, candidate, codes, eventually
from tests.infrastructure.host import LOOPBACK, free_port
from tests.services.custody.story import run
from tests.services.removal.holding import backed_up
from tests.use_cases import erase_subject

RUNNING, CUSTODIAN = re.findall(r"```hcl\n(.*?)```", (ROOT / "docs/guides/backup.md").read_text(), re.DOTALL)


class Access:
    """One transit key of a test's own, and the tokens of those who use it."""

    def __init__(self, vault, monkeypatch):
        self.key = TransitKey(address=vault.address, name=f"k{secrets.token_hex(6)}")
        self._vault, self._monkeypatch = vault, monkeypatch
        self.act_as(RUNNING + CUSTODIAN)

    def act_as(self, policy):
        self._monkeypatch.setenv("VAULT_TOKEN", self._vault.token(policy.replace("memvet", self.key.name)))


@pytest.fixture
def access(vault, monkeypatch):
    return Access(vault, monkeypatch)


@pytest.fixture
def moved(gate, access):
    gate.remember()
    move_to_vault(gate.deployment, access.key, "operator")
    access.act_as(RUNNING)
    return gate


def masters_in_use(gate):
    with gate.deployment.ledger.reading() as connection:
        return set(custody.keys_by_master(connection))


def test_a_deployment_moves_to_vault_beside_a_running_process_and_its_file_keeps_no_secret(
    any_gate, access, tmp_path
):
    settings = any_gate.settings
    any_gate.admit_all([candidate(), candidate(subject_id="erased")])
    erase_subject(any_gate.deployment, TENANT, "erased", REVIEWER, block=True)
    before = json.loads(shutil.copy(settings.key_file, tmp_path / "old.key").read_text())
    (seed,) = any_gate.deployment.keyring.masters.operator_seeds()
    stores = ["--data", settings.data, *(["--ledger", settings.ledger] if settings.ledger else []), "--json"]

    done = run("keys", "move", "--vault", access.key.address, "--transit-key", access.key.name, *stores)
    assert {json.loads(done.stdout)["master_id"]} == masters_in_use(any_gate) == {"vault:v1"}
    assert not any(key in settings.key_file.read_text() for key in [before["naming"], *before["masters"]])
    assert any_gate.deployment.keyring.masters.operator_seeds()[1:] == [seed]
    run("keys", "retire", "--yes", *stores)

    access.act_as(RUNNING)
    any_gate.remember("Keeps bees", subject_id="new")
    any_gate.reopen()
    assert any_gate.deployment.keyring.masters.ids() == ["vault:v1"] == list(masters_in_use(any_gate))
    assert any_gate.recalled() | any_gate.recalled(subject_id="new") == {"Prefers aisle seats", "Keeps bees"}
    assert codes(any_gate.admit(subject_id="erased")) == ["erased.blocked"]
    shutil.copy(tmp_path / "old.key", settings.key_file)
    with pytest.raises(InvalidInput, match="lacks master key vault:v1"):
        any_gate.reopen()


def test_rotation_leaves_the_file_alone_and_a_retired_version_opens_nothing(moved, access, tmp_path):
    deployment, masters = moved.deployment, moved.deployment.keyring.masters
    with pytest.raises(Unavailable, match="policy"):
        rotate_master_key(deployment, "operator")
    access.act_as(RUNNING + CUSTODIAN)
    retire_master_keys(deployment, "operator", strand_backups=True)
    file, (old,), seeds = (
        moved.settings.key_file.read_bytes(),
        masters.wrap([b"a data key"]),
        masters.operator_seeds(),
    )

    assert rotate_master_key(deployment, "operator").master_id == "vault:v2"
    assert masters.unwrap([old]) == [b"a data key"] and masters.operator_seeds()[1:] == seeds
    back_up(deployment, tmp_path / "backup", "operator")
    assert retire_master_keys(deployment, "operator").retired == ["vault:v1"]

    assert moved.settings.key_file.read_bytes() == file and moved.recalled() == {"Prefers aisle seats"}
    assert len(masters.operator_seeds()) == 1 and masters.operator_seeds() != seeds
    with pytest.raises(InvalidInput, match="too old") as raised:
        masters.unwrap([*masters.wrap([b"a living key"]), old])
    assert "plaintext" not in str(raised.value)
    with pytest.raises(Refused, match="already"):
        move_to_vault(deployment, access.key, "operator")


def test_a_batch_costs_vault_no_request_for_each_subject(moved, monkeypatch):
    call, calls = TransitKeys._call, []
    monkeypatch.setattr(TransitKeys, "_call", lambda *given, **more: calls.append(1) or call(*given, **more))
    for text in ("Keeps bees", "Owns a kayak"):  # Their keys are made, and then fetched.
        moved.admit_all([candidate(text, subject_id=f"s-{number}") for number in range(40)])
    assert len(moved.memories()) == 81
    assert len(calls) < 15


def test_an_outage_fails_what_needs_a_key_and_takes_nobody_for_erased(moved, vault, monkeypatch):
    with moved.deployment.write() as tx:
        sealed = tx.vault.seal(TENANT, "a subject's mark", "kept")
    waiting = [candidate("Keeps bees"), candidate("Owns a kayak", subject_id="new")]
    attempts = (
        moved.recall,
        moved.memories,
        lambda: moved.admit_all(waiting),
        lambda: erase_subject(moved.deployment, TENANT, SUBJECT, REVIEWER),
    )
    with moved.deployment.read() as tx:
        with vault.sealed():
            for attempt in (*attempts, *[lambda: tx.vault.unseal(sealed)] * 2):
                with pytest.raises(Unavailable, match="Vault is sealed"):
                    attempt()
        eventually(lambda: vault.client.sys.read_health_status(method="HEAD").ok)
        assert tx.vault.unseal(sealed) == "kept"
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="VAULT_TOKEN"):
        patch.setenv("VAULT_TOKEN", "expired")
        moved.recall()
    assert [decision.outcome for decision in moved.admit_all(waiting)] == ["admitted"] * 2
    assert moved.recalled() == {"Prefers aisle seats", "Keeps bees"}


def test_a_move_that_cannot_work_changes_nothing(gate, access):
    gate.remember()
    file = gate.settings.key_file.read_bytes()
    with pytest.raises(ValidationError, match="https"):
        TransitKey(address="http://vault.example:8200")
    with pytest.raises(Unavailable, match="ConnectionError"):
        move_to_vault(gate.deployment, TransitKey(address=f"http://{LOOPBACK}:{free_port()}"), "operator")
    access.act_as(RUNNING.replace("decrypt", "other") + CUSTODIAN.replace('["update"]', '["read", "update"]'))
    with pytest.raises(Unavailable, match="policy"):  # It could wrap, and never unwrap.
        move_to_vault(gate.deployment, access.key, "operator")
    assert gate.settings.key_file.read_bytes() == file and gate.recalled() == {"Prefers aisle seats"}
    access.act_as(RUNNING + CUSTODIAN)  # The keys that the failed move made are this deployment's own.
    assert move_to_vault(gate.deployment, access.key, "operator").master_id == "vault:v1"


def test_more_keys_than_one_request_takes_come_back_in_order(access):
    transit = TransitKeys(access.key)
    transit.create()
    keys = [secrets.token_bytes(32) for _ in range(1100)]
    assert transit.unwrap(WrappedKey(*key) for key in transit.wrap(keys)) == keys


def test_a_second_deployment_does_not_take_a_key_that_retiring_would_share(moved, access, make_gate):
    other = make_gate("staging")
    access.act_as(RUNNING + CUSTODIAN)
    with pytest.raises(Refused, match="already has"):
        move_to_vault(other.deployment, access.key, "operator")
    assert "vault" not in json.loads(other.settings.key_file.read_text())
    assert move_to_vault(other.deployment, access.key, "operator", existing=True).master_id == "vault:v1"


def test_a_vault_that_lacks_the_key_is_down_and_no_request_is_at_fault(moved, vault):
    masters = moved.deployment.keyring.masters
    wrapped, mount = masters.wrap([b"a data key"]), f"m{secrets.token_hex(4)}"
    vault.client.sys.enable_secrets_engine("transit", path=mount)
    for lacking in ({"mount": "unmounted"}, {"mount": mount}):
        transit = TransitKeys(masters.transit.key.model_copy(update=lacking))
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("VAULT_TOKEN", vault.root_token)
            for attempt in (transit.ids, partial(transit.unwrap, wrapped)):
                with pytest.raises(Unavailable, match="cannot use"):
                    attempt()


def test_a_backup_from_before_the_move_is_restored_until_its_key_is_retired(gate, access):
    gate.admit_all([candidate(), candidate(subject_id="erased")])
    restore = backed_up(gate)
    move_to_vault(gate.deployment, access.key, "operator")
    erase_subject(gate.deployment, TENANT, "erased", REVIEWER)
    with pytest.raises(Refused, match="No backup"):
        retire_master_keys(gate.deployment, "operator")
    restore()
    assert masters_in_use(gate) == {"vault:v1"} and gate.recalled() and not gate.recalled(subject_id="erased")
    retire_master_keys(gate.deployment, "operator", strand_backups=True)
    with pytest.raises(InvalidInput, match="lacks master key"):
        restore()
    gate.reopen()
    assert gate.recalled()
