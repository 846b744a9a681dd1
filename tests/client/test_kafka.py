import socket

import pytest

import memvet
from memvet.client.kafka import KafkaTransport
from memvet.errors import Unavailable
from memvet.formats.signing import Signer
from tests.client.serving import serving, writer_token
from tests.harness import PURPOSE, SUBJECT, TENANT, codes
from tests.services.access.test_sealing import TRACE
from tests.streams.fleet import Fleet
from tests.streams.test_outgoing import raw_records

SAID = {"subject_id": SUBJECT, "source": {"type": "user", "ref": "message:1"}}


def test_a_signed_write_waits_for_the_worker_and_is_decided_once(kafka, tmp_path, monkeypatch):
    with Fleet(tmp_path, kafka.address, partitions=1) as fleet, serving(fleet.gate.deployment) as server:
        fleet.gate.deployment.index_handle.index()  # The server holds it, as `memvet serve` would.
        access = {"token": writer_token(fleet.gate.deployment), "tenant_id": TENANT, "purpose": PURPOSE}
        access["kafka"] = memvet.Kafka(kafka.address, key_file=fleet.key_file, prefix=fleet.broker.prefix)
        with (
            monkeypatch.context() as patch,
            memvet.Client(server.url, timeout=60, **access) as hasty,
            memvet.trace(TRACE),
            pytest.raises(Unavailable, match="worker"),
        ):
            # A short timeout would also hurry the broker. This cuts only the wait for a decision, to a second.
            awaited = KafkaTransport._awaited
            patch.setattr(KafkaTransport, "_awaited", lambda way, sent, until: awaited(way, sent, until - 59))
            hasty.remember("Prefers aisle seats", candidate_id="c-1", **SAID)

        (sent,) = raw_records(fleet.broker, "candidates")
        assert b"aisle" not in sent.value and SUBJECT.encode() not in sent.key + sent.value

        fleet.start_worker()
        with memvet.Client(server.url, timeout=60, **access) as client:
            decision = client.remember("Prefers aisle seats", candidate_id="c-1", **SAID)
            assert (decision.outcome, decision.writer, decision.repeat) == ("admitted", "booking", False)
            assert (decision.position, decision.traceparent) == ("partition 0 offset 0", TRACE)
            assert codes(client.remember("My password is hunter2-Xq9!", **SAID)) == ["secret.credential"]
            assert [one.text for one in client.recall("seat", subject_id=SUBJECT).memories] == [
                "Prefers aisle seats"
            ]
            batch = [{"op": "delete", "target": decision.memory_id, **SAID}] * 2
            assert [(made.outcome, made.position) for made in client.remember_many(batch)] == [
                ("admitted", "partition 0 offset 3"),
                ("rejected", "partition 0 offset 4"),
            ]
            chat = [{"role": "user", "content": "I play chess and I collect stamps"}]
            told = {"subject_id": SUBJECT, "extractor": lambda _: ["Plays chess", "Collects stamps"]}
            facts = client.remember(chat, **told)
            assert [made.position for made in facts] == ["partition 0 offset 5", "partition 0 offset 6"]
            assert client.remember(chat, **told) == facts
        assert fleet.decided() == 6


def test_a_broker_that_is_down_is_unavailable(access, tmp_path):
    Signer.create(tmp_path / "key.pem")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        kafka = memvet.Kafka(f"127.0.0.1:{ours.getsockname()[1]}", key_file=tmp_path / "key.pem")
        with memvet.Client(**access, kafka=kafka) as client, pytest.raises(Unavailable, match="Kafka at"):
            client.remember("Likes soup", **SAID)
