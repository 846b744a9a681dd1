import pytest

import memvet
from memvet.errors import Denied, IndexBusy, NotFound, Refused
from memvet.integrations import local
from memvet.schemas.writer import FleetWriter
from memvet.services.access.writers import register_writers, revoke_writer
from memvet.web.index_port import index_port
from tests.harness import PURPOSE, SUBJECT, TENANT
from tests.use_cases import get_receipt

SAID = {"subject_id": SUBJECT, "source": {"type": "user", "ref": "message:1"}}


def as_writer(gate, **options):
    return memvet.open(
        gate.settings.data, **{"tenant_id": TENANT, "purpose": PURPOSE, "writer": "bot"} | options
    )


def test_an_idle_client_lets_another_have_the_index(gate, client):
    client.remember("Prefers aisle seats", **SAID)
    assert client.recall("seat", subject_id=SUBJECT).memories
    gate.deployment.index_handle.index(wait=30)
    assert gate.recalled("seat") == {"Prefers aisle seats"}


def test_beside_the_index_s_holder_a_write_lands_and_a_recall_says_why_not(gate, client, monkeypatch):
    monkeypatch.setattr(local, "_INDEX_WAIT_SECONDS", 0.1)
    gate.deployment.index_handle.index()
    assert client.remember("Prefers aisle seats", **SAID).outcome == "admitted"
    with pytest.raises(IndexBusy):
        client.recall("seat", subject_id=SUBJECT)
    assert gate.recalled("seat") == {"Prefers aisle seats"}


def test_beside_a_server_a_recall_goes_through_it_under_the_writers_name(gate):
    register_writers(gate.deployment, [FleetWriter(name="bot", tenants=[TENANT])], "dpo")
    gate.remember("Prefers aisle seats")
    with index_port(gate.deployment), as_writer(gate) as client:
        answer = client.recall("seat", subject_id=SUBJECT)
    assert [memory.text for memory in answer.memories] == ["Prefers aisle seats"]
    assert get_receipt(gate.deployment, TENANT, answer.receipt_id).reader == "bot"


def test_a_named_writer_reads_only_its_own_tenants_and_purposes(gate):
    register_writers(gate.deployment, [FleetWriter(name="bot", tenants=[TENANT], purposes=[PURPOSE])], "dpo")
    with as_writer(gate) as client, pytest.raises(Denied, match="purpose"):
        client.recall("seat", subject_id=SUBJECT, purpose="ads")
    with as_writer(gate, tenant_id="other") as client, pytest.raises(Denied, match="tenant"):
        client.recall("seat", subject_id=SUBJECT)


def test_revoking_a_writer_stops_its_open_client(gate):
    register_writers(gate.deployment, [FleetWriter(name="bot", tenants=[TENANT])], "dpo")
    with as_writer(gate) as client:
        assert client.remember("Prefers aisle seats", **SAID).tier == "claim"
        revoke_writer(gate.deployment, "bot", "dpo")
        with pytest.raises(Refused):
            client.recall("seat", subject_id=SUBJECT)


def test_an_unknown_writer_fails_at_once(gate):
    with pytest.raises(NotFound):
        as_writer(gate)


def test_the_last_policy_file_stays_in_force(tmp_path):
    (tmp_path / "policy.yaml").write_text("purposes: {billing: {}}")
    said = {"subject_id": "s", "source": {"type": "user", "ref": "message:1"}}
    for options in ({"policy": tmp_path / "policy.yaml"}, {}):
        with memvet.open(tmp_path / "data", tenant_id="t", purpose="p", **options) as client:
            assert [reason.code for reason in client.remember("Likes tea", **said).reasons] == [
                "gate.not_listed"
            ]
