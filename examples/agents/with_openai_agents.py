"""memvet in the OpenAI Agents SDK. The model is scripted, so this needs no key and calls no provider."""

import asyncio
import tempfile

from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message

import memvet
from memvet.integrations.hook import MemoryHook


async def turn(agent, hook, prompt):
    """Run one turn with memory. Tools find the hook as their `context.context`."""
    informed = agent.clone(instructions=f"{agent.instructions}\n\n{await hook.before(prompt)}")
    # A trace would send the recalled memories to OpenAI, beyond the reach of an erasure.
    result = await Runner.run(informed, prompt, context=hook, run_config=RunConfig(tracing_disabled=True))
    return result.final_output, await hook.after(result.to_input_list())


def answer_from_memory(call):
    return [assistant_message("The aisle." if "aisle" in call.system_instructions else "Which seat?")]


async def main(client):
    model = ScriptedModel([[assistant_message("Noted.")], *[{"responder": answer_from_memory}] * 2])
    agent = Agent(name="booking", instructions="You book flights.", model=model)
    for subject_id, prompt in [
        ("user-4", "I prefer aisle seats."),
        ("user-4", "Which seat do I prefer?"),
        ("user-5", "Which seat do I prefer?"),
    ]:
        answer, _ = await turn(agent, MemoryHook(client, subject_id=subject_id), prompt)
        print(f"{subject_id}: {prompt} -> {answer}")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as data,
        memvet.open(data, tenant_id="northstar", purpose="travel") as client,
    ):
        asyncio.run(main(client))
