import pytest

from memvet.gate.derivation import derive, renewed_by
from memvet.schemas.vocabulary import DAY
from tests.gate.facts import NOW, memory, submission

SOON, LATER = NOW + DAY, NOW + 9 * DAY
ATTESTED = {"tier": "verified", "promoted": True, "attested_by": "old"}


def support(id="first", *parents, **fields):
    return submission(id, **{"tier": "stated", "observed_at": NOW, "expires_at": SOON} | fields), parents


@pytest.mark.parametrize(
    ("supports", "tier", "lead", "expires_at"),
    [
        ([support()], "stated", "first", SOON),
        ([support(), support("repeat", expires_at=LATER)], "stated", "first", LATER),
        ([support(), support("rumour", tier="claim", expires_at=LATER)], "stated", "first", SOON),
        ([support(expires_at=LATER), support("record", tier="verified")], "verified", "record", SOON),
        ([support(expires_at=NOW), support("rumour", tier="claim")], "claim", "rumour", SOON),
        ([support("a"), support("b", received_at=NOW - 1)], "stated", "b", SOON),
        ([support(), support("b", received_at=NOW - 1)], "stated", "first", SOON),
        ([support("first", memory(tier="claim"))], "claim", "first", SOON),
        ([support("first", memory(tier="verified"))], "stated", "first", SOON),
        ([support("first", memory(tier="claim"), tier="verified", promoted=True)], "verified", "first", SOON),
        ([support("first", memory(expires_at=NOW + 1))], "stated", "first", NOW + 1),
        ([support("first", memory(status="archived")), support("b", tier="claim")], "claim", "b", SOON),
    ],
)
def test_tier_and_expiry_follow_from_the_best_supports_that_remain(supports, tier, lead, expires_at):
    derived = derive(memory(), dict(supports), NOW)
    assert (derived.tier, derived.lead, derived.expires_at, derived.can_stand) == (
        tier,
        lead,
        expires_at,
        True,
    )


@pytest.mark.parametrize(
    ("only", "can_stand"),
    [
        (support(expires_at=NOW + 1), True),
        (support(expires_at=NOW), False),
        (support("first", memory(expires_at=NOW)), False),
        (support("first", memory(), memory("other", status="superseded")), False),
        (support("first", memory(status="superseded"), effects=[{"memory_id": "old"}]), True),
        (support("first", memory(purposes=["ads"])), False),
        (support(purposes=["ads"]), False),
        (support("first", memory(tier="verified"), **ATTESTED), True),
        (support("first", memory(tier="stated"), **ATTESTED), False),
        (support("first", memory(tier="verified", status="deleted"), **ATTESTED), False),
    ],
)
def test_a_memory_stands_while_a_support_is_unexpired_and_its_parents_are_in_use(only, can_stand):
    assert derive(memory(), dict([only]), NOW).can_stand is can_stand


@pytest.mark.parametrize(
    ("supports", "outsider"),
    [
        ([support()], False),
        ([support("first", memory(outsider=True))], True),
        ([support(tier="claim"), support("page", tier="claim", outsider=True)], True),
        ([support(), support("page", tier="claim", outsider=True)], False),
    ],
)
def test_an_outsider_marks_a_memory_only_through_its_best_supports(supports, outsider):
    assert derive(memory(), dict(supports), NOW).outsider is outsider


@pytest.mark.parametrize(
    ("kept", "named", "purposes"),
    [
        (["ads", "travel"], ["ads", "travel"], ["ads", "travel"]),
        (["ads", "travel"], ["travel"], ["travel"]),
        (["travel"], ["ads", "travel"], ["travel"]),
    ],
)
def test_purposes_can_only_narrow(kept, named, purposes):
    assert derive(memory(purposes=kept), dict([support(purposes=named)]), NOW).purposes == purposes


@pytest.mark.parametrize(("was", "expires_at"), [(NOW + 1, SOON), (NOW, NOW)])
def test_a_lesser_support_brings_back_nothing_that_has_expired(was, expires_at):
    assert derive(memory(expires_at=was), dict([support(tier="claim")]), NOW).expires_at == expires_at


@pytest.mark.parametrize(
    ("repeat", "times"),
    [
        (support("b", received_at=NOW + 2, observed_at=NOW + 1, expires_at=LATER), (NOW + 2, NOW + 1, LATER)),
        (support("b", received_at=NOW - 1, observed_at=NOW - 2, expires_at=SOON - 1), (NOW, NOW, SOON)),
    ],
)
def test_a_repeat_renews_a_memory_and_never_ages_it(repeat, times):
    old = memory(confirmed_at=NOW, observed_at=NOW, expires_at=SOON)
    derived = derive(old, dict([support(), repeat]), NOW)
    assert (
        renewed_by(old, repeat[0]) == (derived.confirmed_at, derived.observed_at, derived.expires_at) == times
    )
