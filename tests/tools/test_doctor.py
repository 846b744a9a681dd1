import asyncio
import json
import uuid

import pytest

from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker, Settings
from memvet.services.custody.keys import rotate_master_key
from memvet.sinks.index import PassageId, Point
from memvet.streams.topics import ensure_topics
from memvet.tools.doctor.servers import check_kafka_security, check_qdrant
from tests.harness import REVIEWER, TENANT
from tests.infrastructure.host import free_port
from tests.services.custody.story import run
from tests.use_cases import erase_subject

POLICY = {"detection": {"spacy_pipeline": False}}


@pytest.fixture
def gate(make_gate, tmp_path):
    """Set up as the runbook says."""
    gate = make_gate(policy=POLICY, master_key=tmp_path / "master.key", journal=tmp_path / "removals.jsonl")
    gate.remember()
    return gate


def complaints(gate, *options):
    """The status of each check that is not ok, as the command gives it."""
    gate.close()
    given = gate.settings.model_dump(exclude_none=True)
    stores = [part for name, value in given.items() for part in (f"--{name.replace('_', '-')}", value)]
    result = run("doctor", *stores, *options, "--json")
    found = [check for check in json.loads(result.stdout)["checks"] if check["status"] != "ok"]
    assert all(check["remedy"] for check in found)
    assert result.exit_code == any(check["status"] == "fail" for check in found)
    return {check["name"]: check["status"] for check in found}


def test_a_sound_deployment_has_no_complaint_and_the_default_one_only_warnings(gate, make_gate):
    assert complaints(gate) == {}
    plain = make_gate("plain", policy=POLICY)
    assert complaints(plain) == {"key file": "warn", "journal": "warn"}
    assert "--master-key" in run("doctor", "--data", plain.settings.data).stdout


def test_a_mistyped_folder_fails_and_is_not_made(tmp_path):
    result = run("doctor", "--data", tmp_path / "mistyped")
    assert result.exit_code == 1 and "holds no ledger" in result.stdout
    assert "1 failure" in result.stdout and "Put it back" not in result.stdout
    assert not (tmp_path / "mistyped").exists()


def lose_the_journal(gate):
    erase_subject(gate.deployment, TENANT, "somebody", REVIEWER, block=True)
    gate.settings.journal_file.write_text("")
    gate.reopen()


def put_a_stray_in_the_index(gate):
    gate.deployment.index_handle.index().apply(
        [Point(PassageId(str(uuid.uuid4())), [0.1] * 384, {1: 1.0}, {}, 0)], []
    )


def use_the_key_file_of_before(gate):
    before = gate.settings.key_file.read_text()
    rotate_master_key(gate.deployment, "operator")
    gate.settings.key_file.write_text(before)


def damage_the_ledger(gate):
    gate.close()
    with gate.settings.ledger_file.open("r+b") as stream:
        stream.seek(4096 * 5)
        stream.write(b"\xff" * 4096 * 10)


def leave_a_removal_unconfirmed(gate):
    gate.advance(hours=-2)
    gate.reopen()
    erase_subject(gate.deployment, TENANT, "somebody", REVIEWER, block=True)
    with gate.deployment.write() as tx:
        tx.connection.exec_driver_sql("UPDATE removals SET completed_at = NULL")


FAULTS = {
    "an open key file": (lambda gate: gate.settings.key_file.chmod(0o644), "key file", "fail"),
    "no key file": (lambda gate: gate.settings.key_file.unlink(), "key file", "fail"),
    "an unretired key": (lambda gate: rotate_master_key(gate.deployment, "operator"), "master key", "warn"),
    "no journal": (lambda gate: gate.settings.journal_file.unlink(), "journal", "fail"),
    "a new journal": (lose_the_journal, "journal", "warn"),
    "a damaged ledger": (damage_the_ledger, "ledger", "fail"),
    "a hole in the index": (
        lambda gate: gate.deployment.index_handle.index().apply([], list(gate.indexed())),
        "index",
        "fail",
    ),
    "a stray in the index": (put_a_stray_in_the_index, "index", "fail"),
    "a stuck removal": (leave_a_removal_unconfirmed, "outbox", "fail"),
    "a wrong policy": (lambda gate: gate.settings.policy.write_text("typo: 1"), "policy", "fail"),
    "an overridden policy": (lambda gate: gate.activate(POLICY | {"recall_global": False}), "policy", "warn"),
    "a missing pipeline": (
        lambda gate: gate.settings.policy.write_text("detection: {spacy_pipeline: xx_absent}"),
        "detectors",
        "fail",
    ),
    "an interrupted restore": (
        lambda gate: (gate.settings.data / "restoring").mkdir(),
        "data folder",
        "fail",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_found(gate, fault):
    cause, name, status = FAULTS[fault]
    cause(gate)
    found = complaints(gate)
    found.pop("the rest", None)
    assert found == {name: status}


def test_a_stale_key_file_and_another_model_fail(gate, tmp_path):
    assert complaints(gate, "--model", tmp_path) == {"model": "fail"}
    gate.reopen()
    use_the_key_file_of_before(gate)
    assert "fail" in complaints(gate).values()


def test_what_waits_in_the_outbox_is_no_difference_but_much_of_it_is_a_warning(gate, make_gate, monkeypatch):
    second = make_gate(master_key=gate.settings.key_file, journal=gate.settings.journal_file, policy=POLICY)
    second.remember("Likes quiet hotels")  # The first holds the index.
    assert complaints(second) == {"index": "warn"}
    assert complaints(gate) == {}
    monkeypatch.setattr("memvet.tools.doctor.ledger._DEEP_OUTBOX", 0)
    assert complaints(gate) == {"outbox": "warn"}


def test_the_topics_are_compared_with_the_policy(gate, secure_kafka):
    prefix = f"t{uuid.uuid4().hex[:10]}"
    login = ["--kafka-username", secure_kafka.username, "--kafka-password", secure_kafka.password]
    options = [
        "--kafka",
        secure_kafka.secure_address,
        "--topic-prefix",
        prefix,
        "--kafka-ca",
        secure_kafka.ca_file,
    ]
    assert complaints(gate, *options, *login) == {"topics": "warn"}
    asyncio.run(ensure_topics(Broker(address=secure_kafka.address, prefix=prefix), Retention(), partitions=1))
    assert complaints(gate, *options, *login) == {}
    gate.settings.policy.write_text(json.dumps(POLICY | {"retention": {"candidates_days": 1}}))
    assert complaints(gate, *options, *login) == {"topics": "fail"}


def test_a_store_that_does_not_answer_fails_without_showing_its_password(gate):
    nobody = f"127.0.0.1:{free_port()}"
    assert complaints(gate, "--kafka", nobody) == {"Kafka login": "warn", "topics": "fail"}
    result = run(
        "doctor", "--data", gate.settings.data, "--ledger", f"postgresql://me:hunter2@{nobody}/memvet"
    )
    assert result.exit_code == 1 and "unavailable" in result.stdout and "hunter2" not in result.stdout


def test_a_ledger_that_does_not_answer_gets_a_remedy_that_names_its_option(tmp_path):
    result = run("doctor", "--data", tmp_path, "--ledger", f"postgresql://127.0.0.1:{free_port()}/memvet")
    assert "Check --data or --ledger" in result.stdout


def test_a_server_beyond_loopback_needs_a_credential_and_should_have_tls():
    def qdrant(url, key=None):
        return [check.status for check in check_qdrant(Settings(qdrant=url, qdrant_api_key=key))]

    def kafka(address, **more):
        return [check.status for check in check_kafka_security(Broker(address=address, **more))]

    # These two only read the settings.
    assert qdrant("http://127.0.0.1:6333") == ["warn"] and qdrant("https://index.example") == ["fail"]
    assert qdrant("http://index.example", "key") == ["warn"] and qdrant("https://index.example", "key") == [
        "ok"
    ]
    assert kafka("localhost:9092,[::1]:9092") == ["warn", "ok"]
    assert kafka("localhost:9092,broker.example:9092") == ["fail", "warn"]
    assert kafka("broker.example:9092", username="memvet", tls=True) == ["ok", "ok"]
