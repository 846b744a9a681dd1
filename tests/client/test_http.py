import asyncio
import socket

import pytest

import memvet
from memvet.errors import Denied, InvalidInput, MemvetError, Unavailable
from tests.harness import PURPOSE, SUBJECT, TENANT
from tests.use_cases import get_receipt, trace

SAID = {"subject_id": SUBJECT, "source": {"type": "user", "ref": "message:1"}}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr("memvet.client.http._FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture
def client(access):
    with memvet.Client(**access) as client:
        yield client


def test_the_async_client_runs_calls_side_by_side(access):
    async def converse():
        async with memvet.AsyncClient(**access) as client:
            await asyncio.gather(*(client.remember(f"Cooks {dish}", **SAID) for dish in ("rice", "fish")))
            return await client.recall("cooking", subject_id=SUBJECT)

    assert {memory.text for memory in asyncio.run(converse()).memories} == {"Cooks rice", "Cooks fish"}


def test_a_write_or_an_action_whose_answer_is_lost_counts_once(gate, server, client):
    server.faults += ["lost", 503, "lost"]
    decision = client.remember("Likes soup", **SAID)
    assert (server.requests, decision.repeat) == (4, False)
    assert len(trace(gate.deployment, TENANT, decision.memory_id).writes) == 1

    receipt_id = client.recall("soup", subject_id=SUBJECT).receipt_id
    server.faults += ["lost"]
    client.record_action("order", receipt_id=receipt_id)
    assert len(get_receipt(gate.deployment, TENANT, receipt_id).actions) == 1


def test_a_reservation_is_asked_again_only_if_the_server_did_nothing(server, client):
    server.faults += [429, "lost"]
    with pytest.raises(Unavailable):
        client.reserve(run_id="r-1")
    assert server.requests == 2


def test_retries_end(server, client):
    server.faults += [503] * 10
    with pytest.raises(Unavailable):
        client.recall("soup")
    assert server.requests == 5


@pytest.mark.parametrize("listening", [False, True], ids=["refuses", "never answers"])
def test_a_server_that_is_down_is_unavailable(listening):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        with (
            memvet.Client(url, token="t", tenant_id=TENANT, purpose=PURPOSE, timeout=0.3) as client,
            pytest.raises(Unavailable, match="did not answer"),
        ):
            client.recall("soup")


def test_a_wrong_token_or_tenant_is_denied_without_a_retry(server, access):
    for wrong in ({"token": "wrong"}, {"tenant_id": "other"}):
        with memvet.Client(**access | wrong) as client, pytest.raises(Denied):
            client.recall("soup")
    assert server.requests == 2


@pytest.mark.parametrize("status", [200, 302, 500])
def test_an_answer_from_something_else_stays_inside_the_exception_tree(server, client, status):
    server.faults.append(status)
    with pytest.raises(MemvetError, match="Check the URL"):
        client.recall("soup")


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "127.0.0.1:8470"},
        {"url": "http://me:hunter2@127.0.0.1"},
        {"token": ""},
        {"token": "hunter2\nX: y"},
        {"tenant_id": "*"},
        {"timeout": 0},
        {"timeout": None},
        {"url": None},
    ],
)
def test_a_wrong_setting_fails_when_the_client_is_made(wrong):
    with pytest.raises(InvalidInput) as refusal:
        memvet.Client(
            **{"url": "http://127.0.0.1", "token": "t", "tenant_id": TENANT, "purpose": PURPOSE} | wrong
        )
    assert "hunter2" not in str(refusal.value)
