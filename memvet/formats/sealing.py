"""Sealed Kafka records: HPKE (RFC 9180) to the deployment's public key, under a key that is a pseudonym."""

import hmac
import unicodedata
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from memvet.formats.records import Unreadable, candidate_json, parse_record
from memvet.formats.signing import Signer, decoded, encoded
from memvet.schemas.raw import RawRecord
from memvet.schemas.reasons import RULES
from memvet.schemas.writer import SealingKey

UNOPENED = "invalid.unopened"
# A value is: this, which begins no JSON and ends in the format's version; the key's id; HPKE's `enc`; the ciphertext.
_FORMAT = b"MVS\x01"
_KEY_ID_BYTES = 8
_PREFIX_BYTES = len(_FORMAT) + _KEY_ID_BYTES
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_CONTEXT = b"memvet-sealed-v1\n"


class Sealer:
    """Makes one writer's records."""

    def __init__(self, key: SealingKey, signer: Signer) -> None:
        self._public_key = X25519PublicKey.from_public_bytes(decoded(key.public_key.encode()))
        self._partition_secret = decoded(key.partition_secret.encode())
        self._is_a_tenants = key.tenant_id is not None
        self._prefix, self._signer = _prefix(self._public_key), signer

    def record(self, fields: Mapping[str, Any]) -> tuple[bytes, bytes, list[tuple[str, bytes]]]:
        """Give the key, the value and the headers. The key keeps a subject in one partition, and so in order."""
        tenant, subject = (_name(fields.get(name)) for name in ("tenant_id", "subject_id"))
        secret = (
            self._partition_secret
            if self._is_a_tenants
            else hmac.digest(self._partition_secret, tenant, "sha256")
        )
        pseudonym = hmac.digest(secret, subject, "sha256")
        sealed = _SUITE.encrypt(candidate_json(fields), self._public_key, _info(self._signer.public_key))
        value = self._prefix + sealed
        return pseudonym[:16].hex().encode(), value, self._signer.headers(value)


class Opener:
    """A deployment's private keys, the current one first, and what its writers are given."""

    def __init__(self, private_keys: Sequence[bytes], partition_secret: bytes) -> None:
        keys = [X25519PrivateKey.from_private_bytes(key) for key in private_keys]
        self._by_prefix = {_prefix(key.public_key()): key for key in keys}
        self._public_key, self._partition_secret = keys[0].public_key(), partition_secret
        self._earlier = set(self._by_prefix) - {_prefix(self._public_key)}

    def is_to_an_earlier_key(self, value: bytes) -> bool:
        return value[:_PREFIX_BYTES] in self._earlier

    def sealing_key(self, tenant: str | None = None) -> SealingKey:
        """Give the public key, with one tenant's secret or else the one that they all derive from."""
        secret = (
            hmac.digest(self._partition_secret, _name(tenant), "sha256") if tenant else self._partition_secret
        )
        return SealingKey(
            public_key=encoded(self._public_key.public_bytes_raw()),
            tenant_id=tenant,
            partition_secret=encoded(secret),
        )

    def open(self, value: bytes, writer_key: str, position: str) -> RawRecord:
        """Read a sealed value. Bad input gives a problem; it never raises."""
        message = "It is sealed to another deployment's key. Fetch this one's, and send it again."
        if private_key := self._by_prefix.get(value[:_PREFIX_BYTES]):
            try:
                plain = _SUITE.decrypt(value[_PREFIX_BYTES:], private_key, _info(writer_key))
            except (InvalidTag, ValueError):
                message = RULES[UNOPENED].message
            else:
                return parse_record(plain, position)
        return Unreadable(UNOPENED, message).record(position, value)


def is_sealed(value: bytes | None) -> bool:
    return value is not None and value.startswith(_FORMAT)


def _name(given: object) -> bytes:
    return unicodedata.normalize("NFC", str(given or "").strip()).encode()


def _prefix(public_key: X25519PublicKey) -> bytes:
    return _FORMAT + sha256(public_key.public_bytes_raw()).digest()[:_KEY_ID_BYTES]


def _info(writer_key: str) -> bytes:
    """Bind the writer, so that no other can sign a copy and then recall it as its own."""
    return _CONTEXT + writer_key.encode()
