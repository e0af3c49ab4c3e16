"""Which threads run a transaction, so that one held lock delays only the callers who need it.

A write waits briefly for each lock. If that is not enough, it goes on trying in a side lane.
Governing transactions have a lane of their own, so that no flood keeps a pause waiting.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from time import monotonic
from typing import Generic, TypeVar

import structlog

from onceward.store.engine.batching import Batcher, Item, Result
from onceward.store.engine.dialect import Access
from onceward.store.engine.fair_queue import Sender
from onceward.store.engine.locking.waits import Blocked, Wait
from onceward.store.engine.overload import Threads

T = TypeVar("T")

READERS = 4
PATIENCE_SECONDS = 10.0
"""It outlasts a frozen node's transaction."""
_BETWEEN_TRIES_SECONDS = 0.05

log = structlog.get_logger()


class Lanes:
    def __init__(self, writers: int) -> None:
        self.by_access = {
            Access.READ: Threads(READERS, "onceward-read"),
            Access.WRITE: Threads(writers, "onceward-write"),
            Access.GOVERN: Threads(1, "onceward-govern"),
        }
        self.trials = Threads(1, "onceward-trial")
        self._aside = Threads(2, "onceward-aside")

    async def run(self, access: Access, work: Callable[[Wait], T], sender: Sender | None) -> T:
        """With no `sender`, the work is never refused for lack of room."""

        def attempt(wait: Wait) -> T:
            try:
                return work(wait)
            except Blocked:
                return work(Wait.LEAST)

        return await _patiently(lambda wait: self.run_once(access, attempt, wait, sender))

    async def run_once(
        self, access: Access, work: Callable[[Wait], T], wait: Wait, sender: Sender | None = None
    ) -> T:
        threads = self._aside if wait is Wait.ASIDE else self.by_access[access]
        job = partial(work, wait)
        return await (threads.run_if_room(job, sender) if sender else threads.run(job))

    def close(self) -> None:
        for threads in (*self.by_access.values(), self.trials, self._aside):
            threads.close()


class Batches(Generic[Item, Result]):
    """The callers of a blocked batch are tried one by one, and the blocked ones go aside."""

    def __init__(
        self, write: Callable[[Wait, Sequence[Item]], Awaitable[Sequence[Result]]]
    ) -> None:
        self._batchers = {
            wait: Batcher[Item, Result](partial(write, wait), partial(write, Wait.LEAST))
            for wait in (Wait.SHORT, Wait.ASIDE)
        }
        self.require_room = self._batchers[Wait.SHORT].require_room

    async def submit(self, items: Sequence[Item], sender: Sender) -> Sequence[Result]:
        done: list[Result] = []
        await _patiently(lambda wait: self._batchers[wait].submit(items[len(done) :], sender, done))
        return done


async def _patiently(attempt: Callable[[Wait], Awaitable[T]]) -> T:
    wait, began = Wait.SHORT, monotonic()
    while True:
        try:
            return await attempt(wait)
        except Blocked:
            if monotonic() - began > PATIENCE_SECONDS:
                log.warning("lock is held for too long")
                raise
        wait = Wait.ASIDE
        # The work may have held other locks while it waited, and their turn comes now.
        await asyncio.sleep(_BETWEEN_TRIES_SECONDS)
