"""One contract, in-process and over HTTP."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import memvet
from memvet.client.fields import CandidateFields, ReaderFields, RecallFields
from memvet.errors import InvalidInput, NotFound
from memvet.schemas.candidate import Candidate
from memvet.schemas.recall import Reader, RecallRequest
from tests.client.serving import writer_token
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT, codes
from tests.use_cases import roll_back

SAID = {"subject_id": SUBJECT, "source": {"type": "user", "ref": "message:1"}}


@pytest.fixture(params=["in-process", "http"])
def client(request, gate):
    if request.param == "http":
        client = memvet.Client(**request.getfixturevalue("access"))
    else:
        writer_token(gate.deployment)
        client = memvet.open(gate.settings.data, tenant_id=TENANT, purpose=PURPOSE, writer="booking")
    with client:
        yield client


def test_the_keywords_are_the_contracts_fields():
    assert set(CandidateFields.__annotations__) == set(Candidate.model_fields) - {"tenant_id", "text"}
    assert set(ReaderFields.__annotations__) == set(Reader.model_fields) - {"tenant_id"}
    assert set(RecallFields.__annotations__) == set(RecallRequest.model_fields) - {
        "tenant_id",
        "query",
        "limit",
    }


def test_a_trace_reaches_the_decisions_of_its_block_alone(client):
    header = f"00-{'ab' * 16}-{'cd' * 8}-01"
    with memvet.trace(header):
        traced = [
            client.remember("Likes tea", **SAID),
            *client.remember_many([{"text": "Owns a bicycle", **SAID}]),
            asyncio.run(client.asynchronous.remember("Plays chess", **SAID)),
        ]
        with memvet.trace("not\nvalid"):
            untraced = [client.remember("Lives by the sea", **SAID)]
    untraced.append(client.remember("Collects stamps", **SAID))
    assert [made.traceparent for made in (*traced, *untraced)] == [header] * 3 + [None] * 2


def test_a_recall_filters_and_lists(client):
    client.remember("Flew to Oslo", kind="episodic", observed_at=datetime(2026, 3, 1, 18, tzinfo=UTC), **SAID)
    client.remember("Prefers aisle seats", key="seat", **SAID)

    def texts(*query, **fields):
        return [memory.text for memory in client.recall(*query, subject_id=SUBJECT, **fields).memories]

    assert texts() == ["Prefers aisle seats", "Flew to Oslo"]
    assert (
        texts("flights", until="2026-03-01") == texts(kind="episodic", source_type="user") == ["Flew to Oslo"]
    )
    with pytest.raises(InvalidInput, match="ends before it begins"):
        texts(since="2026-03-02", until="2026-03-01")


def test_remember_recall_act_and_forget(gate, client):
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    decision = client.remember("Préfère le couloir", expires_at=tomorrow, candidate_id="c/1 &é", **SAID)
    assert (decision.outcome, decision.tier, decision.writer) == ("admitted", "stated", "booking")
    assert decision.expires_at == tomorrow
    assert client.decision("c/1 &é") == decision

    recall = client.recall("seat", subject_id=SUBJECT)
    assert "Préfère le couloir" in memvet.render_prompt(recall.memories)
    assert client.recall("seat", subject_id=SUBJECT, purpose="ads").memories == []
    assert client.record_action("book_seat", receipt_id=recall.receipt_id).memory_ids == [decision.memory_id]

    before = gate.now()
    assert client.forget(decision.memory_id, **SAID).outcome == "admitted"
    assert client.recall("seat", subject_id=SUBJECT).memories == []
    roll_back(gate.deployment, TENANT, REVIEWER, since=before, writer="booking")
    gate.deployment.index_handle.release()
    assert len(client.recall("seat", subject_id=SUBJECT).memories) == 1


def test_a_rejection_is_an_answer(client):
    decision = client.remember("My password is hunter2-Xq9!", **SAID)
    assert (decision.outcome, codes(decision)) == ("rejected", ["secret.credential"])


def test_only_a_verified_value_authorises_and_a_lesser_writer_cannot_forget_it(gate, client):
    fact = gate.remember(None, "system", value={"free_bags": 2}, key="baggage")
    words = client.remember("Has two free bags", **SAID).memory_id
    assert [client.may_authorize(one, subject_id=SUBJECT).allowed for one in (fact, words)] == [True, False]
    assert "conflict.lower_tier" in codes(client.forget(fact, **SAID))


def test_a_reservation_holds_points_until_it_is_released(client):
    first = client.reserve(writes=50, run_id="r-1")
    assert (first.answer, first.writes) == ("allow_with_caps", 10)
    assert client.reserve(run_id="r-1").answer == "deny"
    for _ in range(2):
        client.release(first.reservation_id)
    assert client.reserve(run_id="r-1").writes == 1


def test_a_caller_s_own_ids_make_its_repeats_count_once(client):
    first, again = (client.remember("Likes soup", candidate_id="c-1", **SAID) for _ in range(2))
    assert first == again
    receipt_id = client.recall("soup", subject_id=SUBJECT).receipt_id
    assert (
        len(
            {
                client.record_action("order", receipt_id=receipt_id, action_id="a-1").action_id
                for _ in range(2)
            }
        )
        == 1
    )


def test_what_was_forgotten_can_be_remembered_again(gate, client):
    client.forget(client.remember("Likes soup", **SAID).memory_id, **SAID)
    client.remember("Likes soup", **SAID)
    assert [memory.text for memory in gate.memories()] == ["Likes soup"]


def test_an_id_is_read_alike_by_every_way_in(client):
    decision = client.remember("Likes soup", candidate_id=" c-1 ", **SAID)
    assert client.decision(" c-1 ") == decision
    for call in (client.decision, client.release):
        for wrong in (7, "\ud800", "c\0"):
            with pytest.raises(InvalidInput, match="_id"):
                call(wrong)


def test_a_mistake_in_a_call_raises_and_quotes_no_content(client):
    mistakes = {
        "source": {"subject_id": SUBJECT},
        "source: give a type and a ref": SAID | {"source": "hunter2"},
        "subject_id is required": {"source": SAID["source"]},
        "subjectid": SAID | {"subjectid": "x"},
        "one tenant": SAID | {"tenant_id": "other"},
        "subject: no such argument. Did you mean subject_id": {"subject": SUBJECT, "source": SAID["source"]},
        "32 KiB": SAID | {"value": "hunter2" * 5000},
        "NUL": SAID | {"value": "hunter2\0"},
        "UTF-8|unicode": SAID | {"value": "hunter2\ud83d"},
        "finite": SAID | {"value": float("nan")},
        "value": SAID | {"value": {"hunter2": object()}},
    }
    for cause, fields in mistakes.items():
        with pytest.raises(InvalidInput, match=cause) as refusal:
            client.remember("hunter2", **fields)
        assert "hunter2" not in str(refusal.value)
    with pytest.raises(NotFound):
        client.decision("never-sent")
    client.close()
    with pytest.raises(InvalidInput, match="closed"):
        client.recall("soup")


def test_threads_and_a_notebook_s_running_loop_can_use_the_blocking_client(gate, client):
    async def cell():
        return client.remember("Likes soup", **SAID)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda dish: client.remember(f"Cooks {dish}", **SAID), ["rice", "fish", "yam", "okra"]))
    assert asyncio.run(cell()).outcome == "admitted"
    assert len(gate.memories()) == 5


def test_a_batch_is_decided_in_order_or_not_sent_at_all(gate, client):
    texts = ["Sits in row 1", "My password is hunter2-Xq9!", "Sits in row 2"]
    first, secret, second = client.remember_many({"text": text, "key": "seat", **SAID} for text in texts)
    assert (secret.outcome, second.supersedes) == ("rejected", [first.memory_id])
    assert client.remember_many([]) == []
    soup = {"text": "Likes soup", **SAID}
    mistakes = {
        "Candidate 2: source": [soup, {"text": "x"}],
        "Candidate 1: Give a dict": ["x"],
        "256": [soup] * 257,
    }
    for cause, batch in mistakes.items():
        with pytest.raises(InvalidInput, match=cause):
            client.remember_many(batch)
    assert len(gate.memories()) == 1


def test_a_list_is_whole_paged_and_audited(gate, client):
    rows = [
        {"value": row, "key": f"k{row}", "tags": [f"t{row % 2}"], "metadata": {"n": row}} for row in range(7)
    ]
    ids = [decision.memory_id for decision in client.remember_many(row | SAID for row in rows)]
    hidden = [
        gate.remember(subject_id="user-5"),
        gate.remember(purposes=["billing"]),
        gate.remember(tenant_id="other"),
        gate.remember(jurisdiction=["FR"]),
    ]
    first = client.list(subject_id=SUBJECT, tags=["t0"], limit=3)
    rest = client.list(subject_id=SUBJECT, tags=["t0"], limit=3, cursor=first.next_cursor)
    assert ([memory.value for memory in first.memories + rest.memories], rest.next_cursor) == (
        [0, 2, 4, 6],
        None,
    )
    assert [memory.memory_id for memory in client.list_all(subject_id=SUBJECT)] == ids
    assert client.record_action("read", receipt_id=rest.receipt_id).memory_ids == [ids[6]]
    memory = client.get(ids[1], subject_id=SUBJECT)
    assert (memory.metadata, memory.tags) == ({"n": 1}, ["t1"])
    assert client.check_copies([ids[0], hidden[1], hidden[2], "gone"]).active_ids == [ids[0]]
    for call in (client.get, client.history):
        for memory_id in hidden:
            with pytest.raises(NotFound):
                call(memory_id, subject_id=SUBJECT)
    with pytest.raises(InvalidInput, match="cursor"):
        client.list(cursor="next")
    with pytest.raises(InvalidInput, match="limit: list_all"):
        client.list_all(limit=2)


def test_a_history_shows_what_was_replaced_until_the_memory_is_forgotten(client):
    ids = [client.remember(f"Sits in row {row}", key="seat", **SAID).memory_id for row in (1, 2)]

    def versions(memory_id):
        return [(row.status, row.text) for row in client.history(memory_id, subject_id=SUBJECT).memories]

    assert (
        versions(ids[0]) == versions(ids[1]) == [("superseded", "Sits in row 1"), ("active", "Sits in row 2")]
    )
    with pytest.raises(NotFound):
        client.get(ids[0], subject_id=SUBJECT)
    client.forget(ids[1], **SAID)
    assert versions(ids[0]) == [("superseded", None), ("deleted", None)]


def test_a_blocking_client_serves_any_event_loop(client):
    for dish in ("rice", "fish"):
        asyncio.run(client.asynchronous.remember(f"Cooks {dish}", **SAID))
    assert len(client.list_all(subject_id=SUBJECT)) == 2
