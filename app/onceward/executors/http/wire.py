"""The real network, over aiohttp. It writes a request at most once, and never late."""

import asyncio
import os
import socket
import ssl
import struct
from contextlib import suppress
from contextvars import ContextVar
from typing import Self

import aiohttp
import httpx
from aiohttp.abc import AbstractStreamWriter
from aiohttp.connector import Connection
from yarl import URL

from onceward.executors.http.network import (
    Incoming,
    InjectedNetwork,
    Network,
    Outgoing,
    RequestProgress,
)

# Many servers close an idle connection after five seconds. Closing it first avoids a race.
_KEEP_ALIVE_SECONDS = 4
_MAX_HEADER_BYTES = 64 * 1024
_DISCARD_ON_CLOSE = struct.pack("ii", 1, 0)

_progress: ContextVar[RequestProgress] = ContextVar("progress")


class _GuardedRequest(aiohttp.ClientRequest):
    """Every byte of a request goes through `send`, so a fault before it proves that none left."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        progress = _progress.get()
        if not progress.connecting:
            raise aiohttp.ClientConnectionError("a request is never written twice")
        progress.check_deadline()
        progress.connecting = False
        progress.connection = conn.transport
        return await super().send(conn)


class _GuardedBody(aiohttp.BytesPayload):
    """aiohttp writes head and body from another task, which may run later than `send`."""

    async def write_with_length(
        self, writer: AbstractStreamWriter, content_length: int | None
    ) -> None:
        _progress.get().check_deadline()
        await super().write_with_length(writer, content_length)


class _AnswerStream(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        try:
            if chunk := await self._response.content.readany():
                return chunk
        except (aiohttp.ClientError, OSError) as fault:
            raise httpx.ReadError(_reason(fault)) from None
        raise StopAsyncIteration

    async def aclose(self) -> None:
        # A connection whose answer was read to its end is already back in the pool.
        self._response.close()


def network_for(http: httpx.AsyncBaseTransport | None) -> Network:
    return InjectedNetwork(http) if http else Wire()


class Wire(Network):
    def __init__(self) -> None:
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    async def send(self, request: Outgoing) -> Incoming:
        progress = request.progress
        progress.connecting = True
        outer = _progress.set(progress)
        try:
            response = await self._session(progress.fresh).request(
                request.method,
                URL(request.origin + progress.target, encoded=True),
                # aiohttp's own `Host` would drop a name's final dot.
                headers=[("Host", request.origin.partition("://")[2]), *request.headers],
                data=_GuardedBody(request.body) if request.body else None,
                allow_redirects=False,
                ssl=progress.tls or True,
                proxy=progress.proxy,
            )
        except asyncio.CancelledError:
            discard_unsent(progress.connection)
            raise
        except Exception as fault:
            discard_unsent(progress.connection)
            error = httpx.ConnectError if progress.connecting else httpx.ReadError
            raise error(_reason(fault)) from None
        finally:
            _progress.reset(outer)
        return Incoming.of(response.status, response.raw_headers, _AnswerStream(response))

    async def aclose(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    def _session(self, fresh: bool) -> aiohttp.ClientSession:
        if fresh not in self._sessions:
            self._sessions[fresh] = _new_session(fresh)
        return self._sessions[fresh]


def _new_session(fresh: bool) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            limit=0, force_close=fresh, keepalive_timeout=None if fresh else _KEEP_ALIVE_SECONDS
        ),
        request_class=_GuardedRequest,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        skip_auto_headers=("Content-Type",),
        auto_decompress=False,
        trust_env=False,
        max_field_size=_MAX_HEADER_BYTES,
    )
    # aiohttp would resend PUT and DELETE when a connection closes, and has no public switch.
    # If this private one is removed, `_GuardedRequest` still refuses the second write.
    session._retry_connection = False
    return session


def discard_unsent(connection: asyncio.Transport | None) -> None:
    """Resets the connection. After an ordinary close, buffered bytes would still be delivered."""
    if connection is None:
        return
    # Each kind of transport fails in its own way when it is already gone.
    with suppress(Exception):
        connection.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, _DISCARD_ON_CLOSE
        )
    with suppress(Exception):
        connection.abort()


def _reason(fault: Exception) -> str:
    """Describes a fault without aiohttp's message, which may quote a secret address."""
    match fault:
        case aiohttp.ClientConnectorCertificateError():
            return "its TLS certificate is not trusted, has expired or is for another host"
        case aiohttp.ClientSSLError() | ssl.SSLError():
            return "TLS failed"
        case aiohttp.ClientConnectorDNSError():
            return "the host's name was not found"
        case aiohttp.ClientProxyConnectionError():
            return "the proxy could not be reached"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {fault.status}"
        case aiohttp.ServerDisconnectedError():
            return "the connection was closed"
        case aiohttp.ClientPayloadError():
            return "the answer broke off"
        case aiohttp.ClientResponseError():
            return "the answer was not valid HTTP"
        case TimeoutError():
            return "the time ran out"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
        case _:
            return type(fault).__name__
