"""Limits what callers with no effect ask of a server at once. The dispatcher limits the rest."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from onceward.executors.faults import NotSent
from onceward.executors.mcp.spec import McpProvider

_Answer = TypeVar("_Answer")


class Turns:
    """Each server has `concurrency` turns, which no write ever needs."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._free = WeakValueDictionary[tuple[str, int], asyncio.Semaphore]()
        """Only for the servers that are being asked, since each tenant may have one."""
        self._under_way: set[asyncio.Task[Any]] = set()

    async def take(
        self, provider: McpProvider, ask: Callable[[], Coroutine[Any, Any, _Answer]]
    ) -> _Answer:
        """Waits for a turn for up to the provider's `timeout`.

        A request goes on if its caller leaves. The server is still busy with it, and a child that
        was left with half a message would have to be killed, with any write that it is making.
        """
        key = provider.server_key, provider.concurrency
        free = self._free.setdefault(key, asyncio.Semaphore(provider.concurrency))
        try:
            async with asyncio.timeout(provider.timeout.total_seconds()):
                await free.acquire()
        except TimeoutError:
            fault = f"the server is busy with as many {self._noun} as its concurrency allows"
            raise NotSent(fault) from None
        request = asyncio.create_task(ask())
        self._under_way.add(request)
        request.add_done_callback(self._forget)
        request.add_done_callback(lambda _: free.release())
        return await asyncio.shield(request)

    async def aclose(self) -> None:
        for request in self._under_way:
            request.cancel()
        await asyncio.gather(*self._under_way, return_exceptions=True)

    def _forget(self, request: asyncio.Task[Any]) -> None:
        self._under_way.remove(request)
        if not request.cancelled():
            request.exception()  # Or asyncio would log a fault that nobody awaited, unredacted.
