"""`memveil mcp`, through the SDK's own client."""

import asyncio
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

from support import exported, facts, on_disk


@pytest.fixture
def clock(clock):
    clock.now = datetime.now(UTC)  # the command line goes by the real one
    return clock


@pytest.fixture
def connected(folder):
    command, arguments = Path(sys.executable).with_name("memveil"), ["mcp", "--store", str(folder), "--user", "alice"]
    server = StdioServerParameters(command=str(command), args=arguments, env=dict(os.environ))

    def connected(work, **options):
        async def run():
            async with Client(server, **options) as client:

                async def call(tool, **arguments):
                    return (await client.call_tool(tool, arguments)).content[0].text

                await work(client, call)

        asyncio.run(run())

    return connected


def test_a_client_keeps_and_finds_the_one_users_memory(connected, memory, alice, folder):
    alice.remember("I am allergic to peanuts")
    memory.user("bob").remember("My kiln is a Rohde")

    async def work(client, call):
        tools = (await client.list_tools()).tools
        assert {tool.name: list(tool.input_schema.get("properties", ())) for tool in tools} == {
            "search_memory": ["query"],
            "remember": ["text"],
            "forget_memory": ["what"],
            "delete_everything": [],
        }
        assert "[CARD]" in await call("remember", text="The user paid for a kiln with 4111 1111 1111 1111")
        found = await call("search_memory", query="kiln")
        assert "paid for a kiln" in found
        assert "Rohde" not in found
        assert "peanuts" in (await client.read_resource("memory://block")).contents[0].text
        assert "1,000" in await call("remember", text="long " * 300)
        assert "can't ask the user" in await call("delete_everything")
        assert "can't ask the user" in await call("forget_memory", what="allergic to peanuts")

    connected(work)

    assert [fact.by for fact in alice.facts()] == ["user", "agent"]
    assert "4111" not in exported(alice)
    assert not on_disk(folder, ["peanuts", "kiln", "alice"])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_only_the_users_yes_deletes(connected, memory, alice, mode):
    alice.remember("I am allergic to peanuts")
    alice.remember("I prefer aisle seats")
    memory.user("bob").remember("My kiln is a Rohde")
    asked = []
    answers = [("decline", None), ("accept", {"confirm": False}), *[("accept", {"confirm": True})] * 2]

    async def answer(context, request):
        asked.append(request.message)
        action, content = answers.pop(0)
        return ElicitResult(action=action, content=content)

    async def work(client, call):
        assert "did not confirm" in await call("delete_everything")
        assert "did not confirm" in await call("forget_memory", what="allergic to peanuts")
        assert len(facts(alice)) == 2
        assert "Deleted" in await call("forget_memory", what="allergic to peanuts")
        assert facts(alice) == ["I prefer aisle seats"]
        assert "Deleted" in await call("delete_everything")

    connected(work, elicitation_callback=answer, mode=mode)

    assert "peanuts" in asked[2]
    assert not facts(alice)
    assert facts(memory.user("bob"))
