"""memvet's MCP tools over HTTP. Set MEMVET_MCP_URL to a server's /mcp, and MEMVET_TOKEN to one person's token."""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def ask_the_person(context, question):  # Stands in for a person who reads question.message, and agrees.
    return ElicitResult(action="accept", content={"consent": True})


async def main():
    async with httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {os.environ['MEMVET_TOKEN']}"}, timeout=60
    ) as http:
        server = streamable_http_client(os.environ["MEMVET_MCP_URL"], http_client=http)
        async with Client(server, elicitation_callback=ask_the_person) as session:
            answer = await session.call_tool("remember", {"text": "I have type 2 diabetes", "source": "user"})
            assert answer.structured_content["outcome"] == "admitted"
            recalled = await session.call_tool("recall", {})
            assert "diabetes" in recalled.content[0].text


if __name__ == "__main__":
    asyncio.run(main())
