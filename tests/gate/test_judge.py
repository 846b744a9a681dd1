import pytest

from memvet.gate.judge import weigh_trust
from memvet.gate.provenance import stamp_provenance
from memvet.schemas.vocabulary import HOUR
from memvet.schemas.writer import SUBJECT
from tests.gate.facts import NOW, TEXT, codes, facts, ids, memory

SEAT = {"key": "seat"}
WINDOW = SEAT | {"text": "Prefers the window"}
UPDATE = {"op": "update", "target": "old"}
CONTESTED = {"status": "suspended", "is_contested": True}


def judged(*memories, **fields):
    given = facts(*memories, **fields)
    plan = stamp_provenance(given)
    weigh_trust(given, plan)
    return plan


@pytest.mark.parametrize(
    ("stored", "fields", "changed", "expected"),
    [
        (SEAT, WINDOW, ["old"], []),
        (SEAT, WINDOW | {"source": "web"}, ["old"], ["conflict.lower_tier"]),
        (SEAT, WINDOW | {"observed_at": NOW - HOUR}, ["old"], []),
        (SEAT, WINDOW | {"observed_at": NOW - HOUR - 1}, ["old"], ["conflict.older"]),
        (SEAT | {"pinned": True}, WINDOW, ["old"], ["gate.pinned_target"]),
        (SEAT | {"pinned": True}, SEAT | {"source": "web"}, [], []),
        (SEAT, UPDATE | {"text": "Prefers the window"}, ["old"], []),
        ({}, UPDATE, [], []),
        ({}, UPDATE | {"text": TEXT.upper()}, ["old"], []),
        ({}, {"op": "delete", "target": "old"}, ["old"], []),
        ({}, {"op": "delete", "target": "other"}, [], ["conflict.target_unknown"]),
        (
            {"tier": "verified", "writer": "crm"},
            {"op": "delete", "target": "old", "source": "system"},
            ["old"],
            ["gate.verified_target"],
        ),
    ],
)
def test_a_key_or_target_changes_a_memory_unless_a_rule_objects(stored, fields, changed, expected):
    plan = judged(memory(**stored), **fields)
    assert (ids(plan.changed), codes(plan.objections)) == (changed, expected)


@pytest.mark.parametrize(
    ("stored", "fields", "is_held"),
    [
        (CONTESTED | SEAT, WINDOW, True),
        (CONTESTED | SEAT, WINDOW | {"writer": SUBJECT.name}, False),
        (SEAT | {"status": "suspended"}, WINDOW, False),
        (CONTESTED, {"op": "delete", "target": "old"}, True),
        (CONTESTED, {}, True),
        (CONTESTED, {"purposes": ["ads"]}, True),
        (CONTESTED | SEAT, {"key": "berth"}, True),
        (CONTESTED, {"text": "Has a dog"}, False),
        (
            CONTESTED | {"key": "smoker", "text": "yes"},
            {"key": "smoker", "text": "yes", "purposes": ["ads"]},
            True,
        ),
        (CONTESTED | {"key": "smoker", "text": "yes"}, {"key": "member", "text": "yes"}, False),
    ],
)
def test_changing_or_repeating_a_contested_memory_is_held(stored, fields, is_held):
    expected = ["gate.contested_target"] if is_held else []
    assert codes(judged(memory(**stored), **fields).objections) == expected


def test_deciding_a_candidate_again_is_no_repeat_of_its_own_contested_memory():
    own = memory(**CONTESTED)
    assert judged(own, earlier=own).objections == []


@pytest.mark.parametrize(("source", "expected"), [("system", []), ("user", ["authority.limit"])])
def test_a_limits_key_that_is_taken_over_from_the_target_still_needs_a_system(source, expected):
    old = memory(key="refund_cap", text=None, value=50)
    plan = judged(old, source=source, text=None, value=500, policy={"limit_keys": ["refund_cap"]}, **UPDATE)
    assert codes(plan.objections) == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"answers": {True}}, []),
        ({"answers": {None}}, ["gate.first_write"]),
        ({"answers": {True, None}}, ["gate.first_write"]),
        ({"answers": {True, False}}, ["gate.first_write"]),
        ({"answers": {False}}, ["auth.subject_refused"]),
        ({"is_id_taken": True}, ["invalid.id_reused"]),
    ],
)
def test_a_write_needs_the_subjects_leave_and_an_id_of_its_own(fields, expected):
    assert codes(judged(**fields).objections) == expected
