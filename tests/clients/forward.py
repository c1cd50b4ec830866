"""Uses the tools of the server `everything` through the gateway with the official Python client, and prints what it saw.

Usage: python forward.py URL TOKEN
"""

import asyncio
import json
import sys
from base64 import b64decode

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

URL, TOKEN = sys.argv[1:]


async def use(client):
    progress = []

    async def note_progress(done, _total, _message):
        progress.append(int(done))

    # The client checks a structured result against the schema in this list.
    await client.list_tools()
    content = (await client.call_tool("everything_get-tiny-image", {})).content
    picture = next(item for item in content if item.type == "image")
    weather = await client.call_tool("everything_get-structured-content", {"location": "Chicago"})
    steps = {"duration": 0.6, "steps": 3}
    await client.call_tool("everything_trigger-long-running-operation", steps, progress_callback=note_progress)
    resources = (await client.list_resources()).resources
    page = await client.read_resource(next(item.uri for item in resources if item.uri.endswith("/features.md")))
    blob = await client.read_resource("demo://resource/dynamic/blob/7")
    prompt = await client.get_prompt("everything_args-prompt", {"city": "Oslo"})
    return {
        "picture": [picture.mime_type, b64decode(picture.data)[1:4].decode()],
        "weather": list(weather.structured_content),
        "progress": progress[:2],
        "page": page.contents[0].mime_type,
        "blob": b64decode(blob.contents[0].blob).decode().split(":")[0],
        "prompt": prompt.messages[0].content.text,
    }


async def main():
    async with (
        asyncio.timeout(60),
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}) as http,
        Client(streamable_http_client(URL, http_client=http), mode="auto") as client,
    ):
        print(json.dumps(await use(client)))


asyncio.run(main())
