import pytest

from memvet.gate.attestation import adds_prose, reaches, states_the_same
from tests.gate.facts import memory

RUN = {"scope": "run", "owner": "run:r-1"}
AGENT = {"scope": "agent", "owner": "agent:booking"}
TENANT = {"scope": "tenant", "owner": "tenant:acme"}


@pytest.mark.parametrize(
    ("claim", "evidence", "is_same"),
    [
        (("status", "gold"), ("status", "gold"), True),
        (("Status", "gold"), ("status", "gold"), True),
        (("status", "Gold"), ("status", "gold"), False),
        (("colour", "gold"), ("status", "gold"), False),
        (("member", 1), ("member", True), False),
        ((None, {"status": "gold"}), ("status", "gold"), True),
        ((None, {"status": "gold", "lounge": True}), ("status", "gold"), False),
        ((None, "gold"), ("status", "gold"), False),
        ((None, "gold"), (None, "gold"), False),
    ],
)
def test_evidence_must_have_the_claims_key_and_value(claim, evidence, is_same):
    contents = ({"key": key, "value": value} for key, value in (claim, evidence))
    assert states_the_same(*contents) is is_same


@pytest.mark.parametrize(
    ("claim", "evidence", "adds"),
    [
        (None, "Gold member", False),
        ("gold member.", "Gold member", False),
        ("Gold member for life", "Gold member", True),
        ("Gold member", None, True),
    ],
)
def test_a_claim_may_have_no_words_but_its_evidences(claim, evidence, adds):
    assert adds_prose({"text": claim}, {"text": evidence}) is adds


@pytest.mark.parametrize(
    ("evidence", "claim", "covers"),
    [
        ({}, {}, True),
        ({"owner": "user:bo"}, {}, False),
        ({}, RUN, True),
        (RUN, {}, False),
        (TENANT, AGENT, True),
        (AGENT, AGENT, True),
        (AGENT, RUN, False),
        ({"purposes": ["ads", "travel"]}, {}, True),
        ({}, {"purposes": ["ads", "travel"]}, False),
        ({}, {"categories": ["diet"]}, True),
        ({"categories": ["diet"]}, {}, False),
        ({}, {"jurisdictions": ["FR"]}, True),
        ({"jurisdictions": ["FR"]}, {"jurisdictions": ["FR"]}, True),
        ({"jurisdictions": ["BE", "FR"]}, {"jurisdictions": ["FR"]}, True),
        ({"jurisdictions": ["FR"]}, {"jurisdictions": ["BE", "FR"]}, False),
        ({"jurisdictions": ["FR"]}, {}, False),
    ],
)
def test_evidence_must_hold_wherever_the_claim_can_be_recalled(evidence, claim, covers):
    assert reaches(memory(**evidence), memory(**claim)) is covers
