"""A real Kafka broker: the one that MEMVET_TEST_KAFKA names, a container, or Apache's jars."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from tests.infrastructure.certificates import CLIENT, write_certificates
from tests.infrastructure.host import LOOPBACK, MissingPart, docker_answers, free_port, launch, run

KAFKA_VERSION = "4.4.0"
RETENTION_CHECK_MS = 500
MIN_SESSION_TIMEOUT_MS = 1000

POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>memvet</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
# A short-lived broker gains nothing from the optimising compiler or a parallel collector.
JAVA_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


@dataclass(frozen=True)
class OutsideBroker:
    """A broker that we can use, but not restart."""

    address: str


class Broker:
    """One KRaft node on loopback, with listeners for plain text, SASL_SSL and client certificates.

    SASL takes PLAIN, and OAUTHBEARER with unsigned tokens. The user `limited`, who has the same password, may do
    only what an ACL allows. Every other may do anything.
    """

    def __init__(self, folder: Path) -> None:
        self.address = f"{LOOPBACK}:{free_port()}"
        self.secure_address = f"{LOOPBACK}:{free_port()}"
        self.certificate_address = f"{LOOPBACK}:{free_port()}"
        self.cert_file = folder / "client.pem"
        self.ca_file = folder / "ca.pem"
        self.username = "memvet"
        self.password = secrets.token_hex(16)
        self.log_file = folder / "broker.log"
        self._java = [_program("java"), *JAVA_OPTIONS, "-cp", _jars() / "*"]
        self._properties = folder / "server.properties"
        self._process: subprocess.Popen | None = None

        write_certificates(self.ca_file, folder / "server.pem", self.cert_file)
        settings = self._settings(folder)
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        cluster = f"--cluster-id={secrets.token_hex(11)}"
        run([*self._java, "kafka.tools.StorageTool", "format", cluster, "--config", self._properties])

    def start(self) -> None:
        """Start on the same ports and data, unless already running."""
        if self._process is None:
            self._process = launch(
                [*self._java, "kafka.Kafka", self._properties],
                self.log_file,
                lambda: b"Kafka Server started" in self.log_file.read_bytes(),
            )

    def stop(self, *, kill: bool = False) -> None:
        """Shut down in order or, with `kill`, as a crash would."""
        if self._process is not None:
            self._process.kill() if kill else self._process.terminate()
            self._process.wait()
            self._process = None

    def _settings(self, folder: Path) -> dict[str, object]:
        controller = f"{LOOPBACK}:{free_port()}"
        client_listeners = (
            f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address},SSL://{self.certificate_address}"
        )
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": (folder / "data").as_posix(),
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{client_listeners},CONTROLLER://{controller}",
            "advertised.listeners": client_listeners,
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": (folder / "server.pem").as_posix(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file.as_posix(),
            "listener.name.ssl.ssl.client.auth": "required",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{self.username};User:{CLIENT.rfc4514_string()}",
            "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
                "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
                'unsecuredLoginStringClaim_sub="broker";'
            ),
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required "
                f'user_{self.username}="{self.password}" user_limited="{self.password}";'
            ),
            # A topic made on first use would have no TTL, and would hide a missed set-up.
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": MIN_SESSION_TIMEOUT_MS,
            "log.retention.check.interval.ms": RETENTION_CHECK_MS,
            "log.initial.task.delay.ms": 0,
            "log.segment.delete.delay.ms": 0,
            "log.cleaner.dedupe.buffer.size": 2**21,
            # After a crash the node may not register again until its old session has lapsed.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
        }


@contextmanager
def private_broker() -> Iterator[Broker]:
    """A new, running broker from the jars, which the caller may stop and start."""
    with tempfile.TemporaryDirectory(prefix="memvet-kafka-") as folder:
        broker = Broker(Path(folder))
        broker.start()
        try:
            yield broker
        finally:
            broker.stop(kill=True)


@contextmanager
def any_broker() -> Iterator[Broker | OutsideBroker]:
    if address := os.environ.get("MEMVET_TEST_KAFKA"):
        yield OutsideBroker(address)
    elif docker_answers():
        from testcontainers.community.kafka import KafkaContainer

        container = (
            KafkaContainer()
            .with_kraft()
            .with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
            .with_env("KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS", str(MIN_SESSION_TIMEOUT_MS))
            .with_env("KAFKA_LOG_RETENTION_CHECK_INTERVAL_MS", str(RETENTION_CHECK_MS))
        )
        with container:
            yield OutsideBroker(container.get_bootstrap_server())
    else:
        with private_broker() as broker:
            yield broker


def _program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise MissingPart(
        f"Kafka: `{name}` is not on PATH. Install Java 17 or later and Maven "
        "(apt-get install default-jre-headless maven)."
    )


def _jars() -> Path:
    """The folder of the broker's jars, which Maven fills on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memvet-tests"
    jars = cache / f"kafka-{KAFKA_VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "kafka.lock"):
        if not jars.exists():
            with tempfile.TemporaryDirectory(dir=cache) as project:
                Path(project, "pom.xml").write_text(POM)
                run([_program("mvn"), "--batch-mode", "--quiet", COPY_JARS], cwd=project)
                Path(project, "target", "dependency").rename(jars)
    return jars
