"""One request and its answer, bounded in time and in size, over any network."""

import asyncio
import re
import time
import zlib
from collections.abc import Awaitable, Callable, Iterable

import httpx

from onceward.catalog.calls.call import Unreadable
from onceward.catalog.spec.web import FRAMING_HEADERS
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.answer import HttpAnswer
from onceward.executors.http.network import Incoming, Network, Outgoing, RequestProgress

MAX_ANSWER_BYTES = 1024 * 1024
MAX_ADDRESS_CHARACTERS = 64 * 1024

_USUAL_HEADERS = {
    name.lower(): (name, value)
    for name, value in (("User-Agent", "onceward"), ("Accept", "*/*"), ("Accept-Encoding", "gzip"))
}
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]")
_ENCODED_TARGET = re.compile(r'/[!"$-~]*')
_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)
_COMPRESSION = re.compile(r"gzip|deflate|br|zstd|compress", re.IGNORECASE)
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS

BodyReader = Callable[[Incoming], Awaitable[bytes | bytearray]]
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
) -> Outgoing:
    """Of two headers with one name, the later is sent."""
    if not _ENCODED_TARGET.fullmatch(progress.target):
        raise NotSent("the request's path must begin with / and be percent-encoded")
    if len(origin) + len(progress.target) > MAX_ADDRESS_CHARACTERS:
        raise NotSent(f"the request's address is over {MAX_ADDRESS_CHARACTERS:,} characters long")
    chosen = dict(_USUAL_HEADERS)
    for name, value in headers:
        # Text that has no encoding fails here, where it is certain that nothing was sent.
        if _CONTROL.search((name + value).encode()):
            raise NotSent(f"the header {name!r} holds a line break or a control character")
        if (key := name.lower()) not in FRAMING_HEADERS:
            chosen[key] = name, value
    return Outgoing(method, origin, progress, list(chosen.values()), (body or "").encode())


async def read_body(response: Incoming) -> bytearray:
    body = bytearray()
    try:
        async for chunk in response.stream:
            body += chunk
            if len(body) > MAX_ANSWER_BYTES:
                break
    finally:
        await response.stream.aclose()
    return body


async def exchange(network: Network, request: Outgoing, read: BodyReader = read_body) -> HttpAnswer:
    """Raises `NotSent` only with proof, and `AnswerLost` for every other fault."""
    progress = request.progress
    seconds = progress.deadline - time.monotonic()
    if seconds <= 0:
        raise NotSent("the time ran out before the call began")
    response = None
    try:
        async with asyncio.timeout(seconds):
            response = await network.send(request)
            body = await read(response)
        return _answer(response, body, path=progress.target.partition("?")[0])
    except AnswerLost:
        raise
    except (httpx.ConnectError, httpx.ConnectTimeout) as fault:
        raise NotSent(f"could not connect: {fault}") from None
    except TimeoutError:
        if progress.connecting:
            raise NotSent("could not connect: the time ran out") from None
        raise AnswerLost(
            "the time ran out before a whole answer came", _partial(response)
        ) from None
    except Exception as fault:
        reason = str(fault) if isinstance(fault, httpx.TransportError) else type(fault).__name__
        raise AnswerLost(f"the answer was lost: {reason}", _partial(response)) from None


def _partial(response: Incoming | None) -> HttpAnswer | None:
    return HttpAnswer(status=response.status, headers={}, text="") if response else None


def _answer(response: Incoming, body: bytes | bytearray, path: str) -> HttpAnswer:
    status, headers = response.status, response.headers
    charset = _CHARSET.search(headers.get("content-type", ""))
    try:
        if 0 < len(body) <= MAX_ANSWER_BYTES:
            body = _decompress(body, headers.get("content-encoding", ""))
        if len(body) <= MAX_ANSWER_BYTES:
            text = body.decode(charset[1] if charset else "utf-8").removeprefix("\ufeff")
            return HttpAnswer(status=status, headers=headers, path=path, text=text)
        why = Unreadable.TOO_LARGE
    except (zlib.error, UnicodeError, LookupError):
        why = Unreadable.UNDECODABLE
    head = HttpAnswer(status=status, headers=headers, path=path, text="", unreadable=why)
    raise BodyUnreadable(head)


def _decompress(body: bytes | bytearray, encoding: str) -> bytes | bytearray:
    """Inflates at most one byte over the limit. An encoding such as `none` is ignored."""
    if not _COMPRESSION.search(encoding):
        return body
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    plain = inflater.decompress(body, MAX_ANSWER_BYTES + 1)
    if len(plain) <= MAX_ANSWER_BYTES and (not inflater.eof or inflater.unused_data):
        raise zlib.error
    return plain
