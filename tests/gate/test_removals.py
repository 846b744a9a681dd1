import pytest

from memvet.gate.removals import RolledBack, is_imported, refs_of, rollback_objections, tombstone_objections
from memvet.records import Tombstone
from tests.gate.facts import NOW, candidate, codes, submission

ERASED_AT = NOW - 60
ERASURE = Tombstone("ada", "erased.subject", until=ERASED_AT)
USED_REF = Tombstone("ada's ref", "erased.subject")
REVOCATION = Tombstone("message:1", "revoked.source")


@pytest.mark.parametrize(
    ("tombstones", "received_at", "expected"),
    [
        ([], NOW, []),
        ([REVOCATION], NOW, ["revoked.source"]),
        ([ERASURE], ERASED_AT, ["erased.subject"]),
        ([ERASURE], ERASED_AT + 1, []),
        ([ERASURE, USED_REF], NOW, ["erased.subject"]),
        ([ERASURE, REVOCATION], ERASED_AT, ["erased.subject", "revoked.source"]),
    ],
)
def test_an_erasure_bars_what_came_before_and_a_revocation_everything(tombstones, received_at, expected):
    assert codes(tombstone_objections(candidate(), received_at, tombstones, [USED_REF.id])) == expected


@pytest.mark.parametrize(
    ("fields", "others", "expected"),
    [
        ({"observed_at": ERASED_AT + 1}, [], []),
        ({"observed_at": ERASED_AT}, [], ["erased.subject"]),
        ({}, [], ["erased.subject"]),
        ({"observed_at": NOW, "source": "user"}, [], ["erased.subject"]),
        ({"observed_at": NOW + 300}, [], []),  # Its clock may be a little ahead.
        ({"observed_at": NOW + 301}, [], ["erased.subject"]),
        ({"observed_at": NOW - 2}, [Tombstone("ada again", "erased.subject", NOW - 1)], ["erased.subject"]),
        ({"observed_at": NOW}, [REVOCATION], ["revoked.source"]),
        ({"observed_at": NOW - 2}, [Tombstone("c-1", "erased.memory", NOW - 1)], []),
        ({"observed_at": NOW}, [Tombstone("ada", "erased.blocked")], ["erased.blocked"]),
    ],
)
def test_a_system_may_keep_its_ref_for_a_subject_who_has_returned(fields, others, expected):
    record = candidate(**{"source": "system"} | fields)
    assert codes(tombstone_objections(record, NOW, [ERASURE, USED_REF, *others], [USED_REF.id])) == expected


@pytest.mark.parametrize(
    ("period", "is_barred"),
    [
        (RolledBack(NOW, NOW, "booking", None), True),
        (RolledBack(NOW + 1, NOW + 9, "booking", None), False),
        (RolledBack(NOW - 9, NOW - 1, "booking", None), False),
        (RolledBack(NOW, NOW, None, "message:1"), True),
        (RolledBack(NOW, NOW, "booking", "message:1"), True),
        (RolledBack(NOW, NOW, "booking", "message:2"), False),
        (RolledBack(NOW, NOW, "helpdesk", "message:1"), False),
    ],
)
def test_a_rollback_bars_its_writer_and_source_within_its_period(period, is_barred):
    expected = ["revoked.rolled_back"] if is_barred else []
    assert (
        codes(rollback_objections(submission(), "message:1", [RolledBack(0, 1, "booking", None), period]))
        == expected
    )


@pytest.mark.parametrize(
    ("ref", "imported", "shared"),
    [
        ("message:1", False, []),
        ("note:mcp:export:1f", False, []),
        ("mem0:42", True, []),
        ("mcp:export", True, []),
        ("mcp:export:1f", True, ["mcp:export"]),
        ("mem0:export:1f", True, ["mem0:export"]),
    ],
)
def test_every_version_of_an_imported_file_shares_one_ref(ref, imported, shared):
    assert (is_imported(ref), refs_of(ref)) == (imported, [ref, *shared])
