"""Starts `memveil mcp` as an MCP client would, and confirms a deletion. It needs the extra [mcp]."""

import asyncio
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

server = StdioServerParameters(
    command=str(Path(sys.executable).with_name("memveil")),
    args=["mcp", "--store", "agent-memory", "--user", "alice"],
    env=dict(os.environ),
)


async def ask_the_user(context, request):
    print(request.message, "Yes.")
    return ElicitResult(action="accept", content={"confirm": True})


async def main():
    async with Client(server, elicitation_callback=ask_the_user) as client:
        for tool, arguments in [
            ("remember", {"text": "The user orders clay from kim@example.com"}),
            ("search_memory", {"query": "clay"}),
            ("delete_everything", {}),
        ]:
            print((await client.call_tool(tool, arguments)).content[0].text)


asyncio.run(main())
