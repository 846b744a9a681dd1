from dataclasses import replace

import pytest

from memvet.gate.provenance import stamp_provenance
from memvet.gate.targets import change_objections, find_target, undone_since
from memvet.records import joined_codes
from memvet.schemas.vocabulary import LIVING
from memvet.schemas.writer import UNSIGNED
from tests.gate.facts import NOW, codes, facts, ids, memory, submission


def planned(op, *memories, **fields):
    given = facts(*memories, op=op, target="old", **fields)
    plan = stamp_provenance(given)
    find_target(given, plan)
    return plan


@pytest.mark.parametrize(
    ("op", "statuses"),
    [
        ("update", ["active", "suspended", "frozen"]),
        ("delete", ["active", "archived", "stale", "suspended", "frozen"]),
        ("pin", ["active", "frozen"]),
        ("unpin", ["active", "frozen", "archived"]),
        ("archive", ["active", "frozen"]),
        ("restore", ["archived"]),
    ],
)
def test_an_op_applies_only_to_some_statuses(op, statuses):
    for status in (*LIVING, "superseded", "deleted", "retracted", "expired", "revoked"):
        plan = planned(op, memory(key="seat", status=status))
        expected = (["old"], []) if status in statuses else ([], ["conflict.target_inactive"])
        assert (ids(plan.changed), codes(plan.objections)) == expected, status


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"purposes": ["ads", "travel"]}, []),
        ({"purposes": ["ads"]}, ["conflict.target_unknown"]),
        ({"id": "other"}, ["conflict.target_unknown"]),
        ({"tenant": "globex"}, ["conflict.target_unknown"]),
        ({"owner": "user:bo"}, ["conflict.target_unknown"]),
        ({"owner": "user:bo", "status": "deleted"}, ["conflict.target_unknown"]),
        ({"expires_at": NOW + 1}, []),
        ({"expires_at": NOW}, ["conflict.target_inactive"]),
    ],
)
def test_a_target_must_share_the_tenant_the_owner_and_a_purpose(stored, expected):
    plan = planned("delete", memory(**stored))
    assert (codes(plan.objections), ids(plan.changed)) == (expected, [] if expected else ["old"])


@pytest.mark.parametrize(("key", "kept"), [(None, "seat"), ("berth", "berth")])
def test_an_update_with_no_key_takes_its_targets(key, kept):
    plan = planned("update", memory(key="seat"), key=key)
    assert (plan.key, plan.slot) == (kept, memory(key=kept).slot)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"key": "seat"}, ["conflict.slot_taken"]),
        ({"key": "seat", "purposes": ["ads"]}, ["conflict.slot_taken"]),
        ({"key": "seat", "purposes": ["support"]}, []),
        ({"key": "meal"}, []),
    ],
)
def test_a_restore_needs_its_key_free_for_all_its_purposes(other, expected):
    archived = memory(key="seat", status="archived", purposes=["ads", "travel"])
    assert codes(planned("restore", archived, memory("other", **other)).objections) == expected


@pytest.mark.parametrize(
    ("op", "tier", "writer", "stored", "expected"),
    [
        ("update", "stated", "helpdesk", {}, []),
        ("update", "verified", "booking", {}, []),
        ("update", "claim", "booking", {}, ["conflict.lower_tier"]),
        ("delete", "stated", "booking", {"tier": "verified"}, ["conflict.lower_tier"]),
        ("add", "stated", "booking", {"observed_at": NOW}, []),
        ("add", "stated", "booking", {"observed_at": NOW + 1}, ["conflict.older"]),
        ("update", "verified", "booking", {"observed_at": NOW + 1}, ["conflict.older"]),
        ("delete", "stated", "booking", {"observed_at": NOW + 1}, []),
        ("add", "claim", UNSIGNED, {"tier": "claim"}, ["conflict.unsigned"]),
        ("unpin", "verified", "booking", {"pinned": True}, ["gate.pinned_target"]),
        ("delete", "verified", "booking", {"tier": "verified"}, []),
        ("delete", "verified", "helpdesk", {}, []),
        ("delete", "verified", "helpdesk", {"tier": "verified"}, ["gate.verified_target"]),
        ("archive", "verified", "helpdesk", {"tier": "verified"}, ["gate.verified_target"]),
        ("update", "verified", "helpdesk", {"tier": "verified"}, []),
        ("update", "claim", "booking", {"pinned": True}, ["conflict.lower_tier", "gate.pinned_target"]),
    ],
)
def test_some_changes_wait_for_a_person(op, tier, writer, stored, expected):
    stamp = replace(stamp_provenance(facts()).stamp, tier=tier)
    assert codes(change_objections(op, stamp, writer, memory(**stored), "booking")) == expected


@pytest.mark.parametrize(
    ("written", "stored", "state"),
    [
        ({}, {}, None),
        ({}, {"status": "superseded"}, "superseded"),
        ({}, {"expires_at": NOW}, "expired"),
        ({"purposes": ["ads", "travel"]}, {}, "superseded"),
        ({"purposes": ["ads", "travel"], "codes": joined_codes(["provenance.purposes_narrowed"])}, {}, None),
        ({"op": "delete"}, {"status": "deleted"}, None),
        ({"op": "archive"}, {"status": "archived"}, None),
        ({"op": "archive"}, {}, "active again"),
        ({"op": "restore"}, {}, None),
        ({"op": "restore"}, {"status": "archived"}, "archived"),
        ({"op": "pin"}, {"pinned": True}, None),
        ({"op": "pin"}, {}, "unpinned"),
        ({"op": "pin"}, {"status": "deleted"}, "deleted"),
        ({"op": "unpin"}, {}, None),
        ({"op": "unpin"}, {"pinned": True}, "pinned"),
    ],
)
def test_a_copy_is_told_when_its_work_no_longer_stands(written, stored, state):
    assert undone_since(submission(**written), memory(**stored), NOW) == state
