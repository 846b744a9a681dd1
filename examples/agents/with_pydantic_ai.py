"""memvet in Pydantic AI. The model is scripted, so this needs no key and calls no provider."""

import asyncio
import os
import tempfile

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

import memvet
from memvet.integrations.hook import MemoryHook


async def turn(agent, hook, prompt):
    """Run one turn with memory. Tools find the hook as their `context.deps`."""
    result = await agent.run(prompt, deps=hook, instructions=await hook.before(prompt))
    messages = [{"role": "user", "content": prompt}]
    for part in (part for message in result.new_messages() for part in message.parts):
        if isinstance(part, ToolReturnPart):
            messages.append({"role": "tool", "name": part.tool_name, "content": part.model_response_str()})
        elif isinstance(part, TextPart):
            messages.append({"role": "assistant", "content": part.content})
    return result.output, await hook.after(messages)


def seat_map() -> str:
    """Look at the free seats."""
    return "Seat 14C on flight NS204 is free."


def scripted(messages, info):
    said = messages[-1].parts[-1]
    if isinstance(said, ToolReturnPart):
        return ModelResponse([TextPart("Noted.")])
    if not said.content.endswith("?"):
        return ModelResponse([ToolCallPart("seat_map")])
    return ModelResponse([TextPart("The aisle." if "aisle" in info.instructions else "Which seat?")])


async def main(client):
    agent = Agent(
        FunctionModel(scripted), instructions="You book flights.", deps_type=MemoryHook, tools=[seat_map]
    )
    for subject_id, prompt in [
        ("user-4", "I prefer aisle seats."),
        ("user-4", "Which seat do I prefer?"),
        ("user-5", "Which seat do I prefer?"),
    ]:
        answer, _ = await turn(agent, MemoryHook(client, subject_id=subject_id), prompt)
        print(f"{subject_id}: {prompt} -> {answer}")
    for memory in client.list_all(subject_id="user-4", source_type="tool"):
        print(f"A tool's {memory.tier}: {memory.text}")


if __name__ == "__main__":
    os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"  # Or it asks pydantic.dev for its latest release.
    with (
        tempfile.TemporaryDirectory() as data,
        memvet.open(data, tenant_id="northstar", purpose="travel") as client,
    ):
        asyncio.run(main(client))
