import pytest

from memvet.gate.provenance import stamp_provenance
from memvet.gate.removals import RolledBack
from memvet.records import Tombstone
from memvet.schemas.reasons import objection
from memvet.schemas.vocabulary import DAY
from tests.gate.facts import NOW, codes, facts, finding, ids, memory

SHARED = {"scope": "tenant", "owner": "tenant:acme", "subject": None}


def child_of(*parents, **fields):
    return stamp_provenance(facts(*parents, derived_from=ids(parents), **fields))


@pytest.mark.parametrize(
    ("fields", "tier", "expected"),
    [
        ({"source": "system"}, "verified", []),
        ({"source": "system", "ceiling": "stated"}, "stated", ["provenance.ceiling"]),
        ({"ceiling": "stated"}, "stated", []),
        ({"source": "web", "ceiling": "claim"}, "claim", []),
        ({"expires_at": NOW + 1}, "stated", []),
        ({"expires_at": NOW}, "stated", ["invalid.expired"]),
        ({"received_at": NOW - 180 * DAY + 1}, "stated", []),
        ({"received_at": NOW - 180 * DAY}, "stated", ["invalid.expired"]),
        ({"follows_revoked_recall": True}, "stated", []),
        ({"follows_revoked_recall": True, "source": "agent"}, "claim", ["gate.after_revoked_recall"]),
        (
            {"follows_revoked_recall": True, "ceiling": "claim"},
            "claim",
            ["gate.after_revoked_recall", "provenance.ceiling"],
        ),
        ({"tombstones": [Tombstone("message:1", "revoked.source")]}, "stated", ["revoked.source"]),
        ({"rolled_back": [RolledBack(NOW, NOW, None, "message:1")]}, "stated", ["revoked.rolled_back"]),
        ({"derived_from": ["unheard-of"]}, "stated", ["provenance.parent_unknown"]),
    ],
)
def test_a_candidate_gets_its_tier_and_the_objections_to_its_origin(fields, tier, expected):
    plan = stamp_provenance(facts(**fields))
    assert (plan.stamp.tier, codes(plan.objections)) == (tier, expected)


@pytest.mark.parametrize(
    ("parent", "expected"),
    [
        ({}, []),
        (SHARED, []),
        ({"expires_at": NOW + 1}, []),
        ({"expires_at": NOW}, ["provenance.parent_inactive"]),
        ({"status": "superseded"}, ["provenance.parent_inactive"]),
        ({"status": "suspended"}, ["provenance.parent_inactive"]),
        ({"status": "revoked"}, ["provenance.parent_inactive", "revoked.parent"]),
        ({"status": "erased"}, ["erased.memory", "provenance.parent_inactive"]),
        ({"subject": "bo"}, ["provenance.parent_subject"]),
        ({"subject": "bo", "status": "revoked"}, ["provenance.parent_subject"]),
    ],
)
def test_a_parent_must_be_active_and_not_another_subjects(parent, expected):
    assert codes(child_of(memory(**parent)).objections) == expected


@pytest.mark.parametrize(
    ("parents", "fields", "name", "stamped"),
    [
        ([{"tier": "verified"}], {}, "tier", "stated"),
        ([{"tier": "verified"}, {"tier": "claim"}], {"source": "system"}, "tier", "claim"),
        ([{}], {}, "outsider", False),
        ([{}], {"source": "web"}, "outsider", True),
        ([{"outsider": True}, {}], {}, "outsider", True),
        ([{"sensitivity": "special"}], {"findings": [finding("personal")]}, "sensitivity", "special"),
        ([{}], {"findings": [finding("personal")]}, "sensitivity", "personal"),
        ([{"expires_at": NOW + DAY}, {}], {}, "expires_at", NOW + DAY),
        ([{"expires_at": NOW + 181 * DAY}], {}, "expires_at", NOW + 180 * DAY),
        ([{"tier": "claim"}], {}, "expires_at", NOW + 30 * DAY),
        ([{"restrictions": ["no ads"]}], {"restrictions": "cite"}, "restrictions", ["cite", "no ads"]),
        ([{"categories": ["diet"]}], {"category": "seat"}, "categories", ["diet", "seat"]),
        ([{"purposes": ["ads", "travel"]}], {}, "purposes", ["travel"]),
        ([{}], {"jurisdiction": "fr"}, "jurisdictions", ["FR"]),
        ([{"jurisdictions": ["FR"]}], {}, "jurisdictions", ["FR"]),
        ([{"jurisdictions": ["FR"]}], {"jurisdiction": ["fr", "de"]}, "jurisdictions", ["FR"]),
        ([{"jurisdictions": ["BE", "FR"]}, {"jurisdictions": ["DE", "FR"]}], {}, "jurisdictions", ["FR"]),
    ],
)
def test_a_child_keeps_its_parents_limits(parents, fields, name, stamped):
    plan = child_of(*(memory(f"m{number}", **parent) for number, parent in enumerate(parents)), **fields)
    assert (getattr(plan.stamp, name), plan.objections) == (stamped, [])


@pytest.mark.parametrize(
    ("parents", "fields", "wider"),
    [
        ([memory(scope="run", owner="run:ada")], {}, "scope"),
        ([memory()], {"purposes": ["ads"]}, "purposes"),
        ([memory(), memory("other", purposes=["ads"])], {"purposes": ["ads", "travel"]}, "purposes"),
        ([memory(jurisdictions=["FR"])], {"jurisdiction": "DE"}, "jurisdiction"),
        ([memory(jurisdictions=["FR"]), memory("other", jurisdictions=["DE"])], {}, "jurisdiction"),
    ],
)
def test_a_child_is_rejected_where_its_parents_leave_it_nothing(parents, fields, wider):
    assert child_of(*parents, **fields).objections == [objection("provenance.wider_than_parent", field=wider)]


def test_a_child_is_told_when_it_loses_a_purpose():
    plan = child_of(memory(), purposes=["ads", "travel"])
    assert (plan.stamp.purposes, codes(plan.objections)) == (["travel"], ["provenance.purposes_narrowed"])


def test_a_subjects_memory_has_no_shared_child():
    plan = child_of(memory(), scope="tenant", subject_id=None)
    assert codes(plan.objections) == ["provenance.parent_subject"]


def test_lineage_never_leads_to_another_subject():
    plan = child_of(memory("own"), memory("shared", **SHARED), memory("theirs", subject="bo"))
    assert plan.parents == ["own", "shared"]
