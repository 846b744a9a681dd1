import pytest

from memvet.gate.validation import over_limits, validate
from memvet.schemas.candidate import Candidate
from memvet.schemas.policy import Limits
from tests.gate.facts import FIELDS, codes


def validated(fields):
    return validate(FIELDS | fields, is_harmless=lambda name: name != "hunter")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"text": None, "value": False},
        {"text": None, "op": "delete", "target": "old"},
        {"op": "update", "key": "seat"},
        {"key": "k" * 256, "source": {"type": "User", "ref": "r" * 2048}},
        {"derived_from": ["old"] * 64},
        {"scope": "run", "run_id": "r-1", "subject_id": None},
        {"language": "fr-CA", "jurisdiction": "FR", "confidence": 1},
    ],
)
def test_a_record_within_the_contract_becomes_a_candidate(fields):
    assert isinstance(validated(fields), Candidate)


@pytest.mark.parametrize(
    ("fields", "code", "words"),
    [
        ({"tenant_id": None}, "missing_field", "tenant_id is required"),
        ({"tenant_id": " "}, "missing_field", "tenant_id is required"),
        ({"purposes": []}, "missing_field", "purposes is required"),
        ({"source": {"type": "user"}}, "missing_field", "source.ref is required"),
        ({"derived_from": ["old"] * 65}, "too_many_parents", "over 64"),
        (
            {"subjectid": "ada"},
            "unknown_field",
            "`subjectid` is not a field of a candidate. Did you mean `subject_id`?",
        ),
        ({"mood": "calm"}, "unknown_field", "put it inside `value`"),
        ({"tenant_id": "*"}, "field", "tenant_id"),
        ({"purposes": "travel"}, "field", "should be a list"),
        ({"purposes": [7]}, "field", "purposes.0"),
        ({"source": "user"}, "field", "object with type and ref"),
        ({"source": {"type": "user", "ref": "r" * 2049}}, "field", "source.ref"),
        ({"key": "k" * 257}, "field", "256"),
        ({"key": "two\nlines"}, "field", "one plain line"),
        ({"language": "en US"}, "field", "BCP 47"),
        ({"confidence": 1.01}, "field", "confidence"),
        ({"text": " "}, "field", "text or value"),
        ({"target": "old"}, "field", "op other than add"),
        ({"op": "update"}, "field", "target or key"),
        ({"op": "pin"}, "field", "needs target"),
        ({"subject_id": None}, "field", "subject_id is required"),
        ({"scope": "tenant"}, "field", "no subject_id"),
        ({"scope": "agent", "subject_id": None}, "field", "agent_id is required"),
        ({"kind": "working"}, "field", "run_id is required"),
    ],
)
def test_one_fault_gets_one_reason_that_names_it(fields, code, words):
    (reason,) = validated(fields)
    assert (reason.code, reason.outcome) == (f"invalid.{code}", "rejected")
    assert words in reason.message


def test_every_missing_field_is_named():
    named = [reason.message.split()[0] for reason in validate({"text": "Likes tea"}, bool)]
    assert named == ["tenant_id", "purposes", "source.type", "source.ref"]


@pytest.mark.parametrize(
    ("fields", "content"),
    [
        ({"hunter": 1}, "hunter"),
        ({"pin 417": 1}, "417"),
        ({"ada@example.org": 1}, "example"),
        ({"n" * 41: 1}, "nnn"),
        ({"scope": "asthma"}, "asthma"),
        ({"value": {"asthma": b"bytes"}}, "asthma"),
    ],
)
def test_a_reason_quotes_no_content(fields, content):
    (reason,) = validated(fields)
    assert content not in reason.message


@pytest.mark.parametrize(
    ("fields", "limits", "expected"),
    [
        ({"text": "é"}, {"candidate_bytes": len(b'{"text":"\xc3\xa9"}')}, []),
        ({"text": "é"}, {"candidate_bytes": len('{"text":"é"}')}, ["invalid.too_large"]),
        ({"value": {"seats": []}}, {"json_depth": 3}, []),
        ({"value": {"bags": 1, "seats": [[]]}}, {"json_depth": 3}, ["invalid.too_deep"]),
        ({"derived_from": ["a", "b"]}, {"parents": 2}, []),
        ({"derived_from": ["a", "b"]}, {"parents": 1}, ["invalid.too_many_parents"]),
    ],
)
def test_a_policy_can_lower_the_limits(fields, limits, expected):
    assert codes(over_limits(fields, validated(fields), Limits(**limits))) == expected
