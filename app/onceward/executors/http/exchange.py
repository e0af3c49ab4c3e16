"""One request and its answer, bounded in time and in size, over any transport."""

import asyncio
import re
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import cast

import httpx

from onceward.catalog.calls.call import Unreadable
from onceward.catalog.spec.web import FRAMING_HEADERS
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.answer import HttpAnswer
from onceward.executors.http.wire import RequestProgress

MAX_ANSWER_BYTES = 1024 * 1024

_USUAL_HEADERS = (("User-Agent", "onceward"), ("Accept", "*/*"), ("Accept-Encoding", "gzip"))
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_ENCODED_TARGET = re.compile(r'/[!"$-~]*')
_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)
_COMPRESSION = re.compile(r"gzip|deflate|br|zstd|compress", re.IGNORECASE)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS

BodyReader = Callable[[httpx.Response], Awaitable[bytes | bytearray]]
"""Reads as much of an answer as is needed, and closes it."""


class BodyUnreadable(AnswerLost):
    """The status and the headers came, which may be all that the caller needs."""

    def __init__(self, answer: HttpAnswer) -> None:
        super().__init__(str(answer.unreadable), answer)
        self.answer = answer


def build_request(
    method: str,
    origin: str,
    progress: RequestProgress,
    headers: Iterable[tuple[str, str]],
    body: str | None,
) -> httpx.Request:
    """Of two headers with one name, the later is sent."""
    if not _ENCODED_TARGET.fullmatch(progress.target):
        raise NotSent("the request's path must begin with / and be percent-encoded")
    chosen = {}
    for name, value in (*_USUAL_HEADERS, *headers):
        if _CONTROL.search(name + value):
            raise NotSent(f"the header {name!r} holds a line break or a control character")
        if name.lower() not in FRAMING_HEADERS:
            chosen[name.lower()] = (name.encode(), value.encode())
    return httpx.Request(
        method,
        origin + progress.target,
        headers=list(chosen.values()),
        content=body,
        extensions={"progress": progress},
    )


async def read_body(response: httpx.Response) -> bytearray:
    stream = cast(httpx.AsyncByteStream, response.stream)
    body = bytearray()
    try:
        async for chunk in stream:
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                break
    finally:
        await stream.aclose()
    return body


async def exchange(
    transport: httpx.AsyncBaseTransport, request: httpx.Request, read: BodyReader = read_body
) -> HttpAnswer:
    """Raises `NotSent` only with proof, and `AnswerLost` for every other fault."""
    progress: RequestProgress = request.extensions["progress"]
    seconds = progress.deadline - time.monotonic()
    if seconds <= 0:
        raise NotSent("the time ran out before the call began")
    partial = None
    try:
        async with asyncio.timeout(seconds):
            response = await transport.handle_async_request(request)
            partial = HttpAnswer(status=response.status_code, headers={}, text="")
            body = await read(response)
        path = progress.target.partition("?")[0]
        head = replace(partial, headers=dict(response.headers.items()), path=path)
        return _with_body(head, body)
    except AnswerLost:
        raise
    except (httpx.ConnectError, httpx.ConnectTimeout) as fault:
        raise NotSent(f"could not connect: {fault}") from None
    except TimeoutError:
        if progress.connecting:
            raise NotSent("could not connect: the time ran out") from None
        raise AnswerLost("the time ran out before a whole answer came", partial) from None
    except Exception as fault:
        reason = str(fault) if isinstance(fault, httpx.TransportError) else type(fault).__name__
        raise AnswerLost(f"the answer was lost: {reason}", partial) from None


def _with_body(head: HttpAnswer, body: bytes | bytearray) -> HttpAnswer:
    charset = _CHARSET.search(head.headers.get("content-type", ""))
    try:
        if 0 < len(body) <= MAX_ANSWER_BYTES:
            body = _decompress(body, head.headers.get("content-encoding", ""))
        if len(body) > MAX_ANSWER_BYTES:
            raise BodyUnreadable(replace(head, unreadable=Unreadable.TOO_LARGE))
        text = body.decode(charset[1] if charset else "utf-8")
    except (zlib.error, UnicodeError, LookupError):
        raise BodyUnreadable(replace(head, unreadable=Unreadable.UNDECODABLE)) from None
    return replace(head, text=text.removeprefix("\ufeff"))


def _decompress(body: bytes | bytearray, encoding: str) -> bytes | bytearray:
    """Inflates at most one byte over the limit. An encoding such as `none` is ignored."""
    if not _COMPRESSION.search(encoding):
        return body
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    plain = inflater.decompress(body, MAX_ANSWER_BYTES + 1)
    if len(plain) <= MAX_ANSWER_BYTES and (not inflater.eof or inflater.unused_data):
        raise zlib.error
    return plain
