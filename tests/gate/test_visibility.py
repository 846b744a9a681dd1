import pytest

from memvet.gate.visibility import audience_of, is_visible, may_use_purpose, restricts_readers
from memvet.schemas.policy import Rules
from memvet.schemas.recall import Reader
from tests.gate.facts import NOW, memory

GLOBAL = {"tenant": "globex", "scope": "global", "owner": "global", "subject": None}
NURSES = {"roles": ["nurse"]}


def reader(**fields):
    return Reader(**{"tenant_id": "acme", "subject_id": "ada", "purpose": "travel"} | fields)


@pytest.mark.parametrize(
    ("stored", "asked", "policy", "is_seen"),
    [
        ({}, {}, {}, True),
        ({"status": "archived"}, {}, {}, False),
        ({"status": "suspended"}, {}, {}, False),
        ({"expires_at": NOW + 1}, {}, {}, True),
        ({"expires_at": NOW}, {}, {}, False),
        ({"tenant": "globex"}, {}, {}, False),
        ({"owner": "user:bo"}, {}, {}, False),
        (GLOBAL, {}, {}, True),
        (GLOBAL, {}, {"recall_global": False}, False),
        ({"purposes": ["ads", "travel"]}, {}, {}, True),
        ({}, {"purpose": "Travel"}, {}, False),
        ({}, {"purpose": "*"}, {}, False),
        ({"purposes": ["*"]}, {}, {}, False),
        ({"tier": "claim"}, {}, {}, True),
        ({"tier": "claim"}, {"min_tier": "stated"}, {}, False),
        ({"tier": "stated"}, {"min_tier": "stated"}, {}, True),
        ({"tier": "verified"}, {"min_tier": "stated"}, {}, True),
        ({}, {"jurisdiction": "FR"}, {}, True),
        ({"jurisdictions": ["BE", "FR"]}, {"jurisdiction": "fr"}, {}, True),
        ({"jurisdictions": ["FR"]}, {"jurisdiction": "DE"}, {}, False),
        ({"jurisdictions": ["FR"]}, {}, {}, False),
        ({}, {"language": "en"}, {}, True),
        ({"language": "fr"}, {}, {}, True),
        ({"language": "fr"}, {"language": "FR-ca"}, {}, True),
        ({"language": "fr"}, {"language": "en"}, {}, False),
        ({"language": "fr"}, {"language": "en"}, {"recall_across_languages": True}, True),
        ({"sensitivity": "special"}, {}, {}, True),
        ({"sensitivity": "special"}, {}, {"special_roles": ["nurse"]}, False),
        ({"sensitivity": "special"}, {"role": "nurse"}, {"special_roles": ["nurse"]}, True),
        ({"sensitivity": "special"}, {"role": "nurse"}, {"special_roles": []}, False),
        ({"sensitivity": "personal"}, {}, {"special_roles": ["nurse"]}, True),
        ({"categories": ["diet"]}, {"role": "nurse"}, {"categories": {"diet": NURSES}}, True),
        (
            {"categories": ["diet", "seat"]},
            {"role": "clerk"},
            {"categories": {"diet": NURSES, "seat": {}}},
            False,
        ),
        ({"categories": ["seat"]}, {}, {"categories": {"diet": NURSES, "seat": {}}}, True),
        ({}, {}, {"kinds": {"semantic": NURSES}}, False),
        ({}, {}, {"categories": {"semantic": NURSES}}, True),
    ],
)
def test_a_memory_is_seen_only_within_all_its_limits(stored, asked, policy, is_seen):
    audience = audience_of(reader(**asked), ["user:ada", "global"], Rules(**policy), NOW)
    assert is_visible(memory(**stored), audience) is is_seen


@pytest.mark.parametrize(
    ("purposes", "role", "may"),
    [
        (None, None, True),
        ({"travel": {}}, None, True),
        ({"ads": {}}, None, False),
        ({"travel": NURSES}, "nurse", True),
        ({"travel": NURSES}, "clerk", False),
        ({"travel": NURSES}, None, False),
    ],
)
def test_a_purpose_must_be_listed_and_open_to_the_role(purposes, role, may):
    assert may_use_purpose(reader(role=role), Rules(purposes=purposes)) is may


@pytest.mark.parametrize(
    ("policy", "restricts"),
    [
        ({}, False),
        ({"purposes": {"travel": {"retention_days": 1}}}, False),
        ({"purposes": {"travel": NURSES}}, True),
        ({"categories": {"diet": {"roles": []}}}, True),
        ({"kinds": {"episodic": NURSES}}, True),
        ({"special_roles": []}, True),
    ],
)
def test_any_list_of_roles_restricts_readers(policy, restricts):
    assert restricts_readers(Rules(**policy)) is restricts
