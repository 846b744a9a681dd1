"""A removal reaches every copy and spelling, and a mistaken one does not read as success."""

import io
import json
import unicodedata

import pytest

from memvet.errors import InvalidInput, NotFound
from memvet.schemas.listing import Selection
from memvet.schemas.review import Signoff
from memvet.services.admission.rescan import rescan
from memvet.services.custody.importing.run import import_export
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes
from tests.use_cases import (
    confirm,
    delete,
    erase_memory,
    erase_subject,
    export_lines,
    list_entries,
    list_rejections,
    list_removals,
    release,
    revoke,
    roll_back,
)

COMPOSED, APART = (unicodedata.normalize(form, "José") for form in ("NFC", "NFD"))


def excerpts(gate):
    return [
        case.text for case in list_rejections(gate.deployment, Selection(tenant_id=TENANT)).items if case.text
    ]


def exported(gate):
    lines = export_lines(gate.deployment, TENANT, actor="dpo")
    return io.BytesIO("".join(json.dumps(line) + "\n" for line in lines).encode())


def test_erasing_a_memory_takes_its_words_under_other_limits_too(any_gate):
    memory_id = any_gate.remember("Collects old maps")
    any_gate.remember("Collects old maps.", purposes=["travel", "support"])
    any_gate.remember("collects old maps", scope="run", run_id="r-1", key="hobby")
    any_gate.admit("Collects old maps", kind="procedural")
    any_gate.admit("Collects old maps", expires_at="2020-01-01T00:00:00Z")
    kept = any_gate.remember("Collects old maps", subject_id="user-5")
    assert erase_memory(any_gate.deployment, TENANT, memory_id, REVIEWER).memory_count == 3
    assert [memory.memory_id for memory in any_gate.memories()] == [kept]
    assert any_gate.queue() == excerpts(any_gate) == []


def test_erasing_a_bare_value_leaves_it_under_other_keys(gate):
    first, second = (gate.remember(None, "system", key=key, value=True) for key in ("may_email", "may_call"))
    erase_memory(gate.deployment, TENANT, first, REVIEWER)
    assert [memory.memory_id for memory in gate.memories()] == [second]


def test_erasing_a_memory_takes_the_copies_of_what_it_replaced(gate):
    gate.remember("Lives at Elm Road", key="home")
    gate.remember("Lives at Elm Road", purposes=["support"])
    erase_memory(gate.deployment, TENANT, gate.remember("Lives at Oak Lane", key="home"), REVIEWER)
    assert gate.memories() == []


def test_two_settings_under_one_caption_are_two_facts(gate):
    first, second = (
        gate.remember("Account setting", "system", key=key, value=value)
        for key, value in (("newsletter", True), ("may_call", False))
    )
    erase_memory(gate.deployment, TENANT, first, REVIEWER)
    assert [memory.memory_id for memory in gate.memories()] == [second]


def test_erasing_a_long_memory_takes_the_excerpt_that_begins_it(gate):
    text = "Is planning a move to Graz next spring. " + "Has looked at several flats near the river. " * 12
    memory_id = gate.remember(text)
    gate.admit(text, expires_at="2020-01-01T00:00:00Z")
    assert len(excerpts(gate)) == 1
    erase_memory(gate.deployment, TENANT, memory_id, REVIEWER)
    assert excerpts(gate) == []


def test_a_subjects_deletion_takes_their_own_held_confirmation(gate):
    memory_id = release(
        gate.deployment, TENANT, gate.admit("I have diabetes").decision_id, REVIEWER
    ).memory_id
    assert confirm(gate.deployment, TENANT, SUBJECT, memory_id).outcome == "quarantined"
    delete(gate.deployment, TENANT, SUBJECT, memory_id)
    assert gate.queue() == []


def test_an_erased_customer_can_return_by_their_system_record(make_gate):
    gate = make_gate()

    def record(**fields):
        return gate.admit(None, "system", "crm:7", key="status", value="gold", **fields)

    before = gate.now().isoformat()
    record(observed_at=before)
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    for stale in ({"observed_at": before}, {"run_id": "tonight"}, {"observed_at": "2099-01-01T00:00:00Z"}):
        refusal = record(**stale)
        assert codes(refusal) == ["erased.subject"] and "observed_at" in refusal.reasons[0].message
    assert record(observed_at=gate.now().isoformat()).outcome == "admitted"
    elsewhere = make_gate("elsewhere", master_key=gate.settings.key_file)
    import_export(elsewhere.deployment, exported(gate), "export", actor="dpo")
    assert [memory.value for memory in elsewhere.memories()] == ["gold"]


def test_a_grown_import_file_does_not_bring_an_erased_subject_back(gate):
    gate.remember("Collects old maps", "document", "mcp:export:1a2b")
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert codes(gate.admit("Collects old maps", "document", "mcp:export:3c4d")) == ["erased.subject"]


def test_a_removal_needs_no_detectors(make_gate, tmp_path):
    make_gate().remember(ref="m:1")
    broken = make_gate(policy={"detection": {"weights": str(tmp_path / "gone.npz")}})
    with pytest.raises(InvalidInput):
        broken.admit()
    signoff = Signoff(actor="dpo", reason="Asked from ada@example.org, card 4111 1111 1111 1111")
    assert revoke(broken.deployment, TENANT, "source", "m:1", signoff).memory_count == 1
    assert erase_subject(broken.deployment, TENANT, SUBJECT, signoff).key_destroyed
    reasons = str([entry.reason for entry in list_entries(broken.deployment, TENANT).items])
    assert "Asked from" in reasons and "ada@" not in reasons and "4111" not in reasons


def test_an_actor_is_screened_and_still_says_who_acted(gate):
    gate.remember()
    erase_subject(
        gate.deployment, TENANT, SUBJECT, Signoff(actor="dpo@example.org 4111111111111111", reason="Asked")
    )
    actors = {entry.actor for entry in list_entries(gate.deployment, TENANT, event="erasure").items}
    assert actors == {list_removals(gate.deployment, TENANT)[0].actor}
    assert actors.pop().startswith("dpo@example.org [") and gate.files_holding("4111111111111111") == []


@pytest.mark.parametrize(("written", "typed"), [(COMPOSED, APART), (APART, COMPOSED)])
def test_a_name_is_one_person_however_its_accent_is_typed(any_gate, written, typed):
    any_gate.remember(subject_id=written, ref=f"mail:{written}")
    assert any_gate.recalled(subject_id=typed) == {"Prefers aisle seats"}
    assert (
        revoke(any_gate.deployment, TENANT, "source", f"mail:{typed}", REVIEWER, dry_run=True).memory_count
        == 1
    )
    assert erase_subject(any_gate.deployment, TENANT, typed, REVIEWER, block=True).memory_count == 1
    assert codes(any_gate.admit(subject_id=written)) == ["erased.blocked"]


def test_both_spellings_that_an_earlier_release_kept_apart_are_erased(gate, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("memvet.ledger.pseudonyms.spellings", lambda name: [name])
        gate.admit_all([candidate(subject_id=COMPOSED), candidate(subject_id=APART)])
    assert erase_subject(gate.deployment, TENANT, COMPOSED, REVIEWER).memory_count == 2
    assert gate.memories() == []


def test_a_removal_of_what_is_not_on_record_fails(gate):
    since = gate.now()
    gate.remember(ref="m:1")
    mistakes = [
        lambda: erase_subject(gate.deployment, TENANT, "user-44", REVIEWER),
        lambda: erase_subject(gate.deployment, "nortstar", SUBJECT, REVIEWER, block=True),
        lambda: roll_back(gate.deployment, "nortstar", REVIEWER, since=since, source="m:1"),
        lambda: roll_back(gate.deployment, TENANT, REVIEWER, since=since, writer="operater"),
        lambda: revoke(gate.deployment, "nortstar", "source", "m:1", REVIEWER),
        lambda: revoke(gate.deployment, TENANT, "purpose", "travel", REVIEWER, subject_id="user-45"),
        lambda: list(rescan(gate.deployment, "nortstar", REVIEWER)),
    ]
    for mistake in mistakes * 2:
        with pytest.raises(NotFound, match="no records"):
            mistake()
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).complete
