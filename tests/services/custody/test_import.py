import json
from datetime import timedelta

import pytest

from memvet.errors import InvalidInput, Refused
from memvet.formats.export_lines import checksummed
from memvet.schemas import export
from tests.harness import REVIEWER, SUBJECT, TENANT, codes
from tests.services.custody.story import (
    ERASED,
    INPUT,
    TICKET,
    as_bytes,
    assert_sound,
    exported,
    load,
    remove,
    rows,
    run,
    tell,
    texts,
)
from tests.use_cases import (
    erase_memory,
    erase_subject,
    list_removals,
    promote,
    reject,
    release,
    revoke,
    roll_back,
)

GONE = {"Collects old maps", "Flies from Dakar most months", "Often starts in Senegal"}


@pytest.fixture(params=["same key", "other key"])
def target(request, make_gate, gate):
    """An empty deployment with a journal of its own."""
    return make_gate("target", master_key=gate.settings.key_file if request.param == "same key" else None)


def meaning(lines):
    """The records after the policy, without what depends on the key file."""
    return [
        {name: part for name, part in line.items() if name not in ("marks", "named")} for line in lines[2:-1]
    ]


def test_an_import_restores_everything_and_a_second_changes_nothing(gate, target):
    tell(gate)
    before_removals = gate.now()
    remove(gate)
    lines = exported(gate)
    result = load(target, lines)
    assert result.added | {"policy": 1, "hold": 0, "kept": 0} == lines[-1]["counts"] and not result.removed
    assert meaning(exported(target)) == meaning(lines)
    assert target.memories(everything=True) == gate.memories(everything=True)
    assert target.memories(as_of=before_removals) == gate.memories(as_of=before_removals)
    assert target.queue() == gate.queue() != []
    assert list_removals(target.deployment, TENANT) == list_removals(gate.deployment, TENANT)
    assert_sound(target)
    state = rows(target, "audit", "meta")
    again = load(target, lines)
    assert not again.added and not again.updated and rows(target, "audit", "meta") == state
    assert target.recalled(limit=20) == gate.recalled(limit=20) != set()


def test_under_the_same_key_every_pseudonym_and_link_is_the_same(gate, make_gate, postgres):
    tell(gate)
    remove(gate)
    lines = exported(gate)
    target = make_gate("target", master_key=gate.settings.key_file, ledger=postgres.new_database())
    assert load(target, lines).bars_lost == 0
    assert exported(target)[2:-1] == lines[2:-1]
    for table in ("tombstones", "lineage", "influence", "grants"):
        assert rows(target)[table] == rows(gate)[table] != []
    assert_sound(target)


def test_imported_records_work_like_any_others(gate, target):
    story = tell(gate)
    revoke(gate.deployment, TENANT, "source", TICKET, REVIEWER)
    load(target, exported(gate))
    ours = INPUT[:-1]
    assert [one.decision_id for one in target.admit_all(ours)] == [
        one.decision_id for one in gate.admit_all(ours)
    ]
    assert codes(target.admit("Says more", "document", TICKET)) == ["revoked.source"]
    assert target.admit("Prefers the front row", key="seat").supersedes == [story.window]
    assert target.admit("LIKES spicy food").repeat
    (held,) = (item for item in target.queue() if item.kind == "held")
    assert release(target.deployment, TENANT, held.item_id, REVIEWER).outcome == "admitted"
    revoked = revoke(target.deployment, TENANT, "source", "crm:1", REVIEWER)
    assert {memory.memory_id for memory in revoked.memories} == {story.lyon, story.child}
    assert [action.name for action in revoked.actions] == ["book"]
    erasure = erase_subject(target.deployment, TENANT, ERASED, REVIEWER)
    assert (erasure.memory_ids, erasure.receipts, erasure.key_destroyed) == ([story.maps], 1, True)
    assert_sound(target)


def test_an_older_export_brings_nothing_back_into_its_own_ledger(any_gate):
    story = tell(any_gate)
    lines = exported(any_gate)
    remove(any_gate)
    erase_memory(any_gate.deployment, TENANT, story.lyon, REVIEWER)
    # On PostgreSQL a sweep moves the living keys between these tables, to purge a destroyed one.
    changing = ("audit", "meta", "wrapped_keys_0", "wrapped_keys_1", "destroyed_keys")
    state = rows(any_gate, *changing)
    assert not load(any_gate, lines).added
    assert rows(any_gate, *changing) == state


def test_the_journal_alone_keeps_an_older_export_from_bringing_anything_back(gate, make_gate):
    story = tell(gate)
    since = gate.now()
    gate.remember("Prefers the last row", key="seat", ref="bad:1")
    lines = exported(gate)
    remove(gate)
    roll_back(gate.deployment, TENANT, REVIEWER, since=since, source="bad:1")
    erase_memory(gate.deployment, TENANT, story.lyon, REVIEWER)
    target = make_gate("target", master_key=gate.settings.key_file, journal=gate.settings.journal_file)
    assert load(target, lines).removed == 6
    assert texts(target) == texts(gate) and texts(target).isdisjoint(GONE)
    assert target.memories() == gate.memories()
    assert set(rows(gate)["tombstones"]) <= set(rows(target)["tombstones"])
    for table in ("influence", "grants"):
        assert rows(target)[table] == rows(gate)[table]
    assert [line for line in exported(target) if line["type"] == "receipt"] == [
        line for line in exported(gate) if line["type"] == "receipt"
    ]
    with target.deployment.read() as tx:
        assert not tx.vault.has_key(tx.pseudonyms.subject(TENANT, ERASED))
    assert_sound(target)


def test_the_removals_of_the_importing_deployment_hold_too(gate, target):
    tell(gate)
    target.remember("Reads on trains", subject_id="user-5", purposes=["ads"])
    target.recall(subject_id=ERASED)
    remove(target)
    revoke(
        target.deployment, TENANT, "purpose", "ads", REVIEWER
    )  # A second withdrawal takes no other purpose.
    later = gate.remember("Has taken up rowing", subject_id=ERASED)
    assert load(target, exported(gate)).removed == 3
    assert texts(target).isdisjoint(GONE)
    assert [memory.memory_id for memory in target.memories(subject_id=ERASED)] == [later]
    assert [memory.purposes for memory in target.memories(subject_id="user-5")] == [["travel"]]


def test_a_later_export_brings_its_changes_and_its_removals(gate, target):
    story = tell(gate)
    first = exported(gate)
    load(target, first)
    gate.remember("Prefers the front row", key="seat")
    (held,) = (item for item in gate.queue() if item.kind == "held")
    release(gate.deployment, TENANT, held.item_id, REVIEWER)
    remove(gate)
    promote(gate.deployment, TENANT, story.cello, REVIEWER)  # Which a removal has changed too.
    assert load(target, exported(gate)).removed == 3
    load(target, first)
    assert target.memories(everything=True) == gate.memories(everything=True)
    assert target.queue() == gate.queue()
    assert codes(target.admit_all([INPUT[10]])[0]) == ["erased.subject"]
    assert sum("state" not in entry for entry in target.deployment.journal.read()[0]) == 3
    assert_sound(target)


def test_what_was_derived_or_released_there_from_what_was_removed_here_goes_too(gate, target):
    story = tell(gate)
    load(target, exported(gate))
    erase_memory(target.deployment, TENANT, story.lyon, REVIEWER)
    revoke(target.deployment, TENANT, "source", "m:7", REVIEWER)
    gate.remember("Lives near the Rhone", "inference", derived_from=[story.lyon])
    (held,) = (item for item in gate.queue() if item.kind == "held")
    release(gate.deployment, TENANT, held.item_id, REVIEWER)
    before = texts(target)
    assert load(target, exported(gate)).removed == 2
    assert texts(target) == before


def test_an_import_overrules_no_reviewer_and_takes_no_key_from_a_memory_that_is_here(gate, target):
    tell(gate)
    load(target, exported(gate))
    (held,) = (item for item in gate.queue() if item.kind == "held")
    reject(target.deployment, TENANT, held.item_id, REVIEWER)
    release(gate.deployment, TENANT, held.item_id, REVIEWER)
    gate.remember("Eats no meat", key="meal")
    target.remember("Eats only fish", key="meal")
    load(target, exported(gate))
    recalled = target.recalled(limit=20)
    assert "Eats only fish" in recalled and recalled.isdisjoint({"Eats no meat", "I have diabetes"})
    assert_sound(target)


def test_an_import_lengthens_no_life(gate, target):
    story = tell(gate)
    lines = exported(gate)
    target.advance(days=121)
    load(target, lines)
    memories = {memory.memory_id: memory for memory in target.memories(everything=True)}
    assert memories[story.window].expires_at == memories[story.window].created_at + timedelta(days=180)
    assert (memories[story.ticket].status, memories[story.ticket].text) == ("expired", None)
    assert "Prefers aisle seats" not in texts(target)
    assert "held" not in {item.kind for item in target.queue()}


def test_a_subjects_export_and_then_the_tenants_add_up(gate, target):
    tell(gate)
    gate.remember("Flies from Accra", "document", TICKET, subject_id="user-5")
    remove(gate)
    load(target, exported(gate, SUBJECT))
    assert target.memories() == gate.memories(subject_id=SUBJECT)
    load(target, exported(gate))
    assert target.memories(everything=True) == gate.memories(everything=True)
    portable = 0 if target.deployment.keyring.identity == gate.deployment.keyring.identity else 2
    assert len(rows(target)["tombstones"]) == len(rows(gate)["tombstones"]) + portable


def test_another_key_file_recognises_what_was_revoked_and_erased(gate, make_gate):
    tell(gate)
    remove(gate)
    target = make_gate("target")
    assert load(target, exported(gate)).bars_lost == 0
    assert codes(target.admit("Likes jazz", subject_id="user-5", purposes=["ads"])) == ["revoked.purpose"]
    assert target.admit_all([INPUT[10]])[0].outcome == "rejected"


def test_a_candidate_that_was_decided_here_too_refuses_the_import(gate, make_gate):
    tell(gate)
    remove(gate)
    target = make_gate("target")
    target.admit_all([INPUT[2]])
    state = rows(target)
    with pytest.raises(Refused, match="its own decision"):
        load(target, exported(gate))
    assert rows(target) == state and target.deployment.journal.read()[0] == []


def resealed(lines):
    """Edited, and given a checksum that fits."""
    header, *records = lines[:-1]
    models = {model.model_fields["type"].default: model for model in export.RecordLine.__args__}
    return list(checksummed(export.HeaderLine(**header), [models[one["type"]](**one) for one in records]))


def test_a_damaged_file_is_refused_and_changes_nothing(gate, make_gate):
    tell(gate)
    remove(gate)
    lines = exported(gate)
    data, target = as_bytes(lines), make_gate("target")
    state = rows(target)
    damaged = [
        (b"", "not a memvet export"),
        (as_bytes(INPUT), "not a memvet export"),
        (data[: len(data) // 2], "cut off"),
        (as_bytes(lines[:-1]), "no end line"),
        (data.replace(b"window", b"middle"), "checksum"),
        (data.replace(b'"tenant_id": "northstar"', b'"tenant_id": "other"', 1), "checksum"),
        (as_bytes(lines[:2] + lines[3:]), "checksum"),
        (data + data, "follows its end"),
        (data.replace(b'"format": 2', b'"format": 3'), "Upgrade"),
        (data.replace(b'"tier": "stated"', b'"tier": "royal"'), "tier"),
        (as_bytes([lines[0], lines[-2], *lines[1:]]), "out of order"),
        (as_bytes(lines[:1]) + b"[" * 100_000 + b"\n", "line 2"),
        (as_bytes(resealed(lines[:3] + lines[2:])), "twice"),
        (as_bytes(resealed([line for line in lines if line["type"] != "decision"])), "lacks the decision"),
        (as_bytes(resealed([lines[0], lines[1] | {"document": {"typo": 1}}, *lines[2:]])), "policy"),
    ]
    for given, cause in damaged:
        with pytest.raises(InvalidInput, match=cause) as error:
            load(target, given)
        assert "seats" not in str(error.value)
    assert load(target, lines, dry_run=True).added["memory"] == 12
    assert rows(target) == state and target.deployment.journal.read()[0] == []
    with pytest.raises(Refused, match="another tenant"):
        load(gate, resealed([lines[0] | {"tenant_id": "southwind"}, *lines[1:]]))


@pytest.mark.usefixtures("real_model")
def test_the_command_reads_standard_input_and_fills_the_index(gate, make_gate, tmp_path):
    gate.remember()
    result = run("import", "-", "--data", tmp_path / "target", "--json", input=as_bytes(exported(gate)))
    assert json.loads(result.stdout)["added"] == {"memory": 1, "decision": 1}
    assert set(make_gate("target").deployment.index_handle.index().ids()) == gate.indexed()


def test_a_mark_with_no_review_item_arrives_on_both_sides(gate, target):
    old, new = gate.remember("Is a nurse"), gate.remember("Is a teacher")
    load(target, exported(gate))
    assert {memory.memory_id: memory.conflicts_with for memory in target.memories()} == {
        old: [new],
        new: [old],
    }
    assert target.queue() == []
