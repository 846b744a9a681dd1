"""Waiting writes leave threads for recalls, in the server and in the embedded client."""

import asyncio

import httpx

from memvet.integrations.local import LocalStores
from memvet.services.access.tokens import issue_token
from memvet.web.app import create_app
from tests.harness import PURPOSE, SUBJECT, TENANT, candidate

WRITES = 45  # More than either has threads.


def beside_waiting_writes(gate, write, recall):
    async def both():
        with gate.deployment.write():
            writes = [asyncio.create_task(write(f"Stayed in room {number}")) for number in range(WRITES)]
            for _ in range(5):  # By the last, every write has gone as far as it can.
                answer = await asyncio.wait_for(recall(), 30)
            assert not any(task.done() for task in writes)
        await asyncio.gather(*writes)
        return answer

    return asyncio.run(both())


def test_the_server_recalls_while_writes_wait(gate):
    gate.remember()
    token = issue_token(gate.deployment, name="admin", role="operator", tenants=("*",)).token
    http = httpx.AsyncClient(
        transport=httpx.ASGITransport(create_app(gate.deployment)),
        base_url="http://127.0.0.1",
        headers={"Authorization": f"Bearer {token}"},
    )
    asked = {"tenant_id": TENANT, "subject_id": SUBJECT, "purpose": PURPOSE, "query": "aisle seats"}
    answer = beside_waiting_writes(
        gate,
        lambda text: http.post("/v1/candidates", json=candidate(text, tenant_id="other")),
        lambda: http.post("/v1/recall", json=asked),
    )
    assert len(answer.json()["memories"]) == 1


def test_the_embedded_client_recalls_while_writes_and_a_sweep_wait(gate):
    gate.remember()
    gate.remember("Is comparing fares", kind="working", scope="run", run_id="r-1")
    gate.advance(days=2)
    stores = LocalStores(gate.deployment)
    client, source = stores.client(None, TENANT, PURPOSE), {"type": "user", "ref": "message:0"}
    answer = beside_waiting_writes(
        gate,
        lambda text: client.remember(text, subject_id="another", source=source),
        lambda: client.recall("aisle seats", subject_id=SUBJECT),
    )
    stores.close()
    assert len(answer.memories) == 1
