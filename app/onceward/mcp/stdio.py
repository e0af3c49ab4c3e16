"""MCP over standard input and output. It reaches a running service through the SDK."""

import sys
from collections.abc import AsyncIterator
from typing import cast

import anyio
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from onceward.client.asynchronous import AsyncClient
from onceward.mcp.gateway.remote import RemoteTools
from onceward.mcp.gateway.server import gateway_server
from onceward.mcp.protocol import reply_if_invalid, server_for
from onceward.toolkit.backend import ClientBackend

# These are low because a model is waiting for the answer, and can repeat the call itself.
_TIMEOUT_SECONDS = 10
_RETRIES = 2


async def serve(
    provider: str | None, task: str | None, subject: str | None, tenant: str | None
) -> None:
    """Serves until the input ends. While the service is down, each tool call reports that."""
    client = AsyncClient(
        task=task, subject=subject, tenant=tenant, timeout=_TIMEOUT_SECONDS, retries=_RETRIES
    )
    if provider is None:
        server = server_for(ClientBackend(client))
    else:
        server = gateway_server(provider, RemoteTools(client, provider))
    takes_keys = provider is None and task is None

    async def checked_lines() -> AsyncIterator[bytes]:
        async for line in anyio.wrap_file(sys.stdin.buffer):
            if not line.strip():
                continue
            if reply := reply_if_invalid(line, takes_keys=takes_keys):
                await outgoing.send(SessionMessage(reply))
            else:
                yield line

    # The library only iterates over its input, and parses bytes as it does text.
    stdin = cast("anyio.AsyncFile[str]", checked_lines())
    async with client, stdio_server(stdin) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
