"""A signed receipt: a compact JSON Web Signature under Ed25519. Checking one takes only the public key."""

from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OKPKey
from pydantic_core import from_json

from memvet.errors import InvalidInput, Refused
from memvet.schemas.proof import Attestation, ReceiptKey

_TYPE = "memvet-receipt"
_ALGORITHM = "Ed25519"


class ReceiptSigner:
    def __init__(self, seed: bytes) -> None:
        private = Ed25519PrivateKey.from_private_bytes(seed)
        self._key = OKPKey(private, private)
        self.public = ReceiptKey(key_id=self._key.thumbprint(), pem=self._key.as_pem(private=False).decode())

    def sign(self, attestation: Attestation) -> str:
        header = {"alg": _ALGORITHM, "typ": _TYPE, "kid": self.public.key_id}
        return jws.serialize_compact(header, attestation.model_dump_json(), self._key, [_ALGORITHM])


def check_receipt(signed: str, pem: str) -> dict[str, Any]:
    """Give what a receipt says, or raise `Refused` unless this key signed exactly that."""
    try:
        key = OKPKey.import_key(pem.strip())
    except (JoseError, ValueError, TypeError):
        raise InvalidInput("The key is not an Ed25519 public key in PEM form.") from None
    try:
        # A mail program may have folded its one line.
        opened = jws.deserialize_compact("".join(signed.split()), key, [_ALGORITHM])
    except (JoseError, ValueError, TypeError):
        raise Refused("This is not a receipt that this key signed, or it has been changed.") from None
    return dict(from_json(opened.payload))
