"""Signed Kafka records: Ed25519 over the record's value, carried in two headers."""

import base64
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from memvet.errors import InvalidInput
from memvet.formats.private_files import private_file

KEY_HEADER = "memvet-key"
SIGNATURE_HEADER = "memvet-signature"
# Keeps a signature made for anything else from passing as a candidate's.
_CONTEXT = b"memvet-candidate-v1\n"


class Signer:
    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key = key
        self.public_key = encoded(key.public_key().public_bytes_raw())

    @classmethod
    def from_seed(cls, seed: bytes) -> "Signer":
        return cls(Ed25519PrivateKey.from_private_bytes(seed))

    @classmethod
    def from_file(cls, path: Path) -> "Signer":
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        except OSError as error:
            raise InvalidInput(f"Cannot read the key {path}: {error.strerror}.") from None
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise InvalidInput(f"{path} is not an unencrypted Ed25519 private key in PEM form.")
        return cls(key)

    @classmethod
    def create(cls, path: Path) -> "Signer":
        """Make a key, and save it where only its owner can read it."""
        key = Ed25519PrivateKey.generate()
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        try:
            with private_file(path, replace=False) as stream:
                stream.write(pem.decode())
        except OSError as error:
            raise InvalidInput(f"Cannot write the key {path}: {error.strerror}.") from None
        return cls(key)

    def headers(self, value: bytes) -> list[tuple[str, bytes]]:
        signature = encoded(self._key.sign(_CONTEXT + value))
        return [(KEY_HEADER, self.public_key.encode()), (SIGNATURE_HEADER, signature.encode())]


@lru_cache(maxsize=1024)
def checked_public_key(text: str) -> str:
    """Check a public key, and give it in the one spelling that headers and the ledger use."""
    try:
        return encoded(Ed25519PublicKey.from_public_bytes(decoded(text.encode())).public_bytes_raw())
    except ValueError:
        raise InvalidInput("A public key is 32 bytes in base64url: 43 characters.") from None


def claimed_key(headers: Mapping[str, bytes | None]) -> str | None:
    """The key that a record says it was signed with. Empty when the header is not a key."""
    given = headers.get(KEY_HEADER)
    if given is None:
        return None
    try:
        return checked_public_key(given.decode("latin-1"))
    except InvalidInput:
        return ""


def is_signed_by(public_key: str, value: bytes, headers: Mapping[str, bytes | None]) -> bool:
    try:
        signature = decoded(headers.get(SIGNATURE_HEADER) or b"")
        _verifier(public_key).verify(_CONTEXT + value, signature)
    except (BadSignatureError, ValueError):
        return False
    return True


@lru_cache(maxsize=1024)
def _verifier(public_key: str) -> VerifyKey:
    """libsodium takes half of OpenSSL's time, and refuses the weak keys under which anyone could sign."""
    return VerifyKey(decoded(public_key.encode()))


def encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decoded(text: bytes) -> bytes:
    return base64.urlsafe_b64decode(text + b"==")
