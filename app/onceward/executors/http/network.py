"""What carries a request: the real `Wire`, or an httpx transport that stands in for it.

Requests and answers are plain values, because httpx's own cost a quarter of a call to build.
"""

import asyncio
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, cast

import httpx


@dataclass(slots=True, kw_only=True)
class RequestProgress:
    """How one request is to travel, and how far it got. It is the httpx extension `progress`."""

    target: str
    """The path and query to write. httpx's own URL may have been normalized."""
    deadline: float
    """A time of `time.monotonic`, which unlike an event loop's clock is never cached."""
    fresh: bool = False
    """Whether to use a new connection, and not one from the pool."""
    tls: ssl.SSLContext | None = None
    proxy: str | None = None
    connecting: bool = False
    """True while nothing can have been written. Only `Wire` can prove that, and sets it."""
    connection: asyncio.Transport | None = None

    def check_deadline(self) -> None:
        # A process that was frozen handles ready sockets before it handles overdue timers.
        if time.monotonic() >= self.deadline:
            raise TimeoutError


@dataclass(slots=True, repr=False)
class Outgoing:
    method: str
    origin: str
    progress: RequestProgress
    headers: list[tuple[str, str]]
    """The network adds those that frame the request, such as `Host` and `Content-Length`."""
    body: bytes

    def as_httpx(self) -> httpx.Request:
        return httpx.Request(
            self.method,
            self.origin + self.progress.target,
            headers=[(name.encode(), value.encode()) for name, value in self.headers],
            content=self.body or None,
            extensions={"progress": self.progress},
        )


@dataclass(slots=True, repr=False)
class Incoming:
    """An answer whose body is still to be read. Its reader closes the stream."""

    status: int
    headers: dict[str, str]
    """Names are in lower case, and the values of a repeated name are joined by commas."""
    stream: httpx.AsyncByteStream

    @classmethod
    def of(
        cls, status: int, lines: Iterable[tuple[bytes, bytes]], stream: httpx.AsyncByteStream
    ) -> Self:
        headers: dict[str, str] = {}
        for raw_name, raw_value in lines:
            name, value = _decoded(raw_name.lower()), _decoded(raw_value)
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        return cls(status, headers, stream)


class Network(ABC):
    @abstractmethod
    async def send(self, request: Outgoing) -> Incoming:
        """Raises `httpx.ConnectError` if and only if nothing was written. It sets no timer."""

    @abstractmethod
    async def aclose(self) -> None: ...


class InjectedNetwork(Network):
    def __init__(self, transport: httpx.AsyncBaseTransport) -> None:
        self._transport = transport

    async def send(self, request: Outgoing) -> Incoming:
        response = await self._transport.handle_async_request(request.as_httpx())
        stream = cast(httpx.AsyncByteStream, response.stream)
        return Incoming.of(response.status_code, response.headers.raw, stream)

    async def aclose(self) -> None:
        await self._transport.aclose()


def _decoded(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
