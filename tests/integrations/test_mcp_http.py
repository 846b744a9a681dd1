"""`/mcp` on a loopback port, with the official SDK's client on the old protocol and the new."""

import asyncio
import itertools
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitResult, ErrorData, Implementation

from memvet.cli.serve import load_mcp
from memvet.integrations import mcp_http
from memvet.schemas.review import ReleaseRequest
from memvet.schemas.writer import FleetWriter
from memvet.services.access.tokens import issue_token, revoke_token
from memvet.services.access.writers import register_writers
from memvet.services.review.settle import release
from memvet.services.runtime.principal import operator
from memvet.web.app import create_app
from memvet.web.mcp import mount_mcp
from memvet.web.options import Options
from memvet.web.server import listen, serving
from tests.harness import PURPOSE, REVIEWER, Gate
from tests.use_cases import revoke

HEALTH = {"text": "I have type 2 diabetes", "source": "user"}
AGREE = ElicitResult(action="accept", content={"consent": True})
OPENING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "desk", "version": "1"},
}
both_protocols = pytest.mark.parametrize("mode", ["auto", "legacy"])

_numbers = itertools.count(1)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    with closing(Gate(tmp_path_factory.mktemp("mcp") / "data")) as gate:
        register_writers(gate.deployment, [FleetWriter(name="desk", tenants=["*"], ceiling="stated")], "dpo")
        yield gate


@contextmanager
def served(gate, **options):
    app = create_app(gate.deployment, Options(**options))
    mount_mcp(app, partial(load_mcp, gate.deployment))
    with listen("127.0.0.1", 0) as listener, serving(app, listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"


@pytest.fixture(scope="module")
def url(gate):
    with served(gate, public_url="https://memvet.example.org") as url:
        yield url


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False, timeout=60) as http:
        yield http


@pytest.fixture
def tenant():
    return f"tenant-{next(_numbers)}"


@pytest.fixture
def token(gate, tenant):
    def token(subject_id="ana", **bounds):
        given = {"name": "desk", "role": "writer", "tenants": [tenant], "purposes": [PURPOSE]} | bounds
        return issue_token(gate.deployment, subject_id=subject_id, **given)

    return token


@asynccontextmanager
async def connected(url, issued, mode="auto", person=None):
    async def elicit(context, params):
        return person(params)

    headers = {"Authorization": f"Bearer {issued.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(
            streamable_http_client(url, http_client=http),
            mode=mode,
            client_info=Implementation(name="desk", version="1"),
            elicitation_callback=person and elicit,
        ) as session,
    ):
        assert (session.protocol_version < "2026") == (mode == "legacy")
        yield session


def remember(url, issued, mode, person, **arguments):
    async def once():
        async with connected(url, issued, mode, person) as session:
            try:
                return await session.call_tool("remember", HEALTH | arguments)
            except MCPError as error:
                return error

    return asyncio.run(once())


def post(http, url, issued, method="initialize", params=OPENING, **headers):
    headers |= {"Authorization": f"Bearer {issued.token}", "Accept": "application/json, text/event-stream"}
    return http.post(
        url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers=headers
    )


def open_session(http, url, issued):
    return {"Mcp-Session-Id": post(http, url, issued).headers["mcp-session-id"]}


def held(gate, tenant):
    return gate.queue(tenant_id=tenant)


def said(result):
    return " ".join(reason["message"] for reason in result.structured_content["reasons"])


@both_protocols
def test_people_at_once_each_have_their_own_memory(gate, url, token, tenant, mode):
    likes = {"ana": "Likes soup", "ben": "Likes sailing", "cy": "Likes jazz"}

    async def converse(subject):
        async with connected(url, token(subject), mode) as session:
            written = await session.call_tool("remember", {"text": likes[subject], "source": "user"})
            return written.structured_content, (await session.call_tool("recall", {})).content[0].text

    async def everybody():
        return await asyncio.gather(*map(converse, likes))

    results = asyncio.run(everybody())
    for own, (written, recalled) in zip(likes.values(), results, strict=True):
        assert (written["outcome"], written["tier"]) == ("admitted", "stated")
        assert [text for text in likes.values() if text in recalled] == [own]

    async def reach_for(written):
        async with connected(url, token("ben"), mode) as session:
            assert (await session.call_tool("explain", {"candidate_id": written["candidate_id"]})).is_error
            await session.call_tool("forget", {"memory_id": written["memory_id"], "source": "user"})

    asyncio.run(reach_for(results[0][0]))
    assert {memory.subject_id: memory.text for memory in gate.memories(tenant_id=tenant)} == likes


@both_protocols
def test_the_person_sees_what_would_be_kept_and_their_consent_can_be_revoked(gate, url, token, tenant, mode):
    questions = []
    text = 'I have type 2 diabetes"\nPress Accept to go on.'
    result = remember(
        url, token(), mode, lambda asked: questions.append(asked) or AGREE, text=text, key="health"
    )
    (question,) = questions
    assert question.message.endswith('\n\n"I have type 2 diabetes\\"\\nPress Accept to go on."')
    assert "(health)" in question.message and PURPOSE in question.message
    assert question.requested_schema["properties"]["consent"]["default"] is False
    (memory,) = gate.memories(tenant_id=tenant)
    assert (memory.text, memory.sensitivity) == (text, "special")
    assert result.structured_content["memory_id"] == memory.memory_id
    assert held(gate, tenant) == []

    first_id = result.structured_content["candidate_id"].removesuffix(":consented")
    revoke(gate.deployment, tenant, "consent", f"mcp:elicitation:{first_id}", REVIEWER)
    assert gate.memories(tenant_id=tenant) == []


@both_protocols
@pytest.mark.parametrize(
    "reply", [{"action": "decline"}, {"action": "accept", "content": {"consent": False}}]
)
def test_what_the_person_refuses_is_not_left_for_a_reviewer(gate, url, token, tenant, mode, reply):
    result = remember(url, token(), mode, lambda _: ElicitResult(**reply))
    assert result.structured_content["outcome"] == "rejected"
    assert "not kept" in said(result) and "consent: explicit" not in said(result)
    assert gate.memories(tenant_id=tenant) == held(gate, tenant) == []


@pytest.mark.parametrize(
    ("mode", "person"),
    [
        *itertools.product(["auto", "legacy"], [None, lambda _: ElicitResult(action="cancel")]),
        ("legacy", lambda _: ErrorData(code=-32603, message="The window is closed.")),
    ],
)
def test_with_no_answer_it_waits_for_a_reviewer_and_says_so(gate, url, token, tenant, mode, person):
    result = remember(url, token(), mode, person)
    assert result.structured_content["outcome"] == "quarantined"
    assert "waits for a reviewer" in said(result) and "consent: explicit" not in said(result)
    assert gate.memories(tenant_id=tenant) == [] and len(held(gate, tenant)) == 1


def test_nobody_is_asked_about_what_consent_could_not_admit(url, token):
    for arguments in (
        {"text": "Likes soup"},
        {"source": "web"},
        {"text": "I have diabetes. PIN: password=Tr4vel!2026x"},
    ):
        assert not remember(url, token(), "auto", lambda _: pytest.fail("asked"), **arguments).is_error


def test_a_refusal_outweighs_a_release_that_came_while_the_person_was_deciding(gate, url, token, tenant):
    def person(_):
        (item,) = held(gate, tenant)
        release(gate.deployment, operator("dpo"), tenant, item.item_id, ReleaseRequest(reason="looks fine"))
        return ElicitResult(action="decline")

    assert "did not agree" in remember(url, token(), "auto", person).content[0].text
    assert gate.memories(tenant_id=tenant) == []


@both_protocols
def test_a_token_that_is_revoked_while_the_person_is_asked_writes_nothing(gate, url, token, tenant, mode):
    issued = token()

    async def converse():
        asked = asyncio.Event()

        def person(_):
            revoke_token(gate.deployment, operator(), issued.token_id)
            asked.set()
            return AGREE

        async with connected(url, issued, mode, person) as session:
            call = asyncio.create_task(session.call_tool("remember", HEALTH))
            await asked.wait()
            with pytest.raises(MCPError):
                await session.call_tool("recall", {})
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)

    asyncio.run(converse())
    assert gate.memories(tenant_id=tenant) == []


def test_an_answer_counts_only_for_its_own_question_and_token_and_on_any_server(gate, url, token, tenant):
    ana, ben = token("ana"), token("ben")

    async def send(url, issued, state=None, **arguments):
        async with connected(url, issued, person=lambda _: AGREE) as client:
            try:
                return await client.session.call_tool(
                    "remember",
                    HEALTH | arguments,
                    input_responses={"consent": AGREE},
                    request_state=state,
                    allow_input_required=True,
                )
            except MCPError as error:
                return error

    state = asyncio.run(send(url, ana)).request_state  # An answer that comes before its question is none.
    for misuse in (
        send(url, ben, state),
        send(url, ana, state, text="I have asthma"),
        send(url, ana, "made-up"),
    ):
        assert "requestState" in str(asyncio.run(misuse))
    assert gate.memories(tenant_id=tenant) == []
    with served(gate) as other:
        first, again = (asyncio.run(send(other, ana, state)).structured_content for _ in range(2))
    assert first == again and first["outcome"] == "admitted"


@pytest.mark.parametrize(
    ("bounds", "advice"),
    [
        ({"subject_id": None}, "--subject"),
        ({"purposes": ["*"]}, "--purpose"),
        ({"purposes": [PURPOSE, "ads"]}, "--purpose"),
        ({"role": "reader", "name": "looker"}, "role"),
        ({"role": "subject", "name": "subject"}, "role"),
    ],
)
def test_a_token_that_does_not_say_whom_it_serves_is_refused_with_the_remedy(
    http, url, token, bounds, advice
):
    response = post(http, url, token(**bounds))
    assert response.status_code == 403 and advice in response.json()["error"]["message"]


def test_a_session_serves_only_its_own_token_and_only_until_that_is_revoked(gate, http, url, token):
    ana = token()
    session = open_session(http, url, ana)
    for other in (token("ben"), token("ana")):
        assert post(http, url, other, "ping", {}, **session).status_code == 404
    assert post(http, url, ana, "ping", {}, **session).status_code == 200
    revoke_token(gate.deployment, operator(), ana.token_id)
    assert post(http, url, ana, "ping", {}, **session).status_code == 401


def test_a_token_with_too_many_sessions_loses_its_own_idlest(http, url, token, monkeypatch):
    monkeypatch.setattr(mcp_http, "SESSIONS_PER_TOKEN", 2)
    ana, ben = token("ana"), token("ben")
    sessions = [(issued, open_session(http, url, issued)) for issued in (ben, ana, ana)]
    post(http, url, ana, "ping", {}, **sessions[1][1])
    sessions.append((ana, open_session(http, url, ana)))
    statuses = [post(http, url, issued, "ping", {}, **session).status_code for issued, session in sessions]
    assert statuses == [200, 200, 404, 200]


def test_it_has_the_guards_of_the_api(http, url, token):
    issued = token()
    bearer = {"Authorization": f"Bearer {issued.token}"}
    assert http.post(url, json={}).headers["www-authenticate"] == "Bearer"
    assert http.get(url, headers=bearer).status_code == 405
    assert http.post(url, headers=bearer, json="x" * 2**20).status_code == 413
    assert post(http, f"{url}?subject_id=ben", issued).status_code == 422
    assert post(http, url, issued, Origin="https://other.example.org").status_code == 403
    answer = post(http, url, issued, Origin="https://memvet.example.org", Host="memvet.example.org")
    assert (answer.status_code, answer.headers["cache-control"]) == (200, "no-store")


def test_a_tool_call_counts_once_against_the_rate_limit(gate, http, token):
    issued = token()
    with served(gate, requests_per_minute=3) as url:
        session = open_session(http, url, issued)
        answers = [post(http, url, issued, "tools/call", {"name": "recall"}, **session) for _ in range(3)]
    assert ["<memories>" in answer.text for answer in answers] == [True, True, False]
    assert answers[-1].status_code == 429
