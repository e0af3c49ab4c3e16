"""When the database falls behind, callers are told to come back, so that no queue grows."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from threading import Lock
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from onceward.store.engine.fair_queue import ANYONE, FairQueue, Sender, overloaded

T = TypeVar("T")

MOST_QUEUED = 500
STALE_SECONDS = 10.0
"""Work that has waited this long is not begun: its caller has probably given up."""


class _Job(NamedTuple):
    work: Callable[[], Any]
    answer: Future[Any]


class Threads:
    """Runs blocking work for the event loop. Senders take turns."""

    def __init__(self, count: int, name: str) -> None:
        self._executor = ThreadPoolExecutor(count, name)
        self._queue, self._lock = FairQueue[_Job](MOST_QUEUED), Lock()

    async def run(self, work: Callable[[], T]) -> T:
        """The work is never refused and has a turn of its own, so only a few may use this."""
        return await self._submit(Sender(object()), work)

    async def run_if_room(self, work: Callable[[], T], sender: Sender = ANYONE) -> T:
        """Raises `Unavailable` if the sender has its share of the queue, or has stalled."""
        with self._lock:
            self._queue.require_room(sender, 1)
        return await self._submit(sender, partial(_unless_stale, work, monotonic()))

    def close(self) -> None:
        self._executor.shutdown()

    def _submit(self, sender: Sender, work: Callable[[], T]) -> asyncio.Future[T]:
        answer = Future[T]()
        with self._lock:
            self._executor.submit(self._run_next)
            self._queue.push(sender, _Job(work, answer))
        return asyncio.wrap_future(answer)

    def _run_next(self) -> None:
        """The executor calls this once for each job, and the queue says whose turn it is."""
        with self._lock:
            work, answer = self._queue.pop().item
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(work())
            except BaseException as error:
                answer.set_exception(error)


def _unless_stale(work: Callable[[], T], queued_at: float) -> T:
    if monotonic() - queued_at > STALE_SECONDS:
        raise overloaded()
    return work()
