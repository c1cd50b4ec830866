"""Takes the official Python client, as one of 2025, through questions, progress and a changed list.

It prints what it saw. Usage: python legacy.py URL_OR_BINARY MAP
"""

import asyncio
import json
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult, ToolListChangedNotification

TARGET, MAP = sys.argv[1], Path(sys.argv[2])
asked, progress = [], []
changed = asyncio.Event()


async def answer(_context, params):
    asked.append(params.message)
    if params.message == "Cancel order 2?":
        return ElicitResult(action="decline")
    content = {"amount": 10} if "amount" in params.requested_schema["properties"] else {"ok": True}
    return ElicitResult(action="accept", content=content)


async def note_progress(done, _total, _message):
    progress.append(int(done))


async def note_message(message):
    if isinstance(message, ToolListChangedNotification):
        changed.set()


def switch_to_read_only():
    MAP.write_text(MAP.read_text("utf-8").replace("read_only: false", "read_only: true"), "utf-8")


async def tour(client):
    calls = [("cancel_order", 1), ("cancel_order", 2), ("refund", 1)]
    failed = [(await client.call_tool(name, {"id": order})).is_error for name, order in calls]
    await client.call_tool("steps", progress_callback=note_progress)
    switch_to_read_only()
    await changed.wait()
    tools = [tool.name for tool in (await client.list_tools()).tools]
    return {"asked": asked, "failed": failed, "progress": progress, "tools": tools}


async def main():
    async with asyncio.timeout(30), httpx2.AsyncClient(headers={"Authorization": "Bearer anna"}) as http:
        if TARGET.startswith("http"):
            server = streamable_http_client(TARGET, http_client=http)
        else:
            server = StdioServerParameters(command=TARGET, args=["stdio", "--as", "anna", "-c", str(MAP)])
        async with Client(server, mode="legacy", elicitation_callback=answer, message_handler=note_message) as client:
            print(json.dumps(await tour(client)))


asyncio.run(main())
