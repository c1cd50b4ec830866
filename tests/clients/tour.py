"""Takes the official Python client through the test shop, and prints what it saw.

Usage: python tour.py URL_OR_BINARY MAP
"""

import asyncio
import json
import sys
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult, PromptReference

TARGET, MAP = sys.argv[1], Path(sys.argv[2])
asked = []


async def answer(_context, params):
    asked.append(params.message)
    if params.message == "Cancel order 2?":
        return ElicitResult(action="decline")
    content = {"amount": 10} if "amount" in params.requested_schema["properties"] else {"ok": True}
    return ElicitResult(action="accept", content=content)


def switch_to_read_only():
    MAP.write_text(MAP.read_text("utf-8").replace("read_only: false", "read_only: true"), "utf-8")


async def tour(client):
    await asyncio.gather(client.list_resources(), client.list_resource_templates(), client.list_prompts())
    resource = await client.read_resource("shop://orders/1")
    prompt = await client.get_prompt("letter", {"customer": "Mill Inn"})
    completed = await client.complete(PromptReference(name="letter"), {"name": "customer", "value": "Mi"})
    calls = [("cancel_order", 1), ("cancel_order", 2), ("refund", 1)]
    failed = [(await client.call_tool(name, {"id": order})).is_error for name, order in calls]

    async with client.listen(tools_list_changed=True) as changes:
        switch_to_read_only()
        await anext(aiter(changes))
    return {
        "resource": resource.contents[0].text,
        "prompt": [message.content.text for message in prompt.messages],
        "completion": completed.completion.values,
        "asked": asked,
        "failed": failed,
        "tools": [tool.name for tool in (await client.list_tools()).tools],
    }


async def main():
    async with asyncio.timeout(30), httpx2.AsyncClient(headers={"Authorization": "Bearer anna"}) as http:
        if TARGET.startswith("http"):
            server = streamable_http_client(TARGET, http_client=http)
        else:
            server = StdioServerParameters(command=TARGET, args=["stdio", "--as", "anna", "-c", str(MAP)])
        async with Client(server, mode="auto", elicitation_callback=answer) as client:
            print(json.dumps(await tour(client)))


asyncio.run(main())
