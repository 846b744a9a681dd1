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
