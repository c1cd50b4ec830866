"""Serves FastMCP's proxy with a connected client. The arguments are a port, and a URL or a command."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def serve(port: str, address: str, *arguments: str) -> None:
    transport = StdioTransport(address, list(arguments)) if arguments else address
    async with Client(transport) as client:
        await create_proxy(client).run_http_async(
            host="127.0.0.1",
            port=int(port),
            json_response=True,
            stateless_http=True,
            show_banner=False,
            log_level="warning",
        )


asyncio.run(serve(*sys.argv[1:]))
