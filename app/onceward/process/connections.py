"""Bounds the time and memory that a slow or silent client can hold, on every surface.

A request sets no timer. The server looks at all its connections once a second, and counts those
looks instead of reading a clock, so that a stall of its own is not held against a client.
"""

import socket
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from http import HTTPStatus
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 * 1024
"""The request line and the headers together."""
MAX_HEADERS = 200
MAX_PIPELINED = 16
MAX_UNFINISHED_BYTES = 32 * 1024 * 1024
"""What the bodies that are still arriving may hold between them."""
MIN_READ_BYTES = 256 * 1024
"""Each time a client has read this much of an answer, its time to read starts again."""


@dataclass(frozen=True, slots=True)
class Timeouts:
    """In seconds."""

    head: float = 10
    body: float = 30
    answer: float = 30
    idle: float = 75
    """It is longer than the 60 seconds for which load balancers commonly keep a connection."""
    check_every: float = 1


@dataclass(slots=True)
class Uploads:
    """The sizes of one server's unfinished bodies, oldest first."""

    sizes: dict["Connection", int] = field(default_factory=dict)
    total: int = 0

    def add(self, connection: "Connection", size: int) -> None:
        self.sizes[connection] = self.sizes.get(connection, 0) + size
        self.total += size

    def forget(self, connection: "Connection") -> None:
        self.total -= self.sizes.pop(connection, 0)

    def make_room(self) -> None:
        """The oldest goes first, so that stalled clients cannot keep a prompt one out."""
        while self.total > MAX_UNFINISHED_BYTES:
            why = "Too many bodies are arriving at once. Repeat the same request."
            next(iter(self.sizes)).refuse(HTTPStatus.SERVICE_UNAVAILABLE, why)


class _Awaited(Enum):
    FIRST_REQUEST = auto()
    HEAD = auto()
    BODY = auto()
    NEXT_REQUEST = auto()


class _Refused(Exception):
    """Stops the parser from inside one of its callbacks."""


class Connection(HttpToolsProtocol):
    def __init__(self, timeouts: Timeouts, uploads: Uploads, **options: Any) -> None:
        super().__init__(**options)
        self._timeouts, self._uploads = timeouts, uploads
        self._awaited = _Awaited.FIRST_REQUEST
        self._waited = self._unread_for = 0.0
        self._unread_bytes = 0
        """What was left to send when the time to read last started."""
        self._head_bytes = 0
        """What has come since the last head or piece of a body, so it counts trailers too."""

    def check(self) -> None:
        """Closes the connection if its client has run out of time."""
        if unread := self.transport.get_write_buffer_size():
            self._wait_for_reading(unread)
            return
        self._unread_for = 0
        if self._is_clients_turn():
            self._wait_for_request()

    def refuse(self, status: HTTPStatus, why: str) -> None:
        """Closes the connection. It says why, unless that could pass for another answer."""
        self._uploads.forget(self)
        if self.transport.is_closing():
            return
        if self._awaited is _Awaited.BODY:
            may_answer = not (self.cycle.response_started or self.pipeline)
        else:
            may_answer = not self._is_answering()
        if may_answer:
            self.transport.write(
                f"HTTP/1.1 {status.value} {status.phrase}\r\nconnection: close\r\n"
                f"content-type: text/plain\r\ncontent-length: {len(why)}\r\n\r\n{why}".encode()
            )
        if self._is_answering():
            self.cycle.disconnected = True
            self.cycle.message_event.set()
        self.transport.close()

    # Uvicorn, its parser and the transport call the methods below.

    def data_received(self, data: bytes) -> None:
        # The parser keeps an unfinished header to itself, so it is given no more than would fit.
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._head_bytes
            piece, data = data[:room], data[room:]
            self._head_bytes += len(piece)
            super().data_received(piece)
            if self._head_bytes >= MAX_HEAD_BYTES or len(self.headers or ()) > MAX_HEADERS:
                self._refuse_head()
        self._uploads.make_room()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._awaited, self._waited = _Awaited.HEAD, 0

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS:
            self._refuse_head()
            raise _Refused
        if len(self.pipeline) >= MAX_PIPELINED:
            self.refuse(HTTPStatus.TOO_MANY_REQUESTS, "Wait for the earlier answers.")
            raise _Refused
        super().on_headers_complete()
        self._awaited, self._waited, self._head_bytes = _Awaited.BODY, 0, 0

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._head_bytes = 0
        if not self.cycle.response_complete:
            self._uploads.add(self, len(body))

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._awaited, self._waited, self._head_bytes = _Awaited.NEXT_REQUEST, 0, 0
        self._uploads.forget(self)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._unread_for = 0

    def send_400_response(self, msg: str) -> None:
        if not self.transport.is_closing():
            super().send_400_response(msg)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._uploads.forget(self)

    def _wait_for_reading(self, unread: int) -> None:
        if not self._unread_for or unread <= self._unread_bytes - MIN_READ_BYTES:
            self._unread_for, self._unread_bytes = 0, unread
        self._unread_for += self._timeouts.check_every
        if self._unread_for > self._timeouts.answer:
            self._cut_off()

    def _wait_for_request(self) -> None:
        timeouts = self._timeouts
        self._waited += timeouts.check_every
        match self._awaited:
            case _Awaited.HEAD if self._waited > timeouts.head:
                self._time_out("headers", timeouts.head)
            case _Awaited.BODY if self._waited > timeouts.body:
                self._time_out("body", timeouts.body)
            # An idle client gets no 408, which it could take for the answer to its next request.
            case _Awaited.FIRST_REQUEST if self._waited > timeouts.head:
                self.transport.close()
            case _Awaited.NEXT_REQUEST if self._waited > timeouts.idle:
                self.transport.close()

    def _is_answering(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _is_clients_turn(self) -> bool:
        """The time that the server takes, as for a long poll or a stream, is not counted."""
        if self._awaited is _Awaited.BODY:
            is_asked_for = self.cycle.response_started or not self.cycle.waiting_for_100_continue
            return is_asked_for and not (self.flow.read_paused or self.pipeline)
        return not self._is_answering()

    def _time_out(self, part: str, seconds: float) -> None:
        why = f"Send a request's {part} within {seconds:g} seconds."
        self.refuse(HTTPStatus.REQUEST_TIMEOUT, why)

    def _refuse_head(self) -> None:
        why = f"A request can have {MAX_HEADERS} headers, in {MAX_HEAD_BYTES:,} bytes with its URL."
        self.refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE, why)

    def _cut_off(self) -> None:
        """Uvloop ignores `abort` once a close has begun, and that close waits for the client."""
        with suppress(OSError), self.transport.get_extra_info("socket").dup() as copy:
            copy.shutdown(socket.SHUT_RDWR)
        self.transport.abort()
