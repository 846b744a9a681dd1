import pytest

from memvet.gate import trust
from memvet.schemas.policy import Rules
from memvet.schemas.vocabulary import DAY, HOUR
from tests.gate.facts import NOW, candidate

WORKING = {"kind": "working", "run_id": "r-1"}


@pytest.mark.parametrize(
    ("source", "basis", "tier", "is_outsiders"),
    [
        ("system", None, "verified", False),
        ("system", "statement", "verified", False),
        ("system", "inference", "claim", False),
        ("system", "document_claim", "claim", True),
        ("user", None, "stated", False),
        ("user", "observation", "stated", False),
        ("user", "hypothesis", "claim", False),
        ("user", "document_claim", "claim", True),
        ("agent", None, "claim", False),
        ("inference", "observation", "claim", False),
        ("tool", None, "claim", True),
        ("document", None, "claim", True),
        ("web", "statement", "claim", True),
        ("email", None, "claim", True),
    ],
)
def test_source_and_basis_set_the_tier_and_say_who_is_an_outsider(source, basis, tier, is_outsiders):
    new = candidate(source, basis=basis)
    assert (trust.source_tier(new), trust.is_outsiders(new)) == (tier, is_outsiders)


@pytest.mark.parametrize(
    ("source", "ceiling", "tier"),
    [
        ("system", "verified", "verified"),
        ("system", "stated", "stated"),
        ("user", "claim", "claim"),
        ("web", "verified", "claim"),
    ],
)
def test_a_ceiling_lowers_a_tier_and_never_raises_it(source, ceiling, tier):
    assert trust.earned_tier(candidate(source), ceiling) == tier


@pytest.mark.parametrize(
    ("tier", "fields", "policy", "life"),
    [
        ("verified", {}, {}, 365 * DAY),
        ("stated", {}, {}, 180 * DAY),
        ("claim", {}, {}, 30 * DAY),
        ("claim", {}, {"lifetimes": {"claim_days": 45}}, 45 * DAY),
        ("verified", WORKING, {}, 12 * HOUR),
        ("claim", {"expires_at": NOW + 30 * DAY - 1}, {}, 30 * DAY - 1),
        ("claim", {"expires_at": NOW + 30 * DAY + 1}, {}, 30 * DAY),
        ("claim", {}, {"purposes": {"travel": {"retention_days": 29}}}, 29 * DAY),
        ("claim", {}, {"purposes": {"travel": {"retention_days": 31}}}, 30 * DAY),
        ("claim", {}, {"purposes": {"travel": {}, "ads": {"retention_days": 1}}}, 30 * DAY),
        ("claim", {}, {"kinds": {"semantic": {"retention_days": 2}}}, 2 * DAY),
        ("claim", {}, {"purposes": {}}, 30 * DAY),
        ("claim", {"category": "diet"}, {"categories": {"diet": {"retention_days": 3}}}, 3 * DAY),
    ],
)
def test_the_shortest_life_that_applies_wins(tier, fields, policy, life):
    assert trust.expiry(candidate(**fields), tier, NOW, Rules(**policy)) == NOW + life


@pytest.mark.parametrize(
    ("fields", "observed_at"),
    [({}, NOW), ({"observed_at": NOW - 1}, NOW - 1), ({"observed_at": NOW + 1}, NOW)],
)
def test_nothing_counts_as_observed_after_its_receipt(fields, observed_at):
    assert trust.observed_at(candidate(**fields), NOW) == observed_at


@pytest.mark.parametrize(
    ("fields", "scope"),
    [
        ({"run_id": "r-1"}, "user"),
        (WORKING, "run"),
        (WORKING | {"scope": "global", "subject_id": None}, "run"),
    ],
)
def test_working_memory_lives_in_its_run(fields, scope):
    assert trust.scope_of(candidate(**fields)) == scope
