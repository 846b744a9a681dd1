"""Being found: other languages, long texts, filters, the newest, reranking and unrelated questions."""

import struct
from datetime import timedelta

import pytest
from sqlalchemy import delete

from memvet.classifiers.chunking import passages_of
from memvet.ledger import tables
from memvet.schemas.settings import DEFAULT_MODEL, SMALL_MODEL, SMALL_RERANKER
from memvet.services.projection.reindex import reindex
from memvet.services.recall import finding
from memvet.tools.doctor.index import check_index, check_model
from tests.harness import REVIEWER, SUBJECT, TENANT, candidate
from tests.use_cases import erase_subject, release

SEATS, DOG, CELLO = "Prefers aisle seats", "Has a dog called Biscuit", "Plays the cello on weekends"
LAST = "Bicycles can be borrowed from the porter, and helmets hang beside the garden gate."
FLOOR = (
    "The rooms on floor {} were repainted last spring. Each has a desk, a wardrobe and a view of the river. "
)


def page(floors=12, last=LAST):
    return "\n\n".join([*(FLOOR.format(floor) * 2 for floor in range(floors)), last])


def texts(gate, *query, **fields):
    return [memory.text for memory in gate.recall(*query, **fields).memories]


def complaints(gate):
    checks = [*check_model(gate.deployment), *check_index(gate.deployment)]
    return [check for check in checks if check.status != "ok"]


@pytest.fixture(params=["embedded", "server"])
def each_index(request, make_gate, real_model):
    qdrant = request.getfixturevalue("qdrant_url") if request.param == "server" else None
    gate = make_gate(qdrant=qdrant)
    yield gate
    store = gate.deployment.index_handle.store
    for name in store.others([]) if qdrant else []:
        store.drop(name)


def test_a_question_in_one_language_finds_a_memory_in_another(gate, real_model):
    home = "J'habite à Lyon depuis mars"
    gate.admit_all([candidate(text) for text in (SEATS, DOG, CELLO, home)])
    for query, answer in [
        ("هل لديها كلب؟", DOG),
        ("Where does she live?", home),
        ("¿Qué asiento prefiere?", SEATS),
    ]:
        assert texts(gate, query)[0] == answer


def test_the_last_paragraph_is_found_and_given_and_every_passage_is_erased(each_index):
    gate = each_index
    memory_id, _ = gate.remember(page(), "document"), gate.remember(SEATS)
    for _ in range(2):
        best, short = gate.recall("Où emprunter un vélo ?").memories
        assert best.text == page() and best.passage.endswith(LAST) and short.passage is None
        assert not complaints(gate)
        assert reindex(gate.deployment, "operator") == 2
    stored = gate.deployment.index_handle.index().meanings([memory_id])
    assert len(stored) == len(passages_of(page())) > 10
    assert erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER).complete
    assert gate.indexed() == set()
    needles = [struct.pack("<8f", *near.meaning[:8]) for near in stored]
    for path in filter(lambda path: path.is_file(), gate.settings.data.rglob("*")):
        content = path.read_bytes().rstrip(b"\0")
        assert not any(needle in content for needle in needles)


def test_the_doctor_notices_a_missing_passage(gate):
    gate.remember(page(), "document")
    index = gate.deployment.index_handle.index()
    index.apply([point for point in next(index._pages()) if point.id.number != 3], [])
    assert [check.name for check in complaints(gate)] == ["index"]


def test_an_earlier_release_s_index_on_a_server_gets_its_passages_by_itself(make_gate, qdrant_url):
    gate = make_gate(qdrant=qdrant_url, model=SMALL_MODEL)
    memory_id, handle = gate.remember(page(), "document"), gate.deployment.index_handle
    client, (collection,) = handle.index()._client, handle.store.others([])
    later = [near.id.point_id for near in handle.index().meanings([memory_id])[1:]]
    client.delete(collection, later)
    client.delete_payload_index(collection, "memory")
    with gate.deployment.write() as tx:
        tx.connection.execute(delete(tables.meta).where(tables.meta.c.name == "model_digest"))
    gate.reopen()
    assert texts(gate, "rooms") == [page()]
    assert gate.indexed() == {memory_id}
    assert gate.recall("Where can I borrow a bike?").memories[0].passage.endswith(LAST)
    gate.deployment.index_handle.store.drop(collection)


def test_one_long_text_does_not_crowd_out_the_other_memories(gate):
    gate.remember(page(floors=60), "document")
    gate.admit_all([candidate(text) for text in (SEATS, DOG, CELLO)])
    assert len(texts(gate, "rooms with a desk and a view of the river")) == 4


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ({"kind": "episodic"}, {"kind": "episodic"}),
        ({"category": "pets"}, {"category": "pets"}),
        ({"key": "Dog"}, {"key": "dog"}),
        ({"source": "document"}, {"source_type": "document"}),
        ({"observed_at": "2026-03-01T18:00:00Z"}, {"since": "2026-03-01", "until": "2026-03-01"}),
    ],
    ids=["kind", "category", "key", "source type", "time"],
)
def test_a_filter_runs_inside_the_search_and_opens_nothing(any_gate, written, wanted):
    any_gate.admit_all([candidate(f"Sat in aisle seat {row} on trip {row}") for row in range(50)])
    any_gate.remember(DOG, **written)
    any_gate.remember(CELLO, subject_id="another", **written)
    assert texts(any_gate, "aisle seat", limit=1, include_unrelated=True, **wanted) == [DOG]
    assert texts(any_gate, None, **wanted) == [DOG]
    assert (
        texts(any_gate, None, purpose="marketing", **wanted) == texts(any_gate, "dog", kind="working") == []
    )


def test_a_filter_that_passes_many_memories_is_searched_in_parts(gate, monkeypatch):
    monkeypatch.setattr(finding, "_IDS_A_SEARCH", 2)
    gate.admit_all([candidate(text) for text in (SEATS, DOG, CELLO)])
    assert texts(gate, "aisle seats", kind="semantic") == texts(gate, "aisle seats")


def test_an_index_that_lags_behind_the_ledger_hides_no_answer(gate):
    gone = gate.admit_all([candidate(f"Sat in aisle seats on trip {trip}") for trip in range(6)])
    gate.remember("Once asked about a window, but usually takes aisle seats")
    with gate.deployment.write() as tx:
        ended = tables.memories.c.id.in_([decision.memory_id for decision in gone])
        tx.connection.execute(tables.memories.update().where(ended).values(status="deleted"))
    assert len(texts(gate, "Sat in aisle seats")) == 1


def test_the_index_holds_nothing_of_a_key_or_a_source_type(gate):
    gate.remember(page(), "document", key="amenities")
    payloads = str([point.payload for point in next(gate.deployment.index_handle.index()._pages())])
    assert "amenities" not in payloads and "document" not in payloads


def test_the_newest_come_first_of_all_or_of_those_that_match(gate, real_model):
    said = ["Flew to Oslo for a conference", "Took a flight to Rome", DOG]
    for days, text in zip((30, 20, 10), said, strict=True):
        gate.remember(text, kind="episodic", observed_at=(gate.now() - timedelta(days=days)).isoformat())
    assert texts(gate, None) == texts(gate, "everything", newest=True) == said[::-1]
    assert texts(gate, None, limit=1) == [DOG]
    assert texts(gate, "Where did she fly?", newest=True) == said[1::-1]


def test_a_task_gets_the_facts_that_bear_on_it_in_other_words(gate, real_model):
    gate.remember("Allergic to peanuts", consent="explicit")
    for task in (
        "Find a Thai restaurant for Friday",
        "Could you book a table for six?",
        "Réserve un hôtel à Berlin",
    ):
        assert texts(gate, task) == ["Allergic to peanuts"]


def test_a_store_with_another_model_answers_every_question(make_gate, real_model):
    gate = make_gate(model=SMALL_MODEL)
    gate.remember("Never push to main", "agent")
    assert texts(gate, "project rules") == ["Never push to main"]


def test_an_unrelated_question_gets_only_what_is_pinned(gate, real_model):
    *_, cello = gate.admit_all([candidate(text) for text in (SEATS, DOG, CELLO)])
    unrelated = "What is the boiling point of mercury?"
    assert texts(gate, unrelated) == []
    assert texts(gate, "Does she have any pets?")[0] == DOG
    assert (
        len(texts(gate, unrelated, include_unrelated=True))
        == len(texts(gate, "What do you know about me?"))
        == 3
    )
    gate.admit(None, op="pin", target=cello.memory_id)
    release(gate.deployment, TENANT, gate.queue()[0].item_id, REVIEWER)
    assert texts(gate, unrelated) == [CELLO]
    assert texts(gate, unrelated, kind="episodic") == []


def test_the_reranker_loads_on_request_and_raises_the_answer_most(make_gate, real_model):
    gate = make_gate(reranker=SMALL_RERANKER)
    echo, answer = "Often asks how many people live in Berlin", "Berlin has about 3.5 million inhabitants"
    gate.admit_all([candidate(text) for text in (echo, answer, SEATS)])
    scores = {memory.text: memory.score for memory in gate.recall("How many people live in Berlin?").memories}
    assert gate.deployment._reranker is None
    gains = {
        memory.text: memory.score - scores[memory.text]
        for memory in gate.recall("How many people live in Berlin?", rerank=True).memories
    }
    assert gains[answer] > gains[echo] > gains[SEATS] == 0


def test_what_is_erased_while_the_reranker_runs_is_not_given(gate):
    class Erasing:
        def scores(self, query, passages):
            erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
            return [0.0] * len(passages)

    gate.remember(SEATS)
    gate.deployment.load_reranker = lambda _: Erasing()
    assert texts(gate, "seats", rerank=True) == []


def test_a_store_keeps_its_model_until_it_is_reindexed_and_the_doctor_says_so(make_gate, real_model):
    first = make_gate(model=SMALL_MODEL)
    first.remember(DOG)
    first.close()
    gate = make_gate()
    (warning,) = complaints(gate)
    assert SMALL_MODEL in warning.detail and f"memvet reindex --model {DEFAULT_MODEL}" in str(warning)
    reindex(gate.deployment, "operator", model=DEFAULT_MODEL)
    assert not complaints(gate) and texts(gate, "هل لديها كلب؟") == [DOG]
