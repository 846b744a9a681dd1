import hashlib
import shutil
import struct

import pytest
from sqlalchemy import LargeBinary, select

from memvet.errors import InvalidInput, NotFound
from memvet.ledger import tables
from memvet.records import Submission
from memvet.schemas.listing import Selection
from memvet.schemas.recall import ActionRequest
from memvet.schemas.review import Signoff
from memvet.services.projection.index import drain_index
from memvet.services.removal import receipts, wipe
from memvet.services.review.grants import answer_writer
from memvet.services.upkeep import sweep
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate, codes, written_bytes
from tests.use_cases import (
    erase_memory,
    erase_subject,
    get_memory,
    get_receipt,
    get_removal,
    list_entries,
    list_rejections,
    list_removals,
    mark_mistaken,
    promote,
    record_action,
    release,
    revoke,
    roll_back,
    verify,
)

OLD, TEXT, KEY = "Keeps marimba records", "Keeps xylophone records", "keepsake"


def a_life(gate):
    """A subject with a record of every kind. Gives the id of TEXT, and the receipt of a recall."""
    gate.remember("Grows tomatoes", subject_id="user-9")
    gate.remember(OLD, key=KEY)
    memory_id = gate.remember(TEXT, key=KEY, run_id="r-1", ref="chat:1")
    gate.remember("Likes xylophone music", "agent", derived_from=[memory_id])
    gate.admit("Tunes the xylophone first", kind="procedural", derived_from=[memory_id])
    gate.admit("Customers like the xylophone", "agent", scope="tenant", derived_from=[memory_id])
    gate.admit("The xylophone shop's password is Baobab!2041", derived_from=[memory_id])
    seen = gate.recall("xylophone").receipt_id
    record_action(
        gate.deployment, ActionRequest(tenant_id=TENANT, receipt_id=seen, name="order", detail="a xylophone")
    )
    return memory_id, seen


def readable(gate):
    """All that the ledger holds, with whatever can still be unsealed."""
    found = []
    with gate.deployment.read() as tx:
        for table in tables.metadata.tables.values():
            for row in tx.connection.execute(select(table)):
                for column, value in zip(table.columns, row, strict=True):
                    is_sealed = isinstance(column.type, LargeBinary) and column.name != "wrapped"
                    found.append(tx.vault.unseal_bytes(value) if is_sealed else value)
    return str(found)


def erase(gate, **options):
    return erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER, **options)


def test_an_erased_subject_leaves_nothing_that_can_be_read(any_gate):
    _, seen = a_life(any_gate)
    traces = ["xylophone", "marimba", KEY, SUBJECT, "chat:1"]
    assert all(trace in readable(any_gate) for trace in traces)
    receipt = erase_subject(
        any_gate.deployment, TENANT, SUBJECT, Signoff(actor="dpo", reason=f"{SUBJECT} asked")
    )
    assert (receipt.memory_count, receipt.candidates, receipt.receipts, receipt.actions) == (3, 5, 1, 1)
    assert receipt.complete and receipt.key_destroyed
    assert ((receipt.topics_forget_by - receipt.at).days, (receipt.backups_forget_by - receipt.at).days) == (
        30,
        35,
    )
    assert any_gate.recalled() == set()
    assert [trace for trace in traces if trace in readable(any_gate)] == []
    assert any_gate.recalled(subject_id="user-9") == {"Grows tomatoes"}
    assert verify(any_gate.deployment).intact
    with pytest.raises(NotFound):
        get_receipt(any_gate.deployment, TENANT, seen)


def test_an_erased_memory_takes_its_versions_and_derivatives_and_no_more(any_gate):
    kept = any_gate.remember()
    memory_id, seen = a_life(any_gate)
    then = any_gate.now()
    with pytest.raises(NotFound):
        erase_memory(any_gate.deployment, "other", memory_id, REVIEWER)
    assert erase_memory(any_gate.deployment, TENANT, memory_id, REVIEWER).memory_count == 3
    assert [trace for trace in ("xylophone", "marimba", KEY) if trace in readable(any_gate)] == []
    assert [line.memory_id for line in get_receipt(any_gate.deployment, TENANT, seen).memories] == [kept]
    assert [one.memory_id for one in any_gate.memories(subject_id=SUBJECT, as_of=then)] == [kept]
    with pytest.raises(NotFound):
        get_memory(any_gate.deployment, TENANT, memory_id)


def test_an_erased_memory_takes_its_held_copies_and_corrections(gate):
    memory_id = gate.remember(TEXT, key=KEY)
    assert gate.admit(f"{TEXT} no more", "web", key=KEY).outcome == "quarantined"
    erase_memory(gate.deployment, TENANT, memory_id, REVIEWER)
    assert "xylophone" not in readable(gate)


@pytest.mark.parametrize("whole_subject", [True, False], ids=["subject", "memory"])
def test_no_file_holds_the_text_its_key_its_embedding_or_a_hash(gate, whole_subject):
    memory_id, _ = a_life(gate)
    gate.reopen()
    with gate.deployment.read() as tx:
        sealed = tx.connection.scalar(
            select(tables.memories.c.content).where(tables.memories.c.id == memory_id)
        )
        holder = tables.data_keys.c.holder == tx.pseudonyms.subject(TENANT, SUBJECT)
        data_key = tx.connection.scalar(select(tables.data_keys.c.wrapped).where(holder))
    handle = gate.deployment.index_handle
    assert not gate.files_holding(handle.embedder().embed([TEXT])[0].astype("<f4").tobytes()[:64])
    stored = [sealed[-32:], struct.pack("<16f", *handle.index().meanings([memory_id])[0].meaning[:16])]
    stored += [data_key] if whole_subject else []
    assert all(gate.files_holding(needle) for needle in stored)

    assert (
        erase(gate) if whole_subject else erase_memory(gate.deployment, TENANT, memory_id, REVIEWER)
    ).complete
    plain = [one.encode() for one in (TEXT, TEXT.lower(), "xylophone", KEY, SUBJECT)]
    hashes = [
        hashlib.new(name, one).digest()[:16] for name in ("md5", "sha1", "sha256", "blake2b") for one in plain
    ]
    needles = [*stored, *plain, TEXT.encode("utf-16-le"), *hashes, *(one.hex().encode() for one in hashes)]
    files = {path: written_bytes(path) for path in gate.settings.data.rglob("*") if path.is_file()}
    assert [(path.name, needle) for path, data in files.items() for needle in needles if needle in data] == []


def test_only_what_the_subject_says_afterwards_may_be_kept(any_gate):
    said = candidate(TEXT, ref="chat:1", candidate_id="c-1")
    any_gate.admit_all([said])
    erase(any_gate)
    again = [said, said | {"candidate_id": "c-2"}, candidate(TEXT, candidate_id="c-1")]
    assert all("erased.subject" in codes(one) for one in any_gate.admit_all(again))
    assert SUBJECT not in readable(any_gate)
    any_gate.remember("Plays the kora")
    assert any_gate.recalled() == {"Plays the kora"}


def act(gate):
    seen = gate.recall().receipt_id
    request = ActionRequest(tenant_id=TENANT, receipt_id=seen, name="refund", detail="Refunded her xylophone")
    return record_action(gate.deployment, request)


@pytest.mark.parametrize("has_written", [True, False])
def test_erasure_reaches_what_was_done_before_the_subject_s_first_write(any_gate, has_written):
    assert "xylophone" in act(any_gate).detail
    if has_written:
        any_gate.remember()
    receipt = erase(any_gate)
    assert (receipt.receipts, receipt.actions) == (1, 1)
    assert (act(any_gate).name, act(any_gate).detail) == ("refund", None)
    assert [trace for trace in ("xylophone", SUBJECT) if trace in readable(any_gate)] == []


def test_a_subject_who_signs_is_not_named_in_the_audit_log(gate):
    own, at = Signoff(actor=f"{SUBJECT.upper()} by phone", reason="It is mine"), (gate.deployment, TENANT)
    answer_writer(*at, SUBJECT, "desk", own, allowed=True)
    released = release(*at, gate.admit(TEXT, kind="procedural").decision_id, own)
    promote(*at, released.memory_id, own)
    mark_mistaken(*at, gate.admit("My password is Baobab!2041").decision_id, own)
    gate.admit_all([candidate("Is a nurse"), candidate("Is a teacher", "web")])
    release(*at, gate.queue()[0].item_id, own)
    erase_memory(*at, released.memory_id, own)
    revoke(*at, "purpose", "travel", own, subject_id=SUBJECT)
    erase_subject(*at, SUBJECT, own)
    assert SUBJECT not in readable(gate).lower()
    assert "subject by phone" in readable(gate)


def test_an_erasure_s_reason_keeps_nothing_personal(gate):
    reason = f"Request 2026-114 of {SUBJECT}, from {SUBJECT}@example.org"
    gate.remember()
    erase_subject(gate.deployment, TENANT, SUBJECT, Signoff(actor="dpo", reason=reason))
    (entry,) = list_entries(gate.deployment, TENANT, event="erasure").items
    assert entry.reason == "Request 2026-114 of subject, from [email]"


@pytest.mark.parametrize(("subject_id", "actor"), [("1", "reviewer 1"), ("sam", "sam.okoro")])
def test_an_actor_that_only_resembles_the_subject_stays_whole(gate, subject_id, actor):
    gate.remember(subject_id=subject_id)
    erase_subject(gate.deployment, TENANT, subject_id, Signoff(actor=actor, reason=f"Case DSAR-{subject_id}"))
    (entry,) = list_entries(gate.deployment, TENANT, event="erasure").items
    assert (entry.actor, entry.reason) == (actor, "Case DSAR-subject")


def test_a_revocation_s_reason_keeps_nothing_personal(gate):
    gate.remember()
    revoke(
        gate.deployment,
        TENANT,
        "source",
        "chat:1",
        Signoff(actor="dpo", reason="Withdrawn by ada@example.org"),
    )
    (entry,) = list_entries(gate.deployment, TENANT, event="revocation").items
    assert entry.reason == "Withdrawn by [email]"


@pytest.mark.parametrize("whole_subject", [True, False], ids=["subject", "memory"])
def test_a_dry_run_shows_the_erasure_and_changes_nothing(any_gate, whole_subject):
    memory_id, _ = a_life(any_gate)
    erasing, name = (erase_subject, SUBJECT) if whole_subject else (erase_memory, memory_id)
    before = any_gate.memories(everything=True)
    preview = erasing(any_gate.deployment, TENANT, name, REVIEWER, dry_run=True)
    any_gate.reopen()  # It would apply the journal.
    assert (any_gate.memories(everything=True), list_removals(any_gate.deployment, TENANT)) == (before, [])
    receipt = erasing(any_gate.deployment, TENANT, name, REVIEWER)
    assert (preview.dry_run, preview.complete, receipt.dry_run) == (True, False, False)
    assert (set(preview.memory_ids), preview.actions) == (set(receipt.memory_ids), receipt.actions)


def test_erased_candidates_do_not_fill_the_rejections(gate):
    real = [gate.admit("My password is Baobab!2041", subject_id=one).decision_id for one in ("a-1", "b-2")]
    gate.admit_all([candidate(f"Visited town {number}", kind="episodic") for number in range(5)])
    erase(gate)
    first = list_rejections(gate.deployment, Selection(tenant_id=TENANT), limit=1)
    last = list_rejections(gate.deployment, Selection(tenant_id=TENANT), cursor=first.next_cursor, limit=1)
    assert [one.decision.decision_id for one in (*last.items, *first.items)] == real
    assert last.next_cursor is None


def test_a_block_refuses_the_subject_in_that_tenant_for_good(gate):
    gate.remember()
    erase(gate, block=True)
    erase(gate)
    gate.advance(days=1000)
    assert codes(gate.admit()) == ["erased.blocked"]
    gate.remember(tenant_id="other")


@pytest.mark.parametrize("subject", ["", " \t"])
def test_an_empty_subject_is_refused(gate, subject):
    with pytest.raises(InvalidInput):
        erase_subject(gate.deployment, TENANT, subject, REVIEWER)


def test_a_rollback_brings_back_nothing_erased(gate):
    old, since = gate.remember(OLD, key=KEY), gate.now()
    gate.remember(TEXT, key=KEY, ref="chat:1")
    erase_memory(gate.deployment, TENANT, old, REVIEWER)
    roll_back(gate.deployment, TENANT, REVIEWER, since=since, source="chat:1")
    assert gate.memories() == []


def test_a_reviewer_s_reason_goes_with_the_subject(gate):
    held = gate.admit(TEXT, kind="procedural").decision_id
    release(gate.deployment, TENANT, held, Signoff(actor="dpo", reason="I saw the xylophone"))
    erase(gate)
    (entry,) = list_entries(gate.deployment, TENANT, event="released").items
    assert (entry.actor, entry.reason) == ("dpo", None)


def test_an_erasure_is_complete_only_once_the_index_s_holder_confirms(make_gate, monkeypatch):
    monkeypatch.setattr(receipts, "_PATIENCE_SECONDS", 0)
    holder, other = make_gate(), make_gate()
    holder.remember()
    receipt = erase(other)
    assert not receipt.complete and holder.memories() == []
    drain_index(holder.deployment)
    assert get_removal(other.deployment, TENANT, receipt.removal_id).complete


@pytest.mark.parametrize(
    "steps",
    [("subject", "subject"), ("memory", "subject"), ("source", "source")],
    ids=" then ".join,
)
def test_a_removal_waits_for_an_earlier_one_that_did_its_work(make_gate, monkeypatch, steps):
    monkeypatch.setattr(receipts, "_PATIENCE_SECONDS", 0)
    holder, other = make_gate(), make_gate()
    memory_id = holder.remember(ref="chat:1")
    remove = {
        "subject": lambda: erase(other),
        "memory": lambda: erase_memory(other.deployment, TENANT, memory_id, REVIEWER),
        "source": lambda: revoke(other.deployment, TENANT, "source", "chat:1", REVIEWER),
    }
    removals = [remove[step]() for step in steps]
    assert memory_id in set(holder.deployment.index_handle.index().ids())
    assert [removal.complete for removal in removals] == [False, False]
    drain_index(holder.deployment)
    assert all(get_removal(other.deployment, TENANT, removal.removal_id).complete for removal in removals)


def test_an_old_ledger_is_brought_up_to_the_journal_before_it_is_read(gate, tmp_path):
    other = {"subject_id": "user-9"}
    narrowed = candidate("Owns a kayak", key="boat", purposes=["travel", "sales"], **other)
    batch = [candidate(TEXT), candidate(OLD, ref="ticket:1", **other), narrowed, candidate(**other)]
    gate.admit_all(batch)
    gate.close()
    shutil.copy(gate.settings.ledger_file, tmp_path / "backup")
    gate.reopen()
    erase(gate)
    revoke(gate.deployment, TENANT, "source", "ticket:1", REVIEWER)
    gate.remember("Owns a canoe", key="boat", **other)
    revoke(gate.deployment, TENANT, "purpose", "sales", REVIEWER)
    gate.close()
    shutil.copy(tmp_path / "backup", gate.settings.ledger_file)
    gate.reopen()
    assert [one.outcome for one in gate.admit_all(batch)] == [*["rejected"] * 3, "admitted"]
    assert [one.text for one in gate.memories()] == ["Prefers aisle seats"]
    assert not any(
        word in gate.settings.journal_file.read_text() for word in (SUBJECT, "ticket", "xylophone")
    )


def test_the_journal_finishes_an_erasure_that_did_not_commit(any_gate, monkeypatch):
    any_gate.remember()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        append = any_gate.deployment.journal.append
        patch.setattr(any_gate.deployment.journal, "append", lambda lines: append(lines) or 1 / 0)
        erase(any_gate)
    with any_gate.settings.journal_file.open("a") as journal:
        journal.write('{"tenant": "half a li')
    assert len(any_gate.memories()) == 1
    sweep(any_gate.deployment)
    assert any_gate.memories() == []


@pytest.mark.parametrize("line", ["not JSON", "{}", '{"id": "1", "tenant": "t", "kind": "other", "at": 1}'])
def test_a_damaged_journal_is_named_and_not_passed_over(gate, line):
    with gate.settings.journal_file.open("a") as journal:
        journal.write(f"{line}\n")
    with pytest.raises(InvalidInput, match=r"removals\.jsonl"):
        gate.reopen()


def test_an_erasure_empties_a_column_that_is_not_listed_as_kept(gate, monkeypatch):
    monkeypatch.setitem(
        wipe._KEPT_BY_ERASURE, Submission, wipe._KEPT_BY_ERASURE[Submission] - {"source_type"}
    )
    decision = gate.admit()
    erase(gate)
    with gate.deployment.read() as tx:
        erased = tx.get(Submission, decision.decision_id)
    assert (erased.source_type, erased.purposes, erased.writer) == (None, [], "operator")
