"""The published vectors hold for the code, and for the format as docs/reference/formats.md gives it."""

import hashlib
import json

import pytest
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from memvet.formats.sealing import Opener, Sealer
from memvet.formats.signing import Signer, decoded
from tests.harness import ROOT

VECTORS = json.loads((ROOT / "examples/sealing-vectors.json").read_text())


@pytest.mark.parametrize("record", VECTORS["records"], ids=lambda record: record["key"][:8])
def test_a_vector_opens_and_our_own_record_is_of_its_form(record):
    private_key, signer = (
        bytes.fromhex(VECTORS["deployment_private_key_hex"]),
        Signer.from_seed(bytes(range(32))),
    )
    opener = Opener(
        [private_key], decoded(VECTORS["sealing_key_for_all_tenants"]["partition_secret"].encode())
    )
    value, fields = bytes.fromhex(record["value_hex"]), json.loads(record["plaintext"])
    assert opener.sealing_key("northstar").model_dump() == VECTORS["sealing_key"]
    assert opener.open(value, record["headers"]["memvet-key"], "").fields == fields
    assert {name: header.decode() for name, header in signer.headers(value)} == record["headers"]

    key, ours, _ = Sealer(opener.sealing_key(), signer).record(fields)
    assert key.decode() == record["key"]
    assert (
        ours[:12]
        == b"MVS\x01" + hashlib.sha256(decoded(opener.sealing_key().public_key.encode())).digest()[:8]
    )
    suite = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
    info = f"memvet-sealed-v1\n{signer.public_key}".encode()
    assert (
        suite.decrypt(ours[12:], X25519PrivateKey.from_private_bytes(private_key), info).decode()
        == record["plaintext"]
    )
