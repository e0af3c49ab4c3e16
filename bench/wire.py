"""The HTTP client and the sink, as bare protocols: they share the cores with what they measure."""

import asyncio
import json
import re
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

LOOPBACK = "127.0.0.1"
CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
CALLER = re.compile(rb"\r\nauthorization: *bearer ([^\r]+)", re.IGNORECASE)
ACCEPTED = (
    b'HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 12\r\n\r\n{"id":"c_1"}'
)


def header_lines(headers: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items())


class Messages(asyncio.Protocol, ABC):
    """Splits a connection's bytes into HTTP messages, which must state their length."""

    def connection_made(self, transport: Any) -> None:
        self.transport: asyncio.Transport = transport
        self._unread = b""

    def data_received(self, data: bytes) -> None:
        self._unread += data
        head, separator, rest = self._unread.partition(b"\r\n\r\n")
        if not separator:
            return
        stated = CONTENT_LENGTH.search(head)
        length = int(stated[1]) if stated else 0
        if len(rest) >= length:
            self._unread = rest[length:]
            self.message_received(head, rest[:length])

    @abstractmethod
    def message_received(self, head: bytes, body: bytes) -> None:
        """Called once for each whole message."""


class Connection(Messages):
    """One keep-alive client."""

    def __init__(self, headers: dict[str, str]) -> None:
        self._headers = header_lines(headers)
        self._answer: asyncio.Future[tuple[int, bytes]] | None = None

    async def request(
        self, method: str, path: str, document: object = None, headers: dict[str, str] | None = None
    ) -> tuple[int, bytes]:
        if self.transport.is_closing():
            raise ConnectionResetError("The server closed the connection.")
        body = b"" if document is None else json.dumps(document, separators=",:").encode()
        lines = self._headers + header_lines(headers or {})
        head = f"{method} {path} HTTP/1.1\r\n{lines}content-length: {len(body)}\r\n\r\n"
        self._answer = asyncio.get_running_loop().create_future()
        self.transport.write(head.encode() + body)
        return await self._answer

    def message_received(self, head: bytes, body: bytes) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result((int(head.split(maxsplit=2)[1]), body))

    def connection_lost(self, exc: Exception | None) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(ConnectionResetError("The server closed the connection."))


@asynccontextmanager
async def connect(port: int, headers: dict[str, str]) -> AsyncIterator[Connection]:
    headers = {"host": f"{LOOPBACK}:{port}", "content-type": "application/json", **headers}
    transport, connection = await asyncio.get_running_loop().create_connection(
        lambda: Connection(headers), LOOPBACK, port
    )
    try:
        yield connection
    finally:
        transport.close()


class Sink:
    """The provider. It accepts every call, deduplicates none, and counts them by effect and key."""

    port: int

    def __init__(self, delay_seconds: float) -> None:
        self.delay_seconds = delay_seconds
        self.calls: Counter[int] = Counter()
        self.callers: Counter[str] = Counter()
        self.first_called_at: dict[int, float] = {}
        self._called = asyncio.Event()

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        server = await asyncio.get_running_loop().create_server(
            lambda: SinkConnection(self), LOOPBACK, 0, backlog=1024
        )
        self.port = server.sockets[0].getsockname()[1]
        try:
            yield
        finally:
            server.close()

    def record(self, number: int) -> None:
        self.calls[number] += 1
        self.first_called_at.setdefault(number, time.perf_counter())
        self._called.set()

    async def has_seen(self, effects: int) -> None:
        while len(self.calls) < effects:
            self._called.clear()
            await self._called.wait()


class SinkConnection(Messages):
    def __init__(self, sink: Sink) -> None:
        self._sink = sink

    def message_received(self, head: bytes, body: bytes) -> None:
        self._sink.record(json.loads(body)["number"])
        if caller := CALLER.search(head):
            self._sink.callers[caller[1].decode()] += 1
        if self._sink.delay_seconds:
            asyncio.get_running_loop().call_later(self._sink.delay_seconds, self._accept)
        else:
            self._accept()

    def _accept(self) -> None:
        if not self.transport.is_closing():
            self.transport.write(ACCEPTED)
