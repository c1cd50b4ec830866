"""The official Python client, which knows only the endpoint's URL. Each line in names a tool to call.

It prints `{"open": URL}` when it wants a person to sign in, and `{"text": TEXT}` when a call has its result.

Usage: python sign_in_client.py URL
"""

import asyncio
import json
import sys

from mcp import Client
from mcp.client.oauth import BrowserAuth


async def open_url(url):
    print(json.dumps({"open": url}), flush=True)


async def next_tool():
    return (await asyncio.to_thread(sys.stdin.readline)).strip()


async def main():
    # Connecting starts the sign-in, so it waits for the first call.
    tool = await next_tool()
    async with asyncio.timeout(180), Client(sys.argv[1], auth=BrowserAuth("Python", open_url=open_url)) as client:
        while tool:
            result = await client.call_tool(tool, {})
            print(json.dumps({"text": result.content[0].text}), flush=True)
            tool = await next_tool()


asyncio.run(main())
