"""The doctor's checks of how Qdrant and Kafka are reached, and of the topics' retention."""

from collections.abc import Callable, Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from memvet.schemas.custody import Diagnosis
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker, Settings

# Gives a line for each topic setting that is not the policy's, and the topics that are missing.
TopicCheck = Callable[[Broker, Retention], tuple[list[str], list[str]]]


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
    if broker.username:
        yield Diagnosis.ok("Kafka login", f"SASL {broker.mechanism}.")
    else:
        detail = "There is none, so whoever reaches the broker can read candidates before they are screened."
        yield (Diagnosis.warn if is_local else Diagnosis.fail)(
            "Kafka login", detail, "Turn on SASL, and set --kafka-username."
        )
    if broker.tls or broker.ca_file or is_local:
        yield Diagnosis.ok("Kafka TLS", "On." if broker.tls or broker.ca_file else "Off, on loopback.")
    else:
        yield Diagnosis.warn(
            "Kafka TLS", "Candidates cross the network in clear.", "Add --kafka-tls or --kafka-ca."
        )


def check_topics(broker: Broker, retention: Retention | None, survey: TopicCheck) -> Iterator[Diagnosis]:
    if retention is None:  # With no policy to compare, only whether the broker answers.
        survey(broker, Retention())
        return
    differences, missing = survey(broker, retention)
    for line in differences:
        yield Diagnosis.fail("topics", f"{line}.", "Set it with `kafka-configs.sh --alter --add-config`.")
    for topic in missing:
        yield Diagnosis.warn(
            "topics", f"{topic} does not exist.", "Start a worker, which creates it, or check --topic-prefix."
        )
    if not (differences or missing):
        yield Diagnosis.ok("topics", "Each forgets its records when the policy says.")


def _is_loopback(address: str) -> bool:
    host = None
    try:
        host = urlsplit(address if "//" in address else f"//{address}").hostname
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
