"""The doctor's checks of how Qdrant and Kafka are reached, and of the topics' retention."""

from collections.abc import Callable, Iterator
from ipaddress import ip_address
from urllib.parse import urlsplit

from memvet.schemas.custody import Check
from memvet.schemas.policy import Retention
from memvet.schemas.settings import Broker, Settings

# Gives a line for each topic setting that is not the policy's.
TopicCheck = Callable[[Broker, Retention], list[str]]

_MISSING_TOPIC = " does not exist"


def check_qdrant(settings: Settings) -> Iterator[Check]:
    if not settings.qdrant:
        return
    is_local = _is_loopback(settings.qdrant)
    if not settings.qdrant_api_key:
        verdict = Check.warn if is_local else Check.fail
        yield verdict("Qdrant", "It is used with no API key.", "Give it one, and set MEMVET_QDRANT_API_KEY.")
    elif not (is_local or settings.qdrant.startswith("https://")):
        yield Check.warn("Qdrant", "Its API key crosses the network in clear.", "Use an https:// URL.")
    else:
        yield Check.ok("Qdrant", "It is used with an API key.")


def check_kafka_security(broker: Broker) -> Iterator[Check]:
    is_local = all(map(_is_loopback, broker.address.split(",")))
    if broker.username:
        yield Check.ok("Kafka login", f"SASL {broker.mechanism}.")
    else:
        detail = "There is none, so whoever reaches the broker can read candidates before they are screened."
        yield (Check.warn if is_local else Check.fail)(
            "Kafka login", detail, "Turn on SASL, and set --kafka-username."
        )
    if broker.tls or broker.ca_file or is_local:
        yield Check.ok("Kafka TLS", "On." if broker.tls or broker.ca_file else "Off, on loopback.")
    else:
        yield Check.warn(
            "Kafka TLS", "Candidates cross the network in clear.", "Add --kafka-tls or --kafka-ca."
        )


def check_topics(broker: Broker, retention: Retention | None, differences_of: TopicCheck) -> Iterator[Check]:
    if retention is None:  # With no policy to compare, only whether the broker answers.
        differences_of(broker, Retention())
        return
    differences = differences_of(broker, retention)
    for line in differences:
        if line.endswith(_MISSING_TOPIC):
            yield Check.warn(
                "topics", f"{line}.", "Start a worker, which creates it, or check --topic-prefix."
            )
        else:
            yield Check.fail("topics", f"{line}.", "Set it with `kafka-configs.sh --alter --add-config`.")
    if not differences:
        yield Check.ok("topics", "Each forgets its records when the policy says.")


def _is_loopback(address: str) -> bool:
    host = None
    try:
        host = urlsplit(address if "//" in address else f"//{address}").hostname
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
