import base64

import pytest

from memvet.errors import InvalidInput
from memvet.formats.signing import KEY_HEADER, SIGNATURE_HEADER, Signer, claimed_key, is_signed_by
from tests.harness import ROOT

SIGNER = Signer.from_seed(bytes(range(32)))


@pytest.mark.parametrize("value", ["{}", '{"text":"Préfère ቡና"}'])
def test_the_documented_vectors_are_what_we_sign_and_accept(value):
    headers, page = (
        dict(SIGNER.headers(value.encode())),
        (ROOT / "docs/reference/formats.md").read_text("utf-8"),
    )
    assert all(header.decode() in page for header in headers.values())
    assert is_signed_by(claimed_key(headers), value.encode(), headers)
    assert not is_signed_by(claimed_key(headers), value.encode() + b" ", headers)


@pytest.mark.parametrize("header", [b"", b"short", b"\xff" * 43, b"A" * 5000])
def test_a_malformed_header_names_no_key_and_proves_nothing(header):
    assert claimed_key({KEY_HEADER: header}) == ""
    assert not is_signed_by(SIGNER.public_key, b"{}", {SIGNATURE_HEADER: header})


def test_nobody_can_sign_under_the_neutral_point():
    neutral = b"\x01" + bytes(31)
    forged = {SIGNATURE_HEADER: base64.urlsafe_b64encode(neutral + bytes(32))}
    assert not is_signed_by(base64.urlsafe_b64encode(neutral).decode(), b"{}", forged)


def test_a_new_key_is_private_and_never_overwrites_a_file(tmp_path):
    path = tmp_path / "writer.pem"
    made = Signer.create(path)
    assert path.stat().st_mode & 0o077 == 0
    with pytest.raises(InvalidInput, match="exists"):
        Signer.create(path)
    assert Signer.from_file(path).public_key == made.public_key
