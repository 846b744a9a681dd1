import base64
import random
import string
import uuid

import pytest

# Built from parts, so that no secret scanner mistakes this file for a leak.
FILLER = "a1B2c3D4e5F6g7H8i9J0" * 3
KEYS = [
    "AKIA" + FILLER[:16].upper(),
    "ghp_" + FILLER[:36],
    "glpat-" + FILLER[:20],
    "sk_live_" + FILLER[:24],
    "sk-proj-" + FILLER[:48],
    "xoxb-" + "1234567890-9876543210-" + FILLER[:24],
    "AIza" + FILLER[:35],
    "SG." + FILLER[:22] + "." + FILLER[:43],
    "eyJhbGciOiJIUzI1NiJ9" + ".eyJzdWIiOiIxIn0." + FILLER[:43],
]


@pytest.mark.parametrize("key", KEYS)
def test_an_issuers_key_needs_no_cue(detectors, found, key):
    assert found(f"Found {key} in the notes.", "secret") == [key]
    assert [(f.start, f.end) for f in detectors.scan_label(key)] == [(0, len(key))]


def test_a_private_key_is_covered_to_its_last_line(masked):
    block = "-----BEGIN RSA PRIVATE" + f" KEY-----\n{FILLER}\n{FILLER}\n-----END RSA PRIVATE KEY-----"
    assert masked(f"Saved:\n{block}\nDone") == "Saved:\n[private_key]\nDone"


@pytest.mark.parametrize(
    "line",
    [
        "postgres://app:{}@db.example:5432/main",
        "redis://:{}@cache",
        "curl -u bob:{} https://example.org",
        "mysql -u root -p{} shop",
    ],
)
def test_a_connection_string_loses_only_its_password(masked, line):
    assert masked(line.format("w@lnut")) == line.format("[password]")
    assert masked(line.format("[password]")) == line.format("[password]")


@pytest.mark.parametrize(
    "text",
    [
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed it",
        "See https://example.org:8443/docs/risk-assessment-2026-final",
        "The task-management-board-v2 is archived",
    ],
)
def test_hashes_and_addresses_are_not_keys(found, text):
    assert found(text, "secret") == []


def test_a_password_with_spaces_ends_at_its_semicolon(masked):
    assert masked("Server=db;Password=Zq8 rT4 mm!;") == "Server=db;Password=[password];"


def test_the_secret_key_beside_an_aws_key_id_goes_too(masked):
    assert masked(f"{KEYS[0]} / {FILLER[:20]}/{FILLER[:19]}") == "[key] / [key]"


@pytest.mark.parametrize(
    "text",
    [
        "The tool takes --api-key from the environment",
        "The --token flag is optional",
        "The form is postgres://USER:PASSWORD@HOST/DB",
        "Password hashing: bcrypt",
        "The workflow uses: actions/checkout@v4",
        "session.cookies = ForgetfulCookieJar()",
        "The auth service uses JWT tokens signed with RS256",
        "API key: \nModel: gpt-4o-mini",
        "status: shipped\ncode: 200",
        "login_method: password\nlast_login: 1718000000",
        '{"login_method":"password","last_login":1718000000}',
    ],
)
def test_a_developers_talk_of_credentials_holds_none(found, text):
    assert found(text, "secret") == []


@pytest.mark.parametrize(
    ("line", "password"),
    [
        ("My password is {}", "@Lagos:2024"),
        ("My password is {}", "bcrypt2024"),
        ("postgres://admin:{}@db.internal/app", "MYSECRETPASS"),
        ("postgres://admin:{}@db.internal/app", "password99"),
        ("To get into my laptop I type {}", "1592648370"),
    ],
)
def test_a_password_that_resembles_a_placeholder_is_still_one(masked, line, password):
    assert password not in masked(line.format(password))


BASE62 = string.ascii_letters + string.digits


@pytest.mark.parametrize(
    ("prefix", "alphabet", "length"),
    [
        ("xai-", BASE62, 80),
        ("xai-", string.ascii_lowercase + string.digits, 80),
        ("acme_live_", BASE62, 40),
        ("zz9-", BASE62 + "-_", 64),
        ("key-", "0123456789abcdef", 48),
        ("", BASE62, 40),
        ("", string.ascii_uppercase + string.digits, 48),
    ],
)
@pytest.mark.parametrize("sentence", ["The bot uses {}", "ボットは{}を使う", "Left {} in the notes."])
def test_a_key_from_any_issuer_is_found_by_its_shape(masked, sentence, prefix, alphabet, length):
    chance = random.Random(0)
    keys = [prefix + "".join(chance.choices(alphabet, k=length)) for _ in range(100)]
    assert [key for key in keys if key[-20:] in masked(sentence.format(key))] == []


def test_a_webhooks_url_loses_its_secret(masked):
    address = "https://hooks.example.org/services/T01/B02/"
    assert masked(address + FILLER[:24]) == address + "[key]"


def test_a_key_in_a_reference_is_found_by_its_shape(detectors):
    assert detectors.scan_label("xai-" + "".join(random.Random(0).choices(BASE62, k=80)))


def test_hashes_ids_and_public_keys_pass(found):
    chance = random.Random(0)

    def letters(length):
        return "".join(chance.choices(BASE62, k=length))

    def encoded(length):
        return base64.b64encode(chance.randbytes(length)).decode()

    for _ in range(50):
        for text in (
            f"Deployed {chance.randbytes(20).hex()} on Monday",
            f"The image is app@sha256:{chance.randbytes(32).hex()}",
            f"The run was {uuid.UUID(int=chance.getrandbits(128))}",
            f'"integrity": "sha512-{encoded(64)}"',
            f"example.org/lib v1.2.0 h1:{encoded(32)}",
            f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{letters(43)} ada@laptop",
            f"The peer's public key is {encoded(32)}",
            f"-----BEGIN PUBLIC KEY-----\n{encoded(48)}\n{encoded(48)}\n-----END PUBLIC KEY-----",
            f"The reply was chatcmpl-{letters(29)}",
            f"Refunded ch_{letters(24)} in full",
            f"The folder id is {letters(33)}",
            f"The plan is at https://docs.example.org/d/{letters(44)}/edit",
            "Renamed AbstractSingletonProxyFactoryBean2Builder in src/main/java/org/example/billing/v2",
        ):
            assert found(text, "secret") == [], text
