"""Vectors under their owners' rotations, and an earlier release's plain index brought over."""

import numpy as np
import pytest
from qdrant_client import QdrantClient

from memvet.ledger import index_state, outbox
from memvet.services.projection import after_commit
from memvet.services.projection import reindex as reindexing
from memvet.services.projection.index import drain_index
from memvet.services.upkeep import sweep
from memvet.sinks import server
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.services.projection.test_index_upkeep import admit_undrained, complaints, on_disk
from tests.use_cases import erase_subject

TOWNS = ["Oslo", "Lagos", "Dakar", "Lyon", "Quito", "Hanoi", "Perth"]
READER = {"agent_id": "planner", "run_id": "r-1", "limit": 30, "include_unrelated": True}
QUESTIONS = ["night train to Lagos", "the hotel in Lyon", "Quito office"]
OWNERS = [
    ("Took the night train to {}", {}),
    ("The {} office is beside the old station", {"scope": "tenant", "source": "system"}),
    ("The hotel in {} has a garden", {"scope": "agent", "source": "agent", "agent_id": "planner"}),
    ("Asked about a flight home from {} this week", {"scope": "run", "run_id": "r-1"}),
    ("Walked through {}", {"subject_id": "another"}),
]


def rows():
    return [candidate(text.format(town), kind="episodic", **how) for text, how in OWNERS for town in TOWNS]


def answers(gate):
    found = [gate.recall(question, **READER).memories for question in QUESTIONS]
    assert [len(memories) for memories in found] == [4 * len(TOWNS)] * len(QUESTIONS)
    return {(row, memory.text): memory.score for row, memories in enumerate(found) for memory in memories}


def stored(gate, ids):
    return np.array([near.meaning for near in gate.deployment.index_handle.index().meanings(ids)])


@pytest.fixture(params=["embedded", "server adapter, local mode", "server"])
def plain(request, make_gate, monkeypatch, tmp_path):
    """A deployment whose index is as an earlier release made it, and stays so until a sweep."""
    url = request.getfixturevalue("qdrant_url") if request.param == "server" else None
    if "local" in request.param:
        url = "http://127.0.0.1"
        local = {"path": str(tmp_path / "qdrant"), "force_disable_check_same_thread": True}
        monkeypatch.setattr(server, "connect", lambda *_: QdrantClient(**local))
    gate = make_gate(qdrant=url)
    gate.deployment.index_handle.open()
    with index_state.changing(gate.deployment.ledger) as (connection, state):
        index_state.write(connection, state._replace(is_rotated=False))
    monkeypatch.setattr(after_commit, "rotate_index", lambda _: None)
    yield gate
    store = gate.deployment.index_handle.store
    for name in store.others([]) if url else []:
        store.drop(name)


@pytest.mark.filterwarnings("ignore:Payload indexes have no effect", "ignore:Local mode performs")
def test_a_plain_index_is_brought_over_by_itself_and_no_answer_changes(plain, monkeypatch):
    gate, handle = plain, plain.deployment.index_handle
    ids = [decision.memory_id for decision in gate.admit_all(rows())]
    before, vectors, meanwhile = answers(gate), stored(gate, ids), []
    assert complaints(gate) == ["index"]
    fill = reindexing._fill

    def fill_then_recall(*given, **options):
        if count := fill(*given, **options):
            meanwhile.append(answers(gate))
        return count

    with monkeypatch.context() as patch:
        patch.setattr(reindexing, "_CLAIM", 20)
        patch.setattr(reindexing, "_fill", fill_then_recall)
        patch.setattr("memvet.services.projection.points.embed_passages", None)
        sweep(gate.deployment)
        handle._rebuilding.join()
    assert meanwhile == [before, before]
    assert answers(gate) == pytest.approx(before, abs=2e-4)
    assert np.abs((vectors * stored(gate, ids)).sum(axis=1)).max() < 0.6
    assert len(handle.store.others([])) == 1 and not complaints(gate) and not on_disk(gate, vectors)


def test_only_the_key_that_erasure_destroys_opens_a_person_s_vectors(gate):
    text = "Prefers aisle seats"
    first = stored(gate, [gate.remember(text)])[0]
    another = stored(gate, [gate.remember(text, subject_id="another")])[0]
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    # The same person and words, under the same key file.
    again = stored(gate, [gate.remember(text)])[0]
    vectors = np.array([gate.deployment.index_handle.embedder().embed([text])[0], first, another, again])
    assert np.abs(np.triu(vectors @ vectors.T, 1)).max() < 0.6


def test_waiting_memories_rank_as_they_will_in_the_index(gate):
    admit_undrained(gate, *rows())
    waiting = answers(gate)
    assert outbox.has_work(gate.deployment.ledger, "index")
    drain_index(gate.deployment)
    assert answers(gate) == pytest.approx(waiting, abs=0.01)
