"""Takes the official Python client from a pending refund to its result, in each mode, and prints what it saw.

Usage: python approval.py BASE_URL
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

BASE = sys.argv[1]


async def refund(http, mode):
    async with Client(streamable_http_client(f"{BASE}/mcp", http_client=http), mode=mode) as client:
        # A client checks a result against the schema that it has listed.
        await client.list_tools()
        pending = (await client.call_tool("refund", {"amount": 50})).structured_content

        async def look():
            result = await client.call_tool("request_status", {"id": pending["request"]})
            return json.loads(result.content[0].text)

        before = await look()
        await http.post(f"{BASE}/requests/{pending['request']}/approve", headers={"Authorization": "Bearer max"})
        after = await look()
        return [client.protocol_version, pending["status"], before["status"], after["status"], after["result"]]


async def main():
    async with asyncio.timeout(30), httpx2.AsyncClient(headers={"Authorization": "Bearer ann"}) as http:
        print(json.dumps([await refund(http, mode) for mode in ("legacy", "auto")]))


asyncio.run(main())
