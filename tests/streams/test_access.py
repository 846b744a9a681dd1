"""Logins and rights, on a broker that checks both."""

import asyncio
import base64
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiokafka.admin import NewTopic
from aiokafka.protocol.admin import CreateAclsRequest
from pydantic import ValidationError

from memvet.errors import InvalidInput, Unavailable
from memvet.formats.kafka import tls_context
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker
from memvet.streams import topics
from memvet.streams.faust_app import start_app
from memvet.streams.reading import reader, stretch
from memvet.streams.topics import (
    CANDIDATES,
    OUTGOING,
    ensure_topics,
    faults_in,
    survey_topics,
    topic_settings,
)
from tests.harness import memvet, write_lines
from tests.streams.bare import admin_of, create_candidates, new_broker, reading, send, until
from tests.streams.fleet import Fleet, load

TOPIC, GROUP, PREFIXED, ALLOW = 2, 3, 4, 3
READ, WRITE, DESCRIBE, DESCRIBE_CONFIGS = 3, 4, 8, 10
DAY_MS = 86_400_000


def unsigned_token(subject, seconds=600):
    parts = {"alg": "none"}, {"sub": subject, "iat": time.time() - 5, "exp": time.time() + seconds}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts
    )


@contextmanager
def token_endpoint(subject):
    """Give the URL of an endpoint that knows the client `agent` by `se:cret`, and the forms that it has granted."""
    granted = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            is_known = (
                self.headers["Authorization"] == f"Basic {base64.b64encode(b'agent:se%3Acret').decode()}"
            )
            self.send_response(200 if is_known else 401)
            self.end_headers()
            if is_known:
                granted.append(form)
                self.wfile.write(
                    json.dumps({"access_token": unsigned_token(subject), "expires_in": 600}).encode()
                )

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token", granted
        server.shutdown()


async def allow(broker, kind, *operations):
    async with admin_of(broker) as admin:
        for operation in operations:
            request = CreateAclsRequest(
                kind, broker.topic(""), PREFIXED, "User:limited", "*", operation, ALLOW
            )
            await admin._send_request(request)


async def survey_when(broker, check):
    """The broker takes in a new ACL a moment after it has answered."""
    async with asyncio.timeout(30):
        while not check(survey := await survey_topics(broker, Retention())):
            await asyncio.sleep(0.1)
    return survey


async def use_every_client(broker, folder):
    await create_candidates(broker)
    await send(broker, [b"first"])
    async with reader(broker, CANDIDATES) as (consumer, (partition,)):
        batches = [batch async for batch in stretch(consumer, {partition: 0}, {partition: 1}, 10)]
    assert batches[0][0].value == b"first"
    async with reading(broker, folder) as seen:
        await until(lambda: seen == [b"first"])


def test_a_client_certificate_is_a_login(secure_kafka, tmp_path):
    address, ca_file = secure_kafka.certificate_address, secure_kafka.ca_file
    asyncio.run(
        use_every_client(new_broker(address, ca_file=ca_file, cert_file=secure_kafka.cert_file), tmp_path)
    )
    with pytest.raises(Unavailable, match="credentials"):
        asyncio.run(create_candidates(new_broker(address, ca_file=ca_file)))
    with pytest.raises(InvalidInput, match="client certificate"):
        tls_context(new_broker(address, cert_file=ca_file))


def test_one_granted_token_serves_every_connection(secure_kafka, tmp_path):
    with token_endpoint(secure_kafka.username) as (url, granted):
        login = {"ca_file": secure_kafka.ca_file, "token_url": url, "username": "agent", "scope": "kafka"}
        broker = new_broker(secure_kafka.secure_address, **login, password="se:cret", extensions="pool=p-1")
        asyncio.run(use_every_client(broker, tmp_path))
        assert granted == [b"grant_type=client_credentials&scope=kafka"]
        with pytest.raises(Unavailable, match="token endpoint answered 401"):
            asyncio.run(create_candidates(new_broker(secure_kafka.secure_address, **login, password="wrong")))


def test_a_token_file_is_read_for_each_connection(secure_kafka, tmp_path):
    file = tmp_path / "token"
    broker = new_broker(secure_kafka.secure_address, ca_file=secure_kafka.ca_file, token_file=file)
    with pytest.raises(Unavailable, match="No such file"):
        asyncio.run(create_candidates(broker))
    file.write_text(unsigned_token(secure_kafka.username, seconds=-2))
    with pytest.raises(Unavailable, match="credentials"):
        asyncio.run(create_candidates(broker))
    file.write_text(unsigned_token(secure_kafka.username) + "\n")
    asyncio.run(create_candidates(broker))


def test_the_commands_take_both_logins(secure_kafka, tmp_path):
    (token := tmp_path / "token").write_text(unsigned_token(secure_kafka.username))
    by_token = ["--kafka", secure_kafka.secure_address, "--kafka-token-file", token]
    by_certificate = ["--kafka", secure_kafka.certificate_address, "--kafka-cert", secure_kafka.cert_file]
    with Fleet(tmp_path, secure_kafka.address, partitions=1) as fleet:
        options = [*fleet.options, "--kafka-ca", secure_kafka.ca_file, "--json"]
        memvet("publish", write_lines(tmp_path / "file.jsonl", load(2)), *options, *by_token)
        assert json.loads(memvet("replay", *options, *by_certificate, "--dry-run").stdout)["records"] == 2


@pytest.mark.parametrize(
    "options",
    [
        {"mechanism": "OAUTHBEARER"},
        {"cert_key_file": "key.pem"},
        {"token_url": "https://login.example/token"},
        {"token_url": "http://localhost.example/token", "username": "agent", "password": "secret"},
        {"token_file": "token", "extensions": "pool"},
    ],
)
def test_half_a_login_is_refused(options):
    with pytest.raises(ValidationError):
        Broker(address="127.0.0.1:1", **options)


def test_a_missing_right_is_named(secure_kafka, tmp_path):
    login = {"ca_file": secure_kafka.ca_file, "username": "limited", "password": secure_kafka.password}
    with Fleet(tmp_path, secure_kafka.address, partitions=1) as fleet:
        limited = Broker(address=secure_kafka.secure_address, prefix=fleet.broker.prefix, **login)
        options = ["--kafka", limited.address, "--kafka-ca", login["ca_file"]]
        options += ["--kafka-username", "limited", "--kafka-password", login["password"]]
        with pytest.raises(Unavailable, match=r"did not create .*TopicAuthorizationFailed"):
            asyncio.run(create_candidates(limited))

        asyncio.run(allow(fleet.broker, GROUP, DESCRIBE))
        asyncio.run(allow(fleet.broker, TOPIC, READ, WRITE))
        survey = asyncio.run(survey_when(limited, lambda survey: not survey.missing))
        assert ["cannot be read" in line for line in survey.differences] == [True] * (1 + len(OUTGOING))
        assert limited.group in memvet("worker", *fleet.options, *options, status=1).stderr
        checks = json.loads(memvet("doctor", *fleet.options, *options, "--json", status=1).stdout)["checks"]
        assert {check["name"] for check in checks if check["status"] == "fail"} == {"topics", "Kafka group"}

        asyncio.run(allow(fleet.broker, GROUP, READ))
        asyncio.run(allow(fleet.broker, TOPIC, DESCRIBE_CONFIGS))
        assert asyncio.run(survey_when(limited, lambda survey: not survey.differences)).may_join

        async def work():
            await send(limited, [b"first"])
            async with reading(limited, tmp_path) as seen:
                await until(lambda: seen == [b"first"])

        asyncio.run(work())


def test_a_signal_ends_a_start_that_hangs():
    class Hanging:
        crashed, conf = False, type("Conf", (), {"id": "memvet.workers"})

        async def start(self):
            await asyncio.Future()

    (stopping := asyncio.Event()).set()
    with pytest.raises(Unavailable, match=r"memvet\.workers"):
        asyncio.run(start_app(Hanging(), stopping))


@pytest.mark.parametrize(
    ("changes", "faults"),
    [
        ({}, []),
        ({"retention.ms": str(DAY_MS), "segment.ms": str(DAY_MS)}, []),
        ({"retention.ms": "-1"}, ["retention.ms=-1"]),
        ({"segment.ms": str(7 * DAY_MS)}, ["segment.ms=604800000"]),
        ({"cleanup.policy": "compact"}, ["cleanup.policy=compact"]),
        ({"segment.ms": None}, ["settings that cannot be read (segment.ms)"]),
    ],
)
def test_a_topic_is_at_fault_only_if_it_may_forget_late(changes, faults):
    assert [line.partition(",")[0] for line in faults_in(topic_settings(7) | changes, 7)] == faults


def test_a_topic_is_made_without_a_segment_length_that_the_broker_refuses(kafka, monkeypatch):
    monkeypatch.setattr(topics, "topic_settings", lambda days: topic_settings(days) | {"segment.ms": "0"})
    broker = new_broker(kafka.address)
    (line,) = asyncio.run(ensure_topics(broker, Retention(), names=(CANDIDATES,), partitions=1)).differences
    assert "without segment.ms" in line and "Invalid value 0" in line
    asyncio.run(send(broker, [b"first"]))


def test_a_topic_with_fewer_replicas_than_it_could_have_is_found(kafka):
    async def run():
        topic = (broker := new_broker(kafka.address)).topic(CANDIDATES)
        async with admin_of(broker) as admin:
            await admin.create_topics([NewTopic(topic, 1, 1)])
            await send(broker, [b"first"])
            assert await topics._too_few_replicas(admin, [topic], 3) == {topic: 1}
            assert await topics._too_few_replicas(admin, [topic], 1) == {}

    asyncio.run(run())
