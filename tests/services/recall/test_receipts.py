"""A recall waits for no writer, and its receipt still meets every removal."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest
from sqlalchemy import text

from memvet.ledger import database
from memvet.records import ReceiptRecord
from memvet.schemas.recall import ActionRequest
from memvet.services.recall import reader, receipts
from memvet.services.removal.cascade import execute_removal
from memvet.services.removal.order import RemovalOrder
from memvet.services.removal.spooled_receipts import unspool_receipts
from memvet.services.upkeep import sweep
from tests.harness import REVIEWER, SUBJECT, TENANT, codes, eventually
from tests.use_cases import erase_subject, list_entries, record_action, release, revoke, verify


def spooled(gate):
    return list(gate.settings.spool_folder.glob("*.receipt"))


def stored(gate, answer):
    with gate.deployment.read() as tx:
        return tx.get(ReceiptRecord, answer.receipt_id)


@contextmanager
def unspooled_later(gate, monkeypatch):
    """Spools receipts, and lets the block's writes miss them, as a transaction that had begun would."""
    with monkeypatch.context() as patch:
        patch.setattr(gate.deployment, "before_write", None)
        patch.setattr(reader, "keep_receipt", lambda *given: receipts._spool(*given) or True)
        yield


@pytest.mark.parametrize("writer", ["this process", "another process"])
def test_a_recall_answers_while_a_batch_holds_its_whole_tenant(any_gate, make_gate, writer):
    gate = any_gate
    gate.remember()
    holder = gate if writer == "this process" else make_gate(ledger=gate.settings.ledger)
    with ThreadPoolExecutor(1) as pool, holder.deployment.write() as tx:
        tx.lock([(TENANT, None)], admitting=True)
        answer = pool.submit(gate.recall).result(timeout=30)
        assert len(answer.memories) == 1 and len(spooled(gate)) == (not gate.settings.ledger)
        assert not any(SUBJECT.encode() in path.read_bytes() for path in spooled(gate))
    assert eventually(lambda: stored(gate, answer)).memories[0]["memory_id"] == answer.memories[0].memory_id
    eventually(lambda: not spooled(gate))
    assert verify(gate.deployment, TENANT).entries == 2


def test_the_sweep_empties_a_log_that_overlapping_reads_let_grow(gate, monkeypatch):
    gate.remember()
    sweep(gate.deployment)
    log = Path(f"{gate.settings.ledger_file}-wal")
    monkeypatch.setattr(database, "_LONG_LOG_BYTES", log.stat().st_size)
    with gate.deployment.read():
        gate.recall()
    sweep(gate.deployment)
    assert log.stat().st_size == 0


@pytest.mark.parametrize("is_busy", [False, True], ids=["free", "another writer"])
def test_a_read_that_a_removal_overtakes_is_done_again(any_gate, monkeypatch, is_busy):
    any_gate.remember(ref="ticket:1")
    removals = [lambda: revoke(any_gate.deployment, TENANT, "source", "ticket:1", REVIEWER)]

    def overtaken(*given):
        if removals:
            removals.pop()()
        with any_gate.deployment.write() if is_busy else nullcontext():
            return receipts.keep_receipt(*given)

    monkeypatch.setattr(reader, "keep_receipt", overtaken)
    assert any_gate.recall().memories == [] and not removals
    eventually(lambda: not any_gate.deployment.unspooling.locked())


@pytest.mark.parametrize("any_gate", ["postgres"], indirect=True)
def test_a_receipt_waits_for_another_tenant_s_removal_of_a_global_memory(any_gate):
    gate = any_gate
    held = gate.admit("Bags are weighed at the gate", "document", "page:1", scope="global")
    release(gate.deployment, TENANT, held.decision_id, REVIEWER)
    blocked = text(
        "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database "
        "WHERE NOT granted AND datname = current_database()"
    )
    with ThreadPoolExecutor(1) as pool:
        with gate.deployment.write() as tx:
            tx.lock([(TENANT, None)])
            order = RemovalOrder(TENANT, "source", tx.now, tx.pseudonyms.source(TENANT, "page:1"))
            assert execute_removal(tx, order, "dpo").memories
            recalling = pool.submit(gate.recall, tenant_id="other")
            eventually(lambda: recalling.done() or tx.connection.scalar(blocked))
        assert recalling.result().memories == []


def test_an_action_finds_a_receipt_that_is_still_in_the_spool(gate, monkeypatch):
    memory_id = gate.remember()
    with unspooled_later(gate, monkeypatch):
        answer = gate.recall()
    request = ActionRequest(tenant_id=TENANT, receipt_id=answer.receipt_id, name="book")
    assert record_action(gate.deployment, request).memory_ids == [memory_id]


def test_a_spooled_receipt_is_stored_once_through_a_crash_and_beside_a_damaged_one(gate, monkeypatch):
    gate.remember()
    with unspooled_later(gate, monkeypatch):
        answer = gate.recall()
    (path,) = spooled(gate)
    sealed = path.read_bytes()
    path.with_name("cut.receipt").write_bytes(sealed[:-9])
    gate.reopen()
    gate.remember("Likes quiet hotels")
    assert stored(gate, answer)
    path.write_bytes(sealed)
    unspool_receipts(gate.deployment)
    assert len(list_entries(gate.deployment, TENANT, event="recalled").items) == 1
    assert not any(gate.settings.spool_folder.iterdir())  # No erasure would reach what is left there.


def test_a_revocation_that_missed_a_spooled_receipt_still_taints_its_run(gate, monkeypatch):
    gate.remember("Had a late bag", "document", "ticket:1")
    with unspooled_later(gate, monkeypatch):
        gate.recall("late bag", run_id="r-1")
        revoke(gate.deployment, TENANT, "source", "ticket:1", REVIEWER)
    assert codes(gate.admit("Was unlucky", "agent", run_id="r-1")) == ["gate.after_revoked_recall"]


@pytest.mark.parametrize("returns", [False, True], ids=["gone", "back since"])
def test_an_erasure_that_missed_a_spooled_receipt_still_takes_its_subject_off_it(gate, monkeypatch, returns):
    gate.remember()
    with unspooled_later(gate, monkeypatch):
        answer = gate.recall()
        erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
        if returns:
            gate.remember("Likes quiet hotels")
    unspool_receipts(gate.deployment)
    receipt = stored(gate, answer)
    assert answer.memories and (receipt.subject, receipt.request, receipt.memories) == (None, None, [])
