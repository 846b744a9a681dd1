"""What every Kafka client of ours shares: how it connects, and what it says when it cannot."""

import ssl
from typing import Any

from memvet.errors import InvalidInput, Unavailable
from memvet.schemas.settings import Broker


def tls_context(broker: Broker) -> ssl.SSLContext | None:
    if not broker.uses_tls:
        return None
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except OSError as error:
        raise InvalidInput(f"Cannot use {broker.ca_file} as the broker's CA: {error.strerror}.") from None
    if broker.cert_file:
        try:
            # With no password given, OpenSSL would ask the terminal for one.
            context.load_cert_chain(broker.cert_file, broker.cert_key_file, password="")
        except OSError as error:
            raise InvalidInput(
                f"Cannot use {broker.cert_file} as a client certificate: {error.strerror}. "
                "It and its unencrypted key must be in PEM form."
            ) from None
    return context


def connection_options(broker: Broker) -> dict[str, Any]:
    """Keyword arguments for any aiokafka client."""
    context = tls_context(broker)
    options: dict[str, Any] = {
        "bootstrap_servers": broker.address.split(","),
        "client_id": "memvet",
        "ssl_context": context,
        "security_protocol": ("SASL_" if broker.uses_sasl else "") + ("SSL" if context else "PLAINTEXT"),
    }
    if broker.uses_tokens:
        from memvet.formats.oauth import tokens_for

        options |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": tokens_for(broker)}
    elif broker.username:
        options["sasl_mechanism"] = broker.mechanism
        options["sasl_plain_username"] = broker.username
        options["sasl_plain_password"] = broker.password.get_secret_value() if broker.password else ""
    return options


def unreachable(broker: Broker, error: BaseException) -> Unavailable:
    remedy = "Check the address, TLS and credentials."
    if "Authorization" in type(error).__name__:
        remedy = f"Give this login its rights on the topics and groups that begin with {broker.topic('')}"
    elif broker.uses_tokens:
        from memvet.formats.oauth import tokens_for

        remedy = f"{failure}." if (failure := tokens_for(broker).failure) else remedy
    return Unavailable(f"Kafka at {broker.address} failed ({type(error).__name__}). {remedy}")
