"""What every Kafka client of ours shares: connection options, and a candidate as a record."""

import json
import ssl
from collections.abc import Mapping
from typing import Any

from memvet.errors import InvalidInput, Unavailable
from memvet.schemas.settings import Broker


def tls_context(broker: Broker) -> ssl.SSLContext | None:
    if not (broker.tls or broker.ca_file):
        return None
    try:
        return ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise InvalidInput(f"Cannot use {broker.ca_file} as the broker's CA: {error.strerror}.") from None


def connection_options(broker: Broker) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    context = tls_context(broker)
    options: dict[str, Any] = {
        "bootstrap_servers": broker.address.split(","),
        "client_id": "memvet",
        "ssl_context": context,
        "security_protocol": ("SASL_" if broker.username else "") + ("SSL" if context else "PLAINTEXT"),
    }
    if broker.username:
        options["sasl_mechanism"] = broker.mechanism
        options["sasl_plain_username"] = broker.username
        options["sasl_plain_password"] = broker.password.get_secret_value() if broker.password else ""
    return options


def unreachable(broker: Broker, error: Exception) -> Unavailable:
    return Unavailable(
        f"Kafka at {broker.address} failed ({type(error).__name__}). Check the address, TLS and credentials."
    )


def candidate_record(fields: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """Key and value. The key keeps one subject's candidates in one partition, and so in order."""
    key = "/".join(str(fields.get(name) or "").strip() for name in ("tenant_id", "subject_id"))
    return key.encode(), json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()
