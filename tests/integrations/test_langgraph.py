import asyncio
from datetime import timedelta
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.memory import InMemoryStore

import memvet
from memvet.errors import InvalidInput, Refused
from memvet.integrations.langgraph import VettedStore
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT
from tests.use_cases import erase_subject, revoke, trace

HERS = ("memories", SUBJECT)
SECRET = {"note": "My password is hunter2-Xq9!"}


class State(TypedDict):
    note: dict


@pytest.fixture
def store(client, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    return VettedStore(client, subject_at=1)


def note_taker(store):
    def take_note(state: State, *, store: BaseStore):
        store.put(HERS, "seat", state["note"])

    return StateGraph(State).add_node(take_note).add_edge(START, "take_note").compile(store=store)


def test_it_answers_as_langgraph_s_own_store_does(store):
    def play(store):
        store.put(HERS, "seat", {"likes": "window", "rank": 1})
        store.put(HERS, "seat", {"likes": "aisle", "rank": 2})
        store.put(HERS, "Seat", {"likes": "exit row", "rank": 3})
        store.put((*HERS, "food"), "lunch", {"likes": "soup", "rank": 4})
        store.put((*HERS, "food"), "dîner / soir ", {"likes": "soup", "rank": 4})
        store.put(("memories", "user-5"), "seat", {"likes": "middle", "rank": 5})
        store.put(HERS, "old", {"likes": "trains", "rank": 6})
        store.delete(HERS, "old")
        store.delete(HERS, "never there")
        searches = [
            store.search(HERS),
            store.search(HERS, limit=2, offset=1),
            store.search((*HERS, "food")),
            store.search(HERS, filter={"rank": {"$gte": 3}}),
        ]
        return (
            [store.get(HERS, key).value for key in ("seat", "Seat")],
            store.get(HERS, "old"),
            [[(item.namespace, item.key, item.value) for item in found] for found in searches],
            store.list_namespaces(prefix=HERS),
            store.list_namespaces(prefix=("*", SUBJECT), suffix=("food",)),
            store.list_namespaces(prefix=HERS, max_depth=2),
        )

    assert play(store) == play(InMemoryStore())


def test_a_query_ranks_by_meaning_and_the_receipt_names_only_what_came_back(gate, store):
    store.put(HERS, "a", {"note": "Prefers aisle seats on planes"})
    store.put(HERS, "b", {"note": "Loves spicy noodle soup"})
    (found,) = store.search(HERS, query="favourite food", limit=1)
    assert (found.key, found.memory.tier) == ("b", "claim")
    assert 0 < found.score < 1
    (receipt,) = trace(gate.deployment, TENANT, found.memory.memory_id).recalls
    assert len(receipt.memories) == 1


def test_a_refused_put_fails_the_graph_and_quotes_nothing(store):
    with pytest.raises(Refused, match=r"rejected.*secret\.credential") as refusal:
        note_taker(store).invoke({"note": SECRET})
    assert "hunter2" not in str(refusal.value)
    assert store.get(HERS, "seat") is None


@pytest.mark.parametrize(
    "key", ["0cb68b9e-dfe2-4916-92e1-6fd07162e6b5", "d88342cc-1365-46bd-98b0-7614cfe3050c"]
)
def test_a_uuid_as_the_key_is_no_card_number(store, key):
    store.put(HERS, key, {"memory": "Likes pizza"})
    assert store.get(HERS, key).value == {"memory": "Likes pizza"}


def test_a_held_put_is_reported_too(client):
    store = VettedStore(client, subject_at=1, source_type="user")
    with pytest.raises(Refused, match=r"quarantined.*special\.no_consent"):
        store.put(HERS, "health", {"note": "I have type 2 diabetes"})


def test_a_refusal_costs_the_rest_of_its_batch_nothing(store):
    with pytest.raises(Refused):
        store.batch([PutOp(HERS, "a", SECRET), PutOp(HERS, "b", {"likes": "soup"})])
    assert [item.key for item in store.search(HERS)] == ["b"]


def test_revoking_a_thread_removes_what_it_put(gate, store):
    note_taker(store).invoke({"note": {"likes": "aisle"}}, {"configurable": {"thread_id": "chat-7"}})
    assert store.get(HERS, "seat").value == {"likes": "aisle"}
    revoke(gate.deployment, TENANT, "source", "langgraph:chat-7", REVIEWER)
    assert store.get(HERS, "seat") is None


def test_erasure_empties_the_person_s_namespaces(gate, store):
    asyncio.run(store.aput(HERS, "seat", {"likes": "aisle"}))
    assert asyncio.run(store.alist_namespaces(prefix=HERS)) == [HERS]
    erase_subject(gate.deployment, TENANT, SUBJECT, REVIEWER)
    assert store.list_namespaces(prefix=HERS) == []


def test_another_purpose_sees_nothing(gate, store):
    store.put(HERS, "seat", {"likes": "aisle"})
    with memvet.open(gate.settings.data, tenant_id=TENANT, purpose="ads") as other:
        assert VettedStore(other, subject_at=1).get(HERS, "seat") is None


def test_a_ttl_is_in_minutes(store):
    store.put(HERS, "seat", {"likes": "aisle"}, ttl=5)
    item = store.get(HERS, "seat")
    assert timedelta(minutes=4) < item.memory.expires_at - item.created_at <= timedelta(minutes=5)


def test_other_writers_memories_are_not_items(gate, store):
    for key in ("seat", "langgraph:[", "langgraph:[1]", 'langgraph:["a.b","c"]'):
        gate.remember(None, value={"likes": "aisle"}, key=key)
    assert store.search(HERS) == []


def test_no_call_spans_several_people(store):
    for call in (lambda: store.search(("memories",)), store.list_namespaces):
        with pytest.raises(InvalidInput, match="one person"):
            call()


def test_a_client_of_a_server_is_refused_with_the_remedy():
    remote = memvet.Client("http://127.0.0.1", token="unused", tenant_id=TENANT, purpose=PURPOSE)
    with pytest.raises(InvalidInput, match=r"memvet\.open"):
        VettedStore(remote, subject_at=1)
