"""A throwaway certificate authority, and the server's and a client's certificates that it signs."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.infrastructure.host import LOOPBACK

AUTHORITY = x509.Name.from_rfc4514_string("CN=memvet test authority")
SERVER = x509.Name.from_rfc4514_string("CN=memvet test server")
CLIENT = x509.Name.from_rfc4514_string("CN=memvet test client")
SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


def write_certificates(ca_file: Path, server_file: Path, client_file: Path | None = None) -> None:
    """Write the authority's certificate, and each other's key followed by its certificate, as PEM."""
    ca_key, server_key, client_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))
    now = datetime.now(UTC)

    def certificate(subject, key, *critical_extensions):
        builder = x509.CertificateBuilder(
            issuer_name=AUTHORITY,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(hours=1),
            not_valid_after=now + timedelta(days=2),
        )
        for extension in critical_extensions:
            builder = builder.add_extension(extension, critical=True)
        # Python 3.13 verifies strictly, and wants both key identifiers.
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(Encoding.PEM)

    ca_file.write_bytes(
        certificate(AUTHORITY, ca_key, x509.BasicConstraints(ca=True, path_length=0), SIGNS_CERTIFICATES)
    )
    server_file.write_bytes(
        server_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        + certificate(SERVER, server_key, x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))]))
    )
    if client_file:
        client_file.write_bytes(
            client_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            + certificate(CLIENT, client_key)
        )
