import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, Implementation

from memvet.errors import InvalidInput
from memvet.integrations.local import LocalStores
from memvet.integrations.mcp import build_server, embedded, label_of
from memvet.schemas.writer import FleetWriter, Writer
from memvet.services.access.writers import get_writer, list_writers, register_writers, revoke_writer
from memvet.services.bootstrap import open_deployment
from memvet.services.review.grants import answer_writer
from tests.client.serving import serving, writer_token
from tests.harness import PURPOSE, REVIEWER, SUBJECT, TENANT


@pytest.fixture
def serve(gate):
    """Each server has a deployment of its own on the one folder, as each client's process would."""
    deployments = []

    def serve(writer=None, tenant=TENANT, subject=SUBJECT):
        deployments.append(LocalStores(open_deployment(gate.settings)))
        return build_server(embedded(deployments[-1], tenant, subject, PURPOSE, writer))

    yield serve
    for deployment in deployments:
        deployment.close()


def connected(server, name="desk", **options):
    return Client(server, client_info=Implementation(name=name, version="1"), **options)


def call(server, tool, *, client="desk", mode="auto", **arguments):
    async def once():
        async with connected(server, client, mode=mode) as session:
            return await session.call_tool(tool, arguments)

    return asyncio.run(once())


def answer(*arguments, **keywords):
    result = call(*arguments, **keywords)
    assert not result.is_error, result.content
    return result.structured_content


async def agree(context, params):
    return ElicitResult(action="accept", content={"consent": True})


def allow(gate, writer="mcp:desk", allowed=True):
    answer_writer(gate.deployment, TENANT, SUBJECT, writer, REVIEWER, allowed=allowed)
    gate.deployment.index_handle.release()  # As the command does when it ends.


def test_no_tool_takes_a_tenant_subject_or_writer(serve):
    async def tools():
        async with connected(serve()) as session:
            return (await session.list_tools()).tools

    listed = asyncio.run(tools())
    assert [tool.input_schema["additionalProperties"] for tool in listed] == [False] * 4
    assert {tool.name for tool in listed if tool.annotations.destructive_hint} == {"remember", "forget"}
    assert {tool.name: sorted(tool.input_schema["properties"]) for tool in listed} == {
        "remember": ["key", "source", "source_ref", "text"],
        "recall": sorted(
            [
                "budget",
                "category",
                "include_unrelated",
                "key",
                "kind",
                "limit",
                "newest",
                "query",
                "rerank",
                "since",
                "source_type",
                "until",
            ]
        ),
        "forget": ["memory_id", "source"],
        "explain": ["candidate_id"],
    }


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_new_client_makes_claims_that_wait_for_the_subject(gate, serve, mode):
    server = serve()
    held = answer(server, "remember", text="Prefers aisle seats", source="user", mode=mode)
    assert (held["outcome"], held["writer"]) == ("quarantined", "mcp:desk")
    assert "gate.first_write" in [reason["code"] for reason in held["reasons"]]
    assert "aisle" not in call(server, "recall", query="seat").content[0].text

    allow(gate)
    released = answer(server, "explain", candidate_id=held["candidate_id"])
    assert (released["outcome"], released["tier"]) == ("admitted", "claim")
    recalled = call(server, "recall", query="seat").content[0].text
    assert "Prefers aisle seats" in recalled and '"is":"claim"' in recalled

    assert answer(server, "forget", memory_id=released["memory_id"])["outcome"] == "admitted"
    assert gate.memories() == []


def test_a_subject_s_answer_is_for_one_client_and_one_subject(gate, serve):
    allow(gate)
    allow(gate, "mcp:pushy", allowed=False)
    server = serve()
    outcomes = [
        answer(server, "remember", text="Likes soup", client=one)["outcome"]
        for one in ("desk", "ide", "pushy")
    ]
    assert outcomes == ["admitted", "quarantined", "rejected"]
    assert answer(serve(subject="user-5"), "remember", text="Likes soup")["outcome"] == "quarantined"


def test_arguments_cannot_redirect_a_call(gate, serve):
    allow(gate)
    theirs = gate.remember("Prefers window seats", subject_id="user-5")
    gate.remember("The booking agent's seat notes", source="agent", scope="agent", agent_id="mcp:desk")
    gate.deployment.index_handle.release()
    server = serve()
    for tool, given, unknown in [
        ("remember", {"text": "Likes soup"}, "consent"),
        ("remember", {"text": "Likes soup"}, "context"),
        ("recall", {}, "subject_id"),
        ("forget", {"memory_id": theirs}, "writer"),
        ("explain", {"candidate_id": "c-1"}, "tenant_id"),
    ]:
        refusal = call(server, tool, **given, **{unknown: "explicit"})
        assert refusal.is_error and f"{unknown}: no such argument" in refusal.content[0].text
    assert "Tr4vel" not in call(server, "recall", **{"Tr4vel!2026x": 1}).content[0].text
    assert gate.memories(subject_id=SUBJECT) == []
    assert "seat" not in call(server, "recall", query="seat").content[0].text
    assert answer(server, "forget", memory_id=theirs)["outcome"] == "rejected"
    assert call(server, "remember", text="Likes tea", source="system").is_error


@pytest.mark.parametrize("name", ["operator", "subject", "crm", "mcp:crm"])
def test_a_client_cannot_take_another_writer_s_name(gate, serve, name):
    register_writers(gate.deployment, [FleetWriter(name="crm", tenants=["*"], ceiling="verified")], "dpo")
    held = answer(serve(), "remember", text="Likes soup", source="user", client=name)
    assert (held["outcome"], held["tier"], held["writer"]) == ("quarantined", "claim", label_of(name))
    assert held["writer"] != name


@pytest.mark.parametrize("standing", [{"ceiling": "stated"}, {"ask_subject": False}, {"scopes": ["tenant"]}])
def test_a_raised_standing_needs_the_name_in_the_configuration(gate, serve, standing):
    server = serve()
    answer(server, "remember", text="Likes soup")
    raised = FleetWriter(**{"name": "mcp:desk", "tenants": [TENANT], "ask_subject": True} | standing)
    register_writers(gate.deployment, [raised], "dpo")
    refusal = call(server, "remember", text="Likes tea")
    assert refusal.is_error and "--writer" in refusal.content[0].text
    assert answer(serve("mcp:desk"), "remember", text="Likes tea")["writer"] == "mcp:desk"


def test_a_configured_writer_keeps_its_standing_and_the_client_is_still_named(gate, serve):
    register_writers(gate.deployment, [FleetWriter(name="laptop", tenants=[TENANT], ceiling="stated")], "dpo")
    answer(serve("laptop"), "remember", text="Likes soup", source="user")
    (memory,) = gate.memories()
    assert (memory.writer, memory.agent_id, memory.tier) == ("laptop", "mcp:desk", "stated")


def test_a_configured_writer_that_is_new_starts_like_any_client(gate, serve):
    assert answer(serve("laptop"), "remember", text="Likes soup")["outcome"] == "quarantined"
    with pytest.raises(InvalidInput, match="reserved"):
        serve("Operator")


def test_one_client_can_serve_two_tenants(gate, serve):
    for tenant in (TENANT, "other"):
        assert answer(serve(tenant=tenant), "remember", text="Likes soup")["outcome"] == "quarantined"
    assert get_writer(gate.deployment, "mcp:desk").tenants == (TENANT, "other")


def test_a_revoked_client_can_neither_write_nor_read(gate, serve):
    server = serve()
    answer(server, "remember", text="Likes soup")
    revoke_writer(gate.deployment, "mcp:desk", "dpo")
    for result in (call(server, "remember", text="Likes tea"), call(server, "recall", query="soup")):
        assert result.is_error and "revoked" in result.content[0].text


def test_a_client_cannot_see_another_s_decision(serve):
    server = serve()
    held = answer(server, "remember", text="Likes soup")
    assert call(server, "explain", candidate_id=held["candidate_id"], client="ide").is_error


def test_every_name_makes_a_valid_label_of_its_own():
    names = ["", "desk", "Desk App", "Desk-App", "助手", "助理", "x" * 500, "x" * 501, "a\nb"]
    assert len({Writer(name=label_of(name), tenants=["*"]).name for name in names}) == len(names)


def test_a_name_that_holds_a_card_number_is_not_registered(gate, serve):
    assert call(serve(), "recall", query="soup", client="4111 1111 1111 1111").is_error
    assert list_writers(gate.deployment) == []


def test_two_clients_share_one_folder_and_one_of_them_is_the_command(gate, serve):
    allow(gate)
    allow(gate, "mcp:ide")
    options = [
        "--tenant",
        TENANT,
        "--subject",
        SUBJECT,
        "--purpose",
        PURPOSE,
        "--data",
        str(gate.settings.data),
    ]
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "memvet", "mcp", *options], env=dict(os.environ)
    )

    async def both():
        async with (
            connected(command, "desk", elicitation_callback=agree) as desk,
            connected(serve(), "ide") as ide,
        ):
            await desk.call_tool("remember", {"text": "I have type 2 diabetes", "source": "user"})
            await desk.call_tool("remember", {"text": "Prefers aisle seats"})
            await ide.call_tool("remember", {"text": "Likes soup"})
            return await asyncio.gather(*(one.call_tool("recall", {"query": "likes"}) for one in (desk, ide)))

    for result in asyncio.run(both()):
        assert "aisle" in result.content[0].text and "soup" in result.content[0].text
    assert [one.writer for one in gate.memories()].count("mcp:desk") == 2
    assert {one.writer for one in gate.memories()} == {"mcp:desk", "mcp:ide"}


def test_beside_a_server_the_command_writes_as_the_token_s_writer(gate):
    token = writer_token(gate.deployment, "laptop", ceiling="claim", ask_subject=True)
    gate.deployment.index_handle.index()

    async def converse(url):
        options = ["--tenant", TENANT, "--subject", SUBJECT, "--purpose", PURPOSE, "--url", url]
        command = StdioServerParameters(
            command=sys.executable, args=["-m", "memvet", "mcp", *options], env={"MEMVET_TOKEN": token}
        )
        async with connected(command, "operator") as session:
            held = (await session.call_tool("remember", {"text": "Likes soup"})).structured_content
            allow(gate, "laptop")
            later = await session.call_tool("explain", {"candidate_id": held["candidate_id"]})
            return held, later.structured_content, await session.call_tool("recall", {"query": "soup"})

    with serving(gate.deployment) as server:
        held, later, recalled = asyncio.run(converse(server.url))
    assert (held["outcome"], later["outcome"]) == ("quarantined", "admitted")
    assert "Likes soup" in recalled.content[0].text
    assert [(one.writer, one.agent_id) for one in gate.memories()] == [("laptop", "mcp:operator")]


def test_recall_filters_lists_and_keeps_a_budget(gate, serve):
    gate.remember("Flew to Oslo", kind="episodic")
    gate.remember("Prefers aisle seats", key="seat")
    server = serve()
    assert "Oslo" not in call(server, "recall", query="flights", key="seat").content[0].text
    block = call(server, "recall", budget=300).content[0].text
    assert len(block) <= 300 and "aisle" in block and '{"left_out":1}' in block
    assert "write it as 2026-03-01" in call(server, "recall", since="yesterday").content[0].text
