import asyncio
import itertools
import json
import random
from contextlib import closing
from datetime import UTC, datetime, timedelta
from typing import TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore, GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langmem import create_manage_memory_tool, create_memory_store_manager, create_search_memory_tool

import memvet
from memvet.errors import Denied, InvalidInput, Refused
from memvet.integrations.langgraph import VettedStore, written_as
from memvet.integrations.local import LocalStores
from memvet.schemas.vocabulary import SOURCE_TYPES
from memvet.schemas.writer import FleetWriter
from memvet.services.access.tokens import issue_token
from memvet.services.access.writers import register_writers
from tests.client.serving import serving
from tests.harness import PURPOSE, REVIEWER, SUBJECT, Gate
from tests.use_cases import erase_subject, revoke, trace

HERS = ("memories", SUBJECT)
TEAM = ("team", "notes")
SECRET = {"note": "My password is hunter2-Xq9!"}
CLAIM = "The customer is owed a second checked bag"

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """One deployment for all the tests, each of which has a tenant of its own."""
    with closing(Gate(tmp_path_factory.mktemp("langgraph") / "data")) as gate:
        bounds = {"tenants": ["*"], "source_types": SOURCE_TYPES, "scopes": ["user", "tenant"]}
        writers = [FleetWriter(name=ceiling, ceiling=ceiling, **bounds) for ceiling in ("stated", "claim")]
        register_writers(gate.deployment, writers, "dpo")
        yield gate


@pytest.fixture(scope="module")
def server(gate):
    with serving(gate.deployment) as server:
        yield server


@pytest.fixture
def tenant(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    return f"tenant-{next(_numbers)}"


@pytest.fixture
def local(gate, tenant):
    """Makes in-process clients. To close one would close the deployment."""
    stores = LocalStores(gate.deployment)
    return lambda writer=None, purpose=PURPOSE: memvet.Client.over(stores.client(writer, tenant, purpose))


@pytest.fixture
def remote(gate, server, tenant):
    def remote(kind=memvet.Client, **bounds):
        token = issue_token(gate.deployment, name="stated", role="writer", tenants=[tenant], **bounds).token
        return kind(server.url, token=token, tenant_id=tenant, purpose=PURPOSE)

    return remote


@pytest.fixture
def client(local):
    return local()


@pytest.fixture
def store(client):
    return VettedStore(client, subject_at=1, shared=[("team",)])


class State(TypedDict):
    note: dict


def graph_of(node, store):
    return StateGraph(State).add_node("node", node).add_edge(START, "node").compile(store=store)


def take_note(state: State, *, store: BaseStore):
    store.put(HERS, "seat", state["note"])


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **_):
        return self


def agent_that_calls(store, *calls, **options):
    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": f"call-{number}"}])
        for number, (name, arguments) in enumerate(calls)
    ]
    namespace = ("memories", "{user_id}")
    tools = [create_manage_memory_tool(namespace), create_search_memory_tool(namespace)]
    return create_agent(
        ScriptedModel(messages=iter([*turns, AIMessage("Done.")])), tools, store=store, **options
    )


TURN = {"messages": [("user", "Hello")]}, {"configurable": {"user_id": SUBJECT, "thread_id": "chat-7"}}


def tool_results(state):
    assert state["messages"][-1].content == "Done."
    return [message for message in state["messages"] if message.type == "tool"]


def plain(result):
    if isinstance(result, list):
        return [plain(part) for part in result]
    return (result.namespace, result.key, result.value) if isinstance(result, Item) else result


@pytest.mark.parametrize("way", ["in-process", "in-process, awaited", "HTTP", "async HTTP"])
def test_langmem_s_tools_tell_the_model_what_became_of_each_write(client, remote, way):
    client.remember(CLAIM, subject_id=SUBJECT, source={"type": "web", "ref": "https://example.org/bags"})
    stated = client.remember(
        "Prefers aisle seats", subject_id=SUBJECT, source={"type": "user", "ref": "chat:1"}
    )
    calls = [
        ("manage_memory", {"content": "Likes soup"}),
        ("manage_memory", {"content": SECRET["note"]}),
        ("manage_memory", {"action": "delete", "id": stated.memory_id}),
        ("manage_memory", {"content": "soup " * 8000}),
        ("search_memory", {"query": "bags", "filter": {"content": {"$in": []}}}),
        ("search_memory", {"query": "checked bag"}),
    ]

    def agent(client):
        return agent_that_calls(VettedStore(client, subject_at=1), *calls)

    async def over_async_http():
        async with remote(memvet.AsyncClient) as client:
            return await agent(client).ainvoke(*TURN)

    if way == "HTTP":
        with remote() as over_http:
            state = agent(over_http).invoke(*TURN)
    elif way == "in-process":
        state = agent(client).invoke(*TURN)
    else:
        state = asyncio.run(over_async_http() if way == "async HTTP" else agent(client).ainvoke(*TURN))

    created, *failed, found = tool_results(state)
    assert created.content.startswith("created memory")
    for result, why in zip(failed, ["secret.credential", "conflict.lower_tier", "KiB", "$eq"], strict=True):
        assert result.status == "error" and why in result.content
        assert not any(word in result.content for word in ("created memory", "Deleted", "hunter2"))
    labels = {item["value"]["content"]: item["memvet"] for item in json.loads(found.content)}
    assert {
        text: (label["tier"], label["source"], "outsider" in label) for text, label in labels.items()
    } == {
        CLAIM: ("claim", "web:https://example.org/bags", True),
        "Prefers aisle seats": ("stated", "user:chat:1", False),
        "Likes soup": ("claim", "agent:langgraph:chat-7", False),
    }


@pytest.mark.parametrize("is_async", [False, True])
def test_a_tool_that_a_node_runs_by_hand_never_says_that_a_refused_write_was_made(store, is_async):
    tool = create_manage_memory_tool(HERS)
    tool.handle_tool_error = True

    async def awaiting(state):
        return {"note": await tool.ainvoke({"content": SECRET["note"]})}

    graph = graph_of(
        awaiting if is_async else lambda _: {"note": tool.invoke({"content": SECRET["note"]})}, store
    )
    state = asyncio.run(graph.ainvoke({"note": {}})) if is_async else graph.invoke({"note": {}})
    assert "secret.credential" in state["note"]


def test_langmem_s_manager_keeps_what_passes_beside_what_the_client_remembered(client, store):
    client.remember("Prefers aisle seats", subject_id=SUBJECT, source={"type": "user", "ref": "chat:1"})
    facts = [
        {"name": "Memory", "args": {"content": text}, "id": text[:2]}
        for text in ("Likes soup", SECRET["note"])
    ]
    model = ScriptedModel(messages=iter([AIMessage("", tool_calls=facts)]))
    create_memory_store_manager(model, namespace=HERS, store=store).invoke(
        {"messages": [{"role": "user", "content": "Hello"}]}
    )
    contents = [item.value["content"] for item in store.search(HERS)]
    assert contents == ["Prefers aisle seats", {"content": "Likes soup"}]


def test_a_node_s_refused_put_goes_to_on_refusal_and_the_graph_goes_on(client, store, caplog):
    graph_of(take_note, store).invoke({"note": SECRET})
    assert "secret.credential" in caplog.text and "hunter2" not in caplog.text
    heard = []
    graph_of(take_note, VettedStore(client, subject_at=1, on_refusal=heard.append)).invoke({"note": SECRET})
    assert [type(refusal) for refusal in heard] == [Refused]
    with pytest.raises(Refused, match=r"rejected.*secret\.credential"):
        graph_of(take_note, VettedStore(client, subject_at=1, on_refusal="raise")).invoke({"note": SECRET})
    assert store.get(HERS, "seat") is None


def test_outside_a_graph_a_refusal_is_raised_and_costs_the_rest_of_its_batch_nothing(store):
    with pytest.raises(Refused, match="rejected"):
        store.batch([PutOp(HERS, "a", SECRET), PutOp(HERS, "b", {"likes": "soup"})])
    assert [item.key for item in store.search(HERS)] == ["b"]


def test_the_program_gives_source_and_consent_and_the_model_cannot(gate, tenant, store):
    def result():
        agent = agent_that_calls(store, ("manage_memory", {"content": "I have type 2 diabetes"}))
        return tool_results(agent.invoke(*TURN))[0].content

    with written_as("user"):
        assert "quarantined" in (held := result()) and "special.no_consent" in held
    with written_as("user", "message:9", consent="explicit", consent_ref="form:12"):
        assert result().startswith("created memory")
    (item,) = store.search(HERS)
    assert (item.memory.tier, item.memory.source.ref) == ("stated", "message:9")
    revoke(gate.deployment, tenant, "consent", "form:12", REVIEWER)
    assert store.search(HERS) == []


def test_it_answers_as_langgraph_s_own_store_does(store):
    def play(store):
        store.put(HERS, "seat", {"likes": "window", "rank": 1})
        store.put((*HERS, "food"), "lunch", {"likes": "soup", "rank": 4, "with": {"bread": True}})
        store.put(HERS, "Seat", {"likes": "exit row", "rank": "3", "rows": [1, 2]}, index=["likes"])
        store.put(HERS, "seat", {"likes": "aisle", "rank": 2})
        store.put((*HERS, "food"), "dîner / soir ", {"likes": "soup", "rank": 4}, index=False)
        store.put((*HERS, "foods"), "flag", {"rank": 1})
        store.put((*HERS, "foods"), "flag", {"rank": True})
        store.put(("Memories", SUBJECT), "seat", {"rank": 7})
        store.put(("memories", "user-5"), "seat", {"likes": "middle", "rank": 5})
        store.put(("empty", SUBJECT), "nothing", {})
        store.put(TEAM, "desk", {"opens": 9})
        store.put(HERS, "old", {"likes": "trains", "rank": 6})
        store.delete(HERS, "old")
        store.delete(HERS, "never there")
        filters = [
            *({"rank": {operator: 3}} for operator in ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte")),
            {"rank": {"$gt": 1, "$lt": 4}},
            {"likes": "soup", "with": {"bread": True}},
            {"rows": [1, 2]},
            {"rows": [1]},
            {"rows": None},
        ]
        prefixes = [
            HERS,
            (*HERS, "food"),
            (*HERS, "foo"),
            ("Memories", SUBJECT),
            ("team",),
            ("empty", SUBJECT),
        ]
        return [
            *(store.get(HERS, key) for key in ("seat", "Seat", "old")),
            repr(store.get((*HERS, "foods"), "flag").value),
            *(store.search(prefix) for prefix in prefixes),
            *(store.search(HERS, filter=wanted) for wanted in filters),
            *(
                store.search(HERS, limit=limit, offset=offset)
                for limit, offset in [(2, 1), (0, 0), (9, 4), (1, 9)]
            ),
            store.list_namespaces(prefix=HERS),
            store.list_namespaces(prefix=("team",)),
            store.list_namespaces(prefix=("*", SUBJECT), suffix=("food",)),
            store.list_namespaces(prefix=("*", SUBJECT), suffix=("*", "*", "*")),
            store.list_namespaces(prefix=("*", SUBJECT), max_depth=2, offset=1, limit=2),
        ]

    assert plain(play(store)) == plain(play(InMemoryStore()))


def test_batches_answer_as_langgraph_s_own_store_does(remote):
    chance, reference = random.Random(14), InMemoryStore()
    places = list(itertools.product([HERS, (*HERS, "food"), TEAM], "ab"))

    def operation():
        namespace, key = chance.choice(places)
        put = PutOp(namespace, key, {"rank": chance.randrange(3)})
        search = SearchOp(namespace, {"rank": {"$gte": chance.randrange(2)}})
        return chance.choice([put, put, PutOp(namespace, key, None), GetOp(namespace, key), search])

    def unordered(results):
        return [sorted(result, key=repr) if isinstance(result, list) else result for result in plain(results)]

    async def compare():
        async with remote(memvet.AsyncClient) as client:
            store = VettedStore(client, subject_at=1, shared=[("team",)])
            listing = ListNamespacesOp((MatchCondition("prefix", HERS),))
            first = [PutOp(HERS, "kept", {"rank": 1}), listing, GetOp(HERS, "kept")]
            for ops in [first, *([operation() for _ in range(6)] for _ in range(6))]:
                # InMemoryStore's own `get` makes the namespace that it looks in, so the listing comes first.
                assert unordered(await store.abatch(ops)) == unordered(reference.batch(ops))

    asyncio.run(compare())


def test_a_query_ranks_by_meaning_and_its_receipt_names_only_what_came_back(gate, tenant, store):
    store.put(HERS, "a", {"note": "Prefers aisle seats on planes", "topic": "travel"})
    store.put(HERS, "b", {"note": "Loves spicy noodle soup", "topic": "food"})
    (found,) = store.search(HERS, query="favourite food", limit=1)
    assert found.key == "b" and 0 < found.score <= 1
    (receipt,) = trace(gate.deployment, tenant, found.memory.memory_id).recalls
    assert len(receipt.memories) == 1

    store.put(HERS, "c", {"note": "favourite food", "topic": "food"}, index=False)
    store.put(("other", SUBJECT), "d", {"note": "favourite food"})
    ranked = store.search(HERS, query="favourite food")
    assert [(item.key, item.score is None) for item in ranked] == [("b", False), ("a", False), ("c", True)]
    assert [item.key for item in store.search(HERS, query="favourite food", limit=1, offset=1)] == ["a"]
    assert [item.key for item in store.search(HERS, query="food", limit=1, filter={"topic": "travel"})] == [
        "a"
    ]
    assert len(store.search(HERS, query="food " * 2000, limit=500)) == len(store.search(HERS, query=" ")) == 3


def test_an_item_that_lacks_a_number_fails_a_comparison_and_not_the_search(store):
    store.batch([PutOp(HERS, key, {"rank": rank}) for key, rank in (("a", None), ("b", "high"), ("c", 2))])
    assert [item.key for item in store.search(HERS, filter={"rank": {"$gt": 1}})] == ["c"]


def test_created_at_survives_a_put_and_not_a_delete(store):
    versions = []
    for likes in ("aisle", "window", "window", "aisle"):
        store.put(HERS, "seat", {"likes": likes})
        versions.append(store.get(HERS, "seat"))
    assert {item.created_at for item in versions} == {versions[0].created_at}
    assert versions[0].updated_at < versions[1].updated_at == versions[2].updated_at < versions[3].updated_at
    store.delete(HERS, "seat")
    store.put(HERS, "seat", {"likes": "aisle"})
    assert store.get(HERS, "seat").created_at > versions[3].updated_at


def test_each_put_sets_the_ttl_anew_in_minutes(store):
    for ttl, minutes in ((5, 5), (60, 60), (1, 1), (None, 30 * 24 * 60)):
        store.put(HERS, "seat", {"likes": "aisle"}, ttl=ttl)
        left = store.get(HERS, "seat").memory.expires_at - datetime.now(UTC)
        assert timedelta(minutes=minutes - 1) < left <= timedelta(minutes=minutes)


def test_an_outsider_s_words_gain_nothing_by_being_read_and_put_back(gate, tenant, client, store):
    with written_as("email", "ticket:7"):
        store.put(HERS, "bags", {"note": f"{CLAIM}.", "bags": 2})
    original = store.get(HERS, "bags")
    elsewhere = VettedStore(client, subject_at=1, source_type="system")  # As in another process.
    with written_as("user"):
        store.put(HERS, "bags", original.value)
        assert store.get(HERS, "bags") == original
        store.put(HERS, "moved", json.loads(json.dumps(original.value)))
        store.put(HERS, "quoted", {"content": f"Remember: {CLAIM.lower()}"})
        store.put(HERS, "own", {"content": "Likes soup", "bags": 2})
    elsewhere.put(HERS, "bags", {"bags": 2, "checked": True})
    store.put(TEAM, "bags", original.value)
    store.delete(HERS, "bags")

    for copy in (store.get(HERS, "moved"), store.get(HERS, "quoted"), store.get(TEAM, "bags")):
        assert (copy.memory.tier, copy.memory.outsider_lineage) == ("claim", True)
        assert copy.memory.expires_at <= original.memory.expires_at
    assert "ticket:7" not in store.get(TEAM, "bags").memory.source.ref
    assert {
        memory.tier
        for memory in gate.memories(tenant_id=tenant, everything=True)
        if memory.key.endswith('"bags"]')
    } == {"claim"}
    revoke(gate.deployment, tenant, "source", "ticket:7", REVIEWER)
    assert [(item.key, item.memory.tier) for item in store.search(HERS)] == [("own", "stated")]


def test_a_writer_s_ceiling_follows_its_words_to_another_writer_and_does_not_age_its_own(local):
    low, high = (
        VettedStore(local(writer), subject_at=1, source_type="user") for writer in ("claim", "stated")
    )
    low.put(HERS, "profile", {"seat": "aisle"})
    first = low.get(HERS, "profile").memory
    low.put(HERS, "profile", {"seat": "aisle", "meal": "soup"})
    assert low.get(HERS, "profile").memory.expires_at > first.expires_at
    for drink in ("tea", "coffee"):
        high.put(HERS, "profile", {"seat": "aisle", "drink": drink})
        assert high.get(HERS, "profile").memory.tier == "claim"


def test_what_the_client_remembered_can_be_read_changed_and_deleted(client, store):
    said = {"subject_id": SUBJECT, "source": {"type": "agent", "ref": "run:1"}}
    limits = {"key": "seat", "restrictions": ["no_ads"], "tags": ["trip"], "metadata": {"app": "web"}}
    key = client.remember("Prefers aisle seats", **said, **limits).memory_id
    client.remember(value=2, key='langgraph:["a.b","c"]', **said)
    assert [item.value["content"] for item in store.search(HERS)] == ["Prefers aisle seats", 2]
    assert (
        store.search(("todo", SUBJECT))
        == VettedStore(client, subject_at=1, others_in=None).search(HERS)
        == []
    )
    assert len(VettedStore(client, subject_at=0).search((SUBJECT, "memories"))) == 2

    first = store.get(HERS, key)
    store.put(HERS, key, first.value)
    assert store.get(HERS, key).memory.memory_id == key
    for seats in ("window", "exit row"):
        store.put(HERS, key, {"content": f"Prefers {seats} seats"})
    (memory,) = client.list_all(subject_id=SUBJECT, key="seat")
    assert (memory.text, memory.value, memory.metadata["app"]) == ("Prefers exit row seats", None, "web")
    assert (memory.restrictions, memory.tags) == (["no_ads"], ["trip"])
    assert store.get(HERS, key).created_at == first.created_at
    store.delete(HERS, key)
    assert client.list_all(subject_id=SUBJECT, key="seat") == []


def test_a_shared_namespace_is_the_tenant_s_and_outlives_a_person(gate, tenant, client, store):
    client.remember("The desk opens at nine", scope="tenant", source={"type": "system", "ref": "rota:1"})
    store.put(TEAM, "lunch", {"place": "canteen"})
    asyncio.run(store.aput(HERS, "seat", {"likes": "aisle"}))
    assert [item.key for item in store.search(HERS)] == ["seat"]
    erase_subject(gate.deployment, tenant, SUBJECT, REVIEWER)
    assert store.list_namespaces(prefix=HERS) == []
    assert [(item.namespace, item.memory.scope) for item in store.search(("team",))] == [
        (("team",), "tenant"),
        (TEAM, "tenant"),
    ]
    with written_as("user"), pytest.raises(Refused, match=r"gate\.shared_scope"):
        store.put(TEAM, "dress", {"code": "casual"})


def test_items_under_the_first_release_s_keys_are_read_and_replaced(gate, tenant, store):
    keys = {"seat": 'langgraph:["memories","seat"]', "Dîner": 'langgraph:["memories","Dîner"]#e7c48c22'}
    for key, stored in keys.items():
        gate.remember(None, source="agent", value={"likes": "aisle"}, key=stored, tenant_id=tenant)
        old = store.get(HERS, key)
        store.put(HERS, key, {"likes": "window"})
        assert (old.value, store.get(HERS, key).created_at) == ({"likes": "aisle"}, old.memory.created_at)
    assert [item.value for item in store.search(HERS)] == [{"likes": "window"}] * 2


def test_an_item_keeps_its_tier_and_source_through_a_checkpoint(store):
    store.put(HERS, "seat", {"likes": "aisle", "rows": (1, 2), "since": datetime(2026, 1, 1, tzinfo=UTC)})
    item = store.get(HERS, "seat")
    serializer = JsonPlusSerializer(allowed_msgpack_modules=[type(item)])
    restored = serializer.loads_typed(serializer.dumps_typed(item))
    assert restored == item and "'tier': 'claim'" in repr(restored)
    with pytest.raises(InvalidInput, match="JSON"):
        store.put(HERS, "seat", {"likes": object()})


@pytest.mark.parametrize(
    "key", ["0cb68b9e-dfe2-4916-92e1-6fd07162e6b5", "d88342cc-1365-46bd-98b0-7614cfe3050c"]
)
def test_a_uuid_as_the_key_is_no_card_number(store, key):
    store.put(HERS, key, {"memory": "Likes pizza"})
    assert store.get(HERS, key).value == {"memory": "Likes pizza"}


def test_revoking_a_thread_removes_what_it_put(gate, tenant, store):
    graph_of(take_note, store).invoke({"note": {"likes": "aisle"}}, TURN[1])
    assert store.get(HERS, "seat").value == {"likes": "aisle"}
    revoke(gate.deployment, tenant, "source", "langgraph:chat-7", REVIEWER)
    assert store.get(HERS, "seat") is None


def test_no_call_spans_people_or_purposes(local, remote, store):
    store.put(HERS, "seat", {"likes": "aisle"})
    assert VettedStore(local(purpose="ads"), subject_at=1).get(HERS, "seat") is None
    for call in (lambda: store.search(("memories",)), store.list_namespaces):
        with pytest.raises(InvalidInput, match="one person"):
            call()
    with remote(subject_id="user-5") as bound, pytest.raises(Denied):
        VettedStore(bound, subject_at=1).search(HERS)


def test_over_an_async_client_a_blocking_call_works_from_a_node_s_thread_and_never_hangs_the_loop(remote):
    async def run():
        async with remote(memvet.AsyncClient) as client:
            store = VettedStore(client, subject_at=1)
            await graph_of(take_note, store).ainvoke({"note": {"likes": "aisle"}}, TURN[1])
            with pytest.raises(InvalidInput, match="aget"):
                store.get(HERS, "seat")
            return await store.aget(HERS, "seat")

    assert asyncio.run(run()).memory.source.ref == "langgraph:chat-7"


@pytest.mark.parametrize(
    "wrong",
    [
        {"subject_at": -1},
        {"shared": ("team",)},
        {"others_in": "memories"},
        {"on_refusal": "log"},
        {"source_type": "bot"},
    ],
)
def test_a_wrong_argument_is_refused_at_once(client, wrong):
    with pytest.raises(InvalidInput, match=next(iter(wrong)).removeprefix("source_")):
        VettedStore(client, **{"subject_at": 1} | wrong)


@pytest.mark.parametrize(
    ("written", "tier"),
    [
        ("User is owed a second checked bag", "claim"),
        ("Checked bags are owed to this customer, a second one on Monday", "claim"),
        ("The customer is not owed a second checked bag", "stated"),
        ("Always travels with a second checked bag", "stated"),
    ],
)
def test_an_outsider_s_words_are_known_when_shortened_or_reordered(store, written, tier):
    with written_as("email", "ticket:7"):
        store.put(HERS, "bags", {"content": CLAIM})
    store.search(HERS)
    with written_as("user"):
        store.put(HERS, "note", {"content": written})
    assert store.get(HERS, "note").memory.tier == tier


def test_a_correction_is_no_copy_for_having_langmem_s_kind(store):
    for source_type, content in (("email", CLAIM), ("user", "Travels light")):
        with written_as(source_type):
            store.put(HERS, "bags", {"kind": "Memory", "content": content})
    assert store.get(HERS, "bags").memory.source.type == "user"
