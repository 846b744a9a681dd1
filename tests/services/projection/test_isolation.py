"""What one tenant's backlog, a refused record or a lost collection may do to the others: nothing."""

from types import SimpleNamespace

import pytest
from sqlalchemy import select, update

from memvet.errors import Unavailable
from memvet.ledger import outbox, tables
from memvet.records import MemoryRecord
from memvet.services.projection.index import drain_index
from memvet.services.recall import lookup
from memvet.sinks.index import PointsRefused
from memvet.tools.doctor.ledger import check_outbox
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.infrastructure.host import free_port
from tests.services.projection.test_index_upkeep import AISLE, HOTELS, TRAINS, admit_undrained
from tests.use_cases import erase_memory, erase_subject, revoke


def waiting(gate):
    with gate.deployment.read() as tx:
        return outbox.waiting_for_index(tx.connection)


def trips(count, **fields):
    return [
        candidate(f"Stayed in room {number} last spring", kind="episodic", **fields)
        for number in range(count)
    ]


def test_a_recall_sees_its_own_writes_while_the_outbox_is_claimed_and_drains_nothing(any_gate):
    gate = any_gate
    gate.remember(HOTELS)
    replaced = gate.remember("Prefers window seats", key="seat")
    ids = admit_undrained(gate, *trips(5, tenant_id="other"), candidate(AISLE, key="seat"))
    with outbox.claim(gate.deployment.ledger, "index", 100):
        assert gate.recalled() == {HOTELS, AISLE}
        assert gate.recalled(key="seat") == {AISLE} and gate.recalled(purpose="marketing") == set()
        assert waiting(gate) == {*ids, replaced}


@pytest.mark.parametrize("during", ["search", "reranking"])
def test_a_fact_that_is_replaced_during_a_recall_does_not_go_missing(any_gate, monkeypatch, during):
    gate, nearest = any_gate, lookup.Lookup.nearest
    gate.remember("Prefers window seats", key="seat")
    writes = [AISLE]

    def replace_once():
        if writes:
            gate.remember(writes.pop(), key="seat")

    if during == "search":
        monkeypatch.setattr(lookup.Lookup, "nearest", lambda *given: replace_once() or nearest(*given))
    reranker = SimpleNamespace(scores=lambda _, texts: replace_once() or [0] * len(texts))
    gate.deployment.load_reranker = lambda _: reranker
    assert gate.recalled("seats", rerank=during == "reranking") == {AISLE}


def test_a_reader_who_is_far_behind_gets_everything_and_drains_only_their_own(any_gate, monkeypatch):
    monkeypatch.setattr(lookup, "_MOST_WAITING", 3)
    others = admit_undrained(any_gate, *trips(5, tenant_id="other"))
    admit_undrained(any_gate, *trips(5))
    assert len(any_gate.recalled()) == 5 and waiting(any_gate) == set(others)


@pytest.mark.parametrize("fault", ["refused", "damaged", "model"])
def test_one_bad_record_holds_up_nothing_else(any_gate, monkeypatch, caplog, fault):
    gate, handle = any_gate, any_gate.deployment.index_handle
    index, embedder = handle.index(), handle.embedder()
    apply, embed = index.apply, embedder.embed
    bad, *good = admit_undrained(gate, candidate(AISLE), candidate(HOTELS), *trips(3, tenant_id="other"))

    def refusing(points, deleted):
        if any(point.id.memory_id == bad for point in points):
            raise PointsRefused("Too large.")
        apply(points, deleted)

    with gate.deployment.write() as tx:
        if fault == "damaged":
            content = tx.get(MemoryRecord, bad).content
            damage = update(tables.memories).where(tables.memories.c.id == bad).values(content=content + b"x")
            tx.connection.execute(damage)
        elif fault == "model":
            tx.connection.execute(update(tables.outbox).values(vector=None))
            monkeypatch.setattr(
                embedder, "embed", lambda texts: {}[AISLE] if AISLE in texts else embed(texts)
            )
        else:
            monkeypatch.setattr(index, "apply", refusing)
    assert gate.indexed() == set(good) and waiting(gate) == {bad}
    assert bad in caplog.text and AISLE not in caplog.text
    assert [check.status for check in check_outbox(gate.deployment)] == ["fail"]
    monkeypatch.setattr(lookup, "_MOST_TO_EMBED", 0)  # No drain would shorten what it has refused.
    assert gate.recalled() == ({HOTELS, AISLE} if fault == "refused" else {HOTELS})
    assert erase_subject(gate.deployment, "other", SUBJECT, REVIEWER).complete
    if fault != "damaged":
        monkeypatch.undo()
        with gate.deployment.write() as tx:
            tx.connection.execute(update(tables.outbox).values(retry_at=0))
        assert gate.indexed() == {bad, good[0]} and not waiting(gate)


@pytest.mark.parametrize("column", [tables.memories.c.content, tables.submissions.c.provenance], ids=str)
@pytest.mark.parametrize("removed", ["subject", "memory", "sibling", "source"])
def test_a_damaged_value_stops_no_removal(gate, column, removed):
    damaged, sibling = gate.remember(AISLE, ref="ticket:1"), gate.remember(HOTELS)
    with gate.deployment.write() as tx:
        row = column.table.c.id == damaged
        sealed = tx.connection.scalar(select(column).where(row))
        tx.connection.execute(update(column.table).where(row).values({column: sealed + b"x"}))
    if removed == "subject":
        removal = erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    elif removed == "source":
        removal = revoke(gate.deployment, TENANT, "source", "ticket:1", REVIEWER)
    else:
        removal = erase_memory(gate.deployment, TENANT, damaged if removed == "memory" else sibling, REVIEWER)
    left = {"subject": set(), "sibling": {damaged}}.get(removed, {sibling})
    assert removal.complete and gate.indexed() == left


def test_an_index_at_its_quota_still_answers_and_erases_and_never_answers_from_a_part(gate, monkeypatch):
    gate.remember(HOTELS)
    gate.remember(TRAINS, subject_id="leaving")
    index = gate.deployment.index_handle.index()
    apply = index.apply

    def full(points, deleted):
        apply([], deleted)
        if points:
            raise Unavailable("It is at its quota.")

    monkeypatch.setattr(index, "apply", full)
    monkeypatch.setattr(lookup, "_MOST_WAITING", 3)
    admit_undrained(
        gate, candidate(AISLE), candidate(AISLE, subject_id="leaving"), *trips(4, tenant_id="other")
    )
    assert erase_subject(gate.deployment, TENANT, "leaving", REVIEWER).complete
    assert gate.recalled() == {HOTELS, AISLE}
    with pytest.raises(Unavailable, match="quota"):
        gate.recall(tenant_id="other")


@pytest.mark.parametrize("noticed_by", ["recall", "write", "check"])
def test_a_lost_collection_is_made_again_and_no_recall_answers_from_a_part(make_gate, qdrant_url, noticed_by):
    gate, second = make_gate(qdrant=qdrant_url), make_gate(qdrant=qdrant_url)
    handle = gate.deployment.index_handle
    ids = {gate.remember(AISLE), gate.remember(HOTELS, tenant_id="other")}
    assert gate.recalled() == second.recalled() == {AISLE}
    handle.store.drop(*handle.store.others([]))
    with pytest.raises(Unavailable, match="lost the collection"):
        make_gate(qdrant=qdrant_url).deployment.index_handle.check()
    if noticed_by == "write":
        ids.add(gate.remember(TRAINS, subject_id="another"))
    elif noticed_by == "check":
        handle.check()
    assert gate.recalled() == {AISLE} and second.recalled(tenant_id="other") == {HOTELS}
    drain_index(gate.deployment)
    assert gate.indexed() == ids
    handle.store.drop(*handle.store.others([]))


def test_the_check_fails_while_the_server_is_down(make_gate):
    with pytest.raises(Unavailable, match="cannot be reached"):
        gate = make_gate(qdrant=f"http://127.0.0.1:{free_port()}")
        gate.deployment.index_handle.check()
