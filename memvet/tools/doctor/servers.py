"""The doctor's checks of how Qdrant and Kafka are reached, and of the topics' retention."""

from collections.abc import Callable, Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from memvet.schemas.custody import Diagnosis
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker, Settings, TopicSurvey

TopicCheck = Callable[[Broker, Retention], TopicSurvey]


def check_qdrant(settings: Settings) -> Iterator[Diagnosis]:
    if not settings.qdrant:
        return
    is_local = _is_loopback(settings.qdrant)
    if not settings.qdrant_api_key:
        verdict = Diagnosis.warn if is_local else Diagnosis.fail
        yield verdict("Qdrant", "It is used with no API key.", "Give it one, and set MEMVET_QDRANT_API_KEY.")
    elif not (is_local or settings.qdrant.startswith("https://")):
        yield Diagnosis.warn("Qdrant", "Its API key crosses the network in clear.", "Use an https:// URL.")
    else:
        yield Diagnosis.ok("Qdrant", "It is used with an API key.")


def check_kafka_security(broker: Broker) -> Iterator[Diagnosis]:
    is_local = all(map(_is_loopback, broker.address.split(",")))
    if broker.uses_sasl:
        yield Diagnosis.ok(
            "Kafka login", f"SASL {'OAUTHBEARER' if broker.uses_tokens else broker.mechanism}."
        )
    elif broker.cert_file:
        yield Diagnosis.ok("Kafka login", "A client certificate.")
    else:
        detail = "There is none, so whoever reaches the broker can read or delete the topics."
        yield (Diagnosis.warn if is_local else Diagnosis.fail)(
            "Kafka login", detail, "Turn on SASL or client certificates, and set the --kafka-… options."
        )
    if broker.uses_tls or is_local:
        yield Diagnosis.ok("Kafka TLS", "On." if broker.uses_tls else "Off, on loopback.")
    else:
        yield Diagnosis.warn(
            "Kafka TLS", "Logins and decisions cross the network in clear.", "Add --kafka-tls or --kafka-ca."
        )


def check_topics(broker: Broker, retention: Retention | None, survey: TopicCheck) -> Iterator[Diagnosis]:
    found = survey(broker, retention or Retention())
    if not found.may_join:
        detail = f"This login may not read the group {broker.group}."
        yield Diagnosis.fail("Kafka group", detail, "A worker's login needs Read on it.")
    if retention is None:  # There is no policy to compare with.
        return
    for line in found.differences:
        remedy = (
            "Set it with `kafka-configs.sh --alter --add-config`. To read it, a login needs DescribeConfigs."
        )
        yield Diagnosis.fail("topics", f"{line}.", remedy)
    for topic in found.missing:
        yield Diagnosis.warn(
            "topics", f"{topic} does not exist.", "Start a worker, which creates it, or check --topic-prefix."
        )
    for topic, count in found.few_replicas.items():
        detail = f"{topic} has a replication factor of {count}, though more brokers are up."
        yield Diagnosis.warn("topic replicas", detail, "Raise it with `kafka-reassign-partitions.sh`.")
    if not (found.differences or found.missing):
        yield Diagnosis.ok("topics", "Each forgets its records when the policy says, or sooner.")


def _is_loopback(address: str) -> bool:
    host = None
    try:
        host = urlsplit(address if "//" in address else f"//{address}").hostname
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
