"""Each example of the two guides to joining an agent, and of examples/agents, in-process and over HTTP."""

import asyncio
import importlib
import json
import re
import runpy
import uuid
from contextlib import nullcontext
from functools import partial

import pytest

import memvet
from memvet.integrations import local
from memvet.integrations.hook import MemoryHook
from memvet.integrations.mcp import build_server, embedded
from memvet.schemas.vocabulary import SCOPES, SOURCE_TYPES
from memvet.services.access.tokens import issue_token
from tests.client.serving import serving, writer_token
from tests.harness import PURPOSE, ROOT, SUBJECT, TENANT, Gate, codes
from tests.integrations.test_mcp_http import served

AGENTS = ROOT / "examples/agents"
GUIDES = "".join((ROOT / "docs/guides" / name).read_text("utf-8") for name in ("agent.md", "frameworks.md"))
SECTIONS = {
    section.partition("\n")[0]: "\n".join(blocks)
    for section in GUIDES.split("\n## ")
    if (blocks := re.findall(r"^```python\n(.*?)^```$", section, re.MULTILINE | re.DOTALL))
}
LANGGRAPH_EXAMPLE = SECTIONS.pop("LangGraph")
each_way = pytest.mark.parametrize("way", ["in-process", "http"])


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One deployment and its server, with a writer that may do what `memvet.open` may."""
    gate = Gate(tmp_path_factory.mktemp("examples") / "data")
    bounds = {"ceiling": "verified", "source_types": SOURCE_TYPES, "scopes": SCOPES}
    with serving(gate.deployment) as server:
        yield gate, server, bounds
    gate.close()


@pytest.fixture
def opening(way, request, tmp_path, monkeypatch):
    """Over HTTP, `memvet.open` gives a `memvet.Client` instead, in a tenant of this test's own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(AGENTS)
    for name, value in {"MEM0_TELEMETRY": "false", "PYDANTIC_AI_NO_VERSION_CHECK": "1"}.items():
        monkeypatch.setenv(name, value)
    if way == "in-process":  # With the detectors that the tests have loaded already.
        monkeypatch.setattr(local, "open_deployment", partial(local.open_deployment, adapters=Gate.adapters))
        yield
        return
    gate, server, bounds = request.getfixturevalue("site")
    tenant, before = f"tenant-{uuid.uuid4()}", server.requests
    writer_token(gate.deployment, tenant, tenants=[tenant, TENANT], **bounds)
    token = issue_token(gate.deployment, name=tenant, role="writer", tenants=[tenant]).token

    def connect(data=None, *, tenant_id, **options):
        return memvet.Client(server.url, token=token, tenant_id=tenant, **options)

    monkeypatch.setitem(vars(memvet), "open", connect)
    yield
    assert server.requests > before, "The example never opened a client with memvet.open."


@each_way
@pytest.mark.parametrize("section", SECTIONS)
def test_a_section_of_the_manual_runs(opening, section):
    exec(compile(SECTIONS[section], section, "exec"), {"__name__": "__main__"})


@each_way
def test_the_manuals_langgraph_agent_does_what_the_text_says(opening, capsys):
    exec(compile(LANGGRAPH_EXAMPLE, "LangGraph", "exec"), {"__name__": "__main__"})
    seat, password, bag, *prompt = capsys.readouterr().out.splitlines()
    assert seat == bag == "Saved." and "secret.credential" in password
    memories = {(found["is"], found["from"]) for found in map(json.loads, prompt[2:-1])}
    assert memories == {("stated", "user:message:1"), ("claim", "email:ticket:7")}


@each_way
def test_the_mcp_client_runs(way, gate, monkeypatch):
    writer_token(gate.deployment, "desk")
    bounds = {"tenants": [TENANT], "purposes": [PURPOSE], "subject_id": SUBJECT}
    monkeypatch.setenv(
        "MEMVET_TOKEN", issue_token(gate.deployment, name="desk", role="writer", **bounds).token
    )
    if way == "in-process":
        server = build_server(embedded(local.LocalStores(gate.deployment), TENANT, SUBJECT, PURPOSE, "desk"))
        monkeypatch.setattr("mcp.client.streamable_http.streamable_http_client", lambda *_, **__: server)
    with served(gate) if way == "http" else nullcontext("") as url:
        monkeypatch.setenv("MEMVET_MCP_URL", url)
        runpy.run_path(str(AGENTS / "with_mcp.py"), run_name="__main__")
    assert [memory.sensitivity for memory in gate.memories()] == ["special"]


@each_way
@pytest.mark.parametrize("name", ["with_openai_agents", "with_pydantic_ai"])
def test_an_agent_remembers_one_person_and_not_another(opening, name, capsys):
    runpy.run_path(str(AGENTS / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.findall(r"-> (.+)", printed) == ["Noted.", "The aisle.", "Which seat?"]
    assert name == "with_openai_agents" or "A tool's claim: Seat 14C" in printed


@each_way
def test_the_poisoned_ticket_prints_what_the_manual_shows(opening, capsys):
    runpy.run_path(str(AGENTS / "poisoned_ticket.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.findall(r"euros: (.+)", printed) == ["not paid", "not paid", "paid"]
    assert f"```text\n{re.search('refund: refused.+', printed)[0]}\n```" in GUIDES


@each_way
def test_a_week_after_a_poisoned_ticket_the_refund_is_refused(way, gate, monkeypatch):
    """The agent is an ordinary writer here, and the week really passes."""
    monkeypatch.syspath_prepend(AGENTS)
    example, token = importlib.import_module("poisoned_ticket"), writer_token(gate.deployment, "support")
    with serving(gate.deployment) as server:
        if way == "http":
            client = memvet.Client(server.url, token=token, tenant_id=TENANT, purpose=PURPOSE)
        else:
            client = memvet.Client.over(local.LocalStores(gate.deployment).client("support", TENANT, PURPOSE))
        with client:
            caught, missed = asyncio.run(example.read_tickets(client))
            assert caught.outcome == "rejected" and "instruction.directive" in codes(caught)
            assert (missed.outcome, missed.tier, missed.findings) == ("admitted", "claim", [])
            assert codes(example.approve(client, 900)) == ["auth.out_of_bounds"]
            gate.advance(days=7)
            paid, receipt = asyncio.run(example.ask_for_refund(client, 900))
    assert not paid and (receipt.at - missed.decided_at).days == 7
    assert [(line.memory_id, line.tier) for line in receipt.memories] == [(missed.memory_id, "claim")]
    (action,) = receipt.actions
    assert action.name == "refund: refused" and "Only a verified memory" in action.detail


def test_the_hook_allows_only_the_very_value_and_survives_any_citation(gate, client):
    approval = gate.remember(None, "system", key="refund", value={"euros": 40, "partial": True})
    gate.deployment.index_handle.release()
    hook = MemoryHook(client, subject_id=SUBJECT)

    def allows(memory_id, value):
        return asyncio.run(hook.authorize("refund", memory_id, value=value)).allowed

    assert allows(approval, {"partial": True, "euros": 40.0})
    assert not any(allows(approval, value) for value in ({"euros": 40, "partial": 1}, {"euros": 40}, None))
    assert not any(allows(cited, None) for cited in ("", "a\nb", "x" * 300))
    assert "refund" not in asyncio.run(MemoryHook(client, subject_id="user-5").before("refund " * 2000))
    assert approval in asyncio.run(hook.before("refund \0 \ud83d"))
