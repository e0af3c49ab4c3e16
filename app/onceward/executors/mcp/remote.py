"""A server at an address, over streamable HTTP. Each message is one POST, written at most once."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from functools import partial

import httpx

from onceward.catalog.calls.call import Unreadable
from onceward.contract.primitives import JsonObject
from onceward.executors.faults import AnswerLost, NotSent
from onceward.executors.http.answer import HttpAnswer
from onceward.executors.http.exchange import MAX_ANSWER_BYTES, BodyReader, read_body
from onceward.executors.http.network import Incoming
from onceward.executors.http.request import HttpCall
from onceward.executors.http.spec import HttpProvider
from onceward.executors.http.transport import HttpTransport
from onceward.executors.mcp.answer import McpAnswer
from onceward.executors.mcp.channel import Channel, Sending, Throttle, answered_id, decoded, encoded
from onceward.executors.secrets import SecretReader, secrets_for_calls
from onceward.executors.secrets_fetching import fetch_into

SESSION_TRUSTED_SECONDS = 5
"""A session that has been idle for longer is tried with a read before it is given a write."""

_SESSION = "mcp-session-id"
_FAREWELL_SECONDS = 1
_UNKNOWN_SESSION_CODES = (-32001, -32600)
"""The errors with which the official servers answer a request for a session that has ended."""
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "Accept-Encoding": "identity",
}


class Remote(Channel):
    def __init__(self, provider: HttpProvider, sender: HttpTransport) -> None:
        super().__init__()
        self._provider, self._sender = provider, sender
        self._session: dict[str, str] = {}
        """The header that names the session, if the server has given one."""
        self._ended: str | None = None
        self._answered_at = time.monotonic()

    @property
    def ended(self) -> str | None:
        return self._ended

    @property
    def may_have_expired(self) -> bool:
        idle_seconds = time.monotonic() - self._answered_at
        return bool(self._session) and idle_seconds > SESSION_TRUSTED_SECONDS

    async def request(self, method: str, params: JsonObject, sending: Sending) -> McpAnswer:
        id = next(self._ids)
        body = encoded(id=id, method=method, params=params)
        http = await self._send("POST", body, sending, partial(self._read, id, sending))
        message = decoded(http.text)
        if answered_id(message) == id:
            answer, self._answered_at = McpAnswer.of(message), time.monotonic()
        else:
            answer = McpAnswer(text=http.text, unreadable=http.unreadable)
        if method == "initialize" and _SESSION in http.headers:
            self._session = {_SESSION: http.headers[_SESSION]}
        elif self._session and http.status == 404 and _is_about_the_session(answer):
            self._ended, answer = "its session ended", replace(answer, session_has_ended=True)
        return answer.over(http)

    async def notify(self, method: str, sending: Sending) -> None:
        await self._send("POST", encoded(method=method), sending)

    async def aclose(self) -> None:
        """Tells the server that it may forget the session. It will in time even if this fails."""
        is_open, self._ended = not self._ended, self._ended or "its session was closed"
        if is_open and self._session:
            with suppress(NotSent, AnswerLost):
                deadline = time.monotonic() + _FAREWELL_SECONDS
                await self._send("DELETE", None, Sending(SecretReader(), deadline))

    async def _send(
        self, method: str, body: str | None, sending: Sending, read: BodyReader = read_body
    ) -> HttpAnswer:
        headers = {**_HEADERS, **self._session, **sending.headers}
        call = HttpCall(method=method, target="", headers=headers, body=body)
        # A handshake or a listing is part of no effect's call, which would have fetched them.
        seconds = (sending.deadline - time.monotonic()) / 2
        await fetch_into(sending.secrets, secrets_for_calls(self._provider), seconds)
        return await self._sender.send(
            call, self._provider, sending.secrets, sending.deadline, fresh=sending.fresh, read=read
        )

    async def _read(self, id: int, sending: Sending, response: Incoming) -> bytes | bytearray:
        """Of an event stream, gives the event that answers the request. The rest is not awaited."""
        if "text/event-stream" not in response.headers.get("content-type", "").lower():
            return await read_body(response)
        async with aclosing(response.stream) as stream:
            async for data in _events_in(stream):
                message = decoded(data)
                if answered_id(message) == id:
                    return data.encode()
                if reply := self._react(message):
                    with suppress(NotSent):  # Only the reply was not sent. The call was.
                        await self._send("POST", reply, sending)
        raise httpx.ReadError("its event stream ended early")


def _is_about_the_session(answer: McpAnswer) -> bool:
    """A server that answers the request itself has read it, and may have run the tool."""
    if answer.error:
        return answer.error["code"] in _UNKNOWN_SESSION_CODES
    return answer.result is None


async def _events_in(stream: httpx.AsyncByteStream) -> AsyncIterator[str]:
    import httpx2  # It takes a while to import, and most nodes never read an event stream.

    async def throttled() -> AsyncIterator[bytes]:
        throttle, size = Throttle(), 0
        async for chunk in stream:
            yield chunk
            if (size := size + len(chunk)) > MAX_ANSWER_BYTES // 4:
                await throttle.after(len(chunk))

    response = httpx2.Response(
        200,
        headers={"content-type": "text/event-stream"},
        content=throttled(),
        request=httpx2.Request("POST", "http://unused"),
    )
    try:
        async for event in httpx2.EventSource(response, MAX_ANSWER_BYTES):
            yield event.data
    except httpx2.SSEError:
        raise httpx.ReadError(Unreadable.TOO_LARGE) from None
