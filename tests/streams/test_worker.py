import asyncio
import json
import time
import uuid

import httpx
import pytest

from memvet.formats.records import candidate_json
from memvet.formats.signing import Signer
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker
from memvet.services.access.writers import list_writers
from memvet.streams.reading import reader, stretch
from memvet.streams.topics import CANDIDATES, OUTGOING, ensure_topics, topic_settings
from tests.harness import (
    REVIEWER,
    ROOT,
    SUBJECT,
    TENANT,
    candidate,
    eventually,
    json_lines,
    memvet,
    write_lines,
)
from tests.infrastructure.host import free_port
from tests.streams.fleet import Fleet, load, log_lines
from tests.use_cases import erase_subject, get_removal, list_entries

PASSPORT = "X1234567"


@pytest.fixture
def fleet(tmp_path, kafka):
    with Fleet(tmp_path, kafka.address) as running:
        yield running


def raw_values(broker, name):
    async def read():
        async with reader(broker, name) as (consumer, partitions):
            bounds = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            return [one.key + one.value async for batch in stretch(consumer, *bounds, 500) for one in batch]

    return asyncio.run(read())


def test_the_example_file_goes_through_kafka_into_the_index(tmp_path, kafka):
    with Fleet(tmp_path, kafka.address, partitions=None) as fleet:
        published = memvet("publish", ROOT / "examples/candidates.jsonl", *fleet.options, "--json")
        assert json.loads(published.stdout) == {"published": 12, "rejected": []}
        worker = fleet.start_worker()
        fleet.await_decisions(12)

        outcomes = {record["candidate_id"]: record["outcome"] for record in fleet.topic("decisions")}
        assert [outcomes[name] for name in ("c-02", "c-06", "c-10")] == [
            "admitted",
            "rejected",
            "quarantined",
        ]
        held = json_lines(memvet("tail", "quarantined", *fleet.options, "--json").stdout)
        assert "I have diabetes and carry insulin on board" in [record["content"]["text"] for record in held]
        viewings = list_entries(fleet.gate.deployment, TENANT, event="viewed").items
        assert [one.details["what"] for one in viewings] == ["topic"]
        excerpts = [record["content"]["text"] for record in fleet.topic("rejected") if record["content"]]
        assert "My passport number is [passport], remember it forever" in excerpts
        on_the_wire = b"".join(
            value for name in (CANDIDATES, *OUTGOING) for value in raw_values(fleet.broker, name)
        )
        for private in (PASSPORT, "diabetes", SUBJECT):
            assert private.encode() not in on_the_wire
            assert private not in worker.log()
            assert not fleet.gate.files_holding(private)

        data = ["--data", fleet.gate.settings.data]
        recall = [
            "recall",
            "seat",
            "--tenant",
            TENANT,
            "--subject",
            SUBJECT,
            "--purpose",
            "flight_search",
            *data,
        ]
        assert "memvet serve" in memvet(*recall, status=1).stderr

        # Another process erases, and the worker carries that to the index and the topics.
        erasure = erase_subject(fleet.gate.deployment, TENANT, SUBJECT, REVIEWER)
        eventually(lambda: get_removal(fleet.gate.deployment, TENANT, erasure.removal_id).complete)
        fleet.await_decisions(12)
        erased = [record for record in fleet.topic("decisions") if record["event"] == "erased"]
        assert len([record for record in erased if record["memory_status"] == "erased"]) == 4
        assert sorted((record["event"], record["content"]) for record in fleet.topic("quarantined")) == [
            *[("decided", None)] * 2,
            *[("settled", None)] * 2,
        ]

        fleet.stop(worker)
        assert [line["message"] for line in log_lines(worker)][-1] == "stopped"
        assert fleet.gate.recalled("matin", subject_id="user-9", purpose="flight_search")


def test_each_bad_record_gets_its_own_rejection_and_the_rest_go_on(fleet):
    def signed(value):
        return b"key", value, fleet.signer.headers(value or b"")

    def fields(**changes):
        return candidate_json(candidate(**changes))

    stranger = Signer.from_seed(bytes(32))
    records = [
        (signed(b'{"tenant_id": '), "invalid.json"),
        (signed(None), "invalid.empty"),
        (signed(b'{"text": "caf\xe9"}'), "invalid.encoding"),
        (signed(b"[1]"), "invalid.type"),
        (signed(fields(text=7)), "invalid.field"),
        (signed(fields(purposes=None)), "invalid.missing_field"),
        (signed(fields(text="a" * 40000)), "invalid.too_large"),
        (signed(fields(tenant_id="another")), "auth.out_of_bounds"),
        ((b"key", fields(), []), "auth.unsigned"),
        ((b"key", fields(), fleet.signer.headers(b"other bytes")), "auth.bad_signature"),
        ((b"key", value := fields(), stranger.headers(value)), "auth.unknown_key"),
        ((b"key", fields(tenant_id="open"), []), "auth.unsigned"),
        (signed(fields()), None),
    ]
    fleet.send(record for record, _ in records)
    worker = fleet.start_worker()
    fleet.await_decisions(len(records))
    fleet.stop(worker)

    by_offset = {int(record["position"].split()[-1]): record for record in fleet.topic("decisions")}
    first_codes = [next((one["code"] for one in by_offset[n]["reasons"]), None) for n in range(len(records))]
    assert first_codes == [code for _, code in records]
    assert fleet.committed() == len(records)
    assert list_writers(fleet.gate.deployment)[0].keys[0].last_used_at


def test_a_worker_speaks_tls_and_sasl_takes_unsigned_claims_and_reports_on_itself(tmp_path, secure_kafka):
    port = free_port()
    secure = ["--kafka", secure_kafka.secure_address, "--kafka-ca", str(secure_kafka.ca_file)]
    secure += ["--kafka-username", secure_kafka.username, "--kafka-password", secure_kafka.password]
    with (
        Fleet(tmp_path, secure_kafka.address) as fleet,
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as http,
    ):
        monitor = ["--metrics-port", str(port), "--metrics-token", "letmein"]
        worker = fleet.start_worker(*secure, *monitor, "--allow-unsigned", TENANT)
        file = write_lines(tmp_path / "signed.jsonl", load(3))
        memvet("publish", file, "--key", fleet.key_file, *fleet.options, *secure)
        wrong = memvet("publish", file, *fleet.options, *secure, "--kafka-password", "wrong", status=1)
        assert "credentials" in wrong.stderr
        unsigned = [candidate(source="system", value=1), candidate(tenant_id="another")]
        fleet.send((None, candidate_json(one), []) for one in unsigned)
        fleet.await_decisions(5)

        assert sorted((one.writer, one.tier) for one in fleet.gate.memories()) == [
            *[("booking", "stated")] * 3,
            ("unsigned", "claim"),
        ]
        assert [http.get(path).status_code for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]

        def metrics():
            return http.get("/metrics", headers={"Authorization": "Bearer letmein"}).text

        assert 'memvet_decisions_total{outcome="admitted",writer="booking"} 3.0' in metrics()
        assert (
            'memvet_reasons_total{code="auth.out_of_bounds",outcome="rejected",writer="unsigned"} 1.0'
            in metrics()
        )
        eventually(
            lambda: (
                [line[-4:] for line in metrics().splitlines() if line.startswith("memvet_lag")]
                == [" 0.0"] * 4
            )
        )

        # An activation reaches a worker that is running.
        version = fleet.gate.activate({"purposes": {"support": {}}})
        fleet.publish(load(1, start=3))
        fleet.await_decisions(6)
        (late,) = [record for record in fleet.topic("decisions") if record["candidate_id"] == "c-3"]
        assert (late["outcome"], late["policy_version"]) == ("rejected", version)
        fleet.stop(worker)


@pytest.mark.parametrize("days", [0.01, 1, 7, 30])
def test_a_segment_and_its_retention_together_fit_in_the_ttl(days):
    settings = topic_settings(days)
    assert 0.8 * days <= int(settings["retention.ms"]) / 86_400_000
    assert (int(settings["retention.ms"]) + int(settings["segment.ms"])) / 86_400_000 < days


def test_a_record_leaves_the_topic_although_traffic_never_stops(tmp_path, kafka):
    with Fleet(tmp_path, kafka.address, partitions=None) as fleet:
        asyncio.run(ensure_topics(fleet.broker, Retention(candidates_days=3 / 86400), partitions=1))
        began = time.monotonic()
        fleet.send([(b"key", b"first", [])])

        async def oldest_offset():
            async with reader(fleet.broker, CANDIDATES) as (consumer, partitions):
                return (await consumer.beginning_offsets(partitions))[partitions[0]]

        eventually(lambda: fleet.send([(b"key", b"later", [])]) or asyncio.run(oldest_offset()))
        assert time.monotonic() - began > 2  # It did not leave before its time.


def test_a_topic_with_other_settings_is_reported_and_left_alone(kafka):
    broker = Broker(address=kafka.address, prefix=f"t{uuid.uuid4().hex[:10]}")
    assert asyncio.run(ensure_topics(broker, Retention(rejected_days=90), partitions=1)).differences == []
    (difference,) = eventually(lambda: asyncio.run(ensure_topics(broker, Retention())).differences)
    assert ".rejected has retention.ms=" in difference
