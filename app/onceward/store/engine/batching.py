"""The batching writer: whatever arrives while one transaction commits goes into the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from onceward.contract.problems import Unavailable
from onceward.store.engine.fair_queue import ANYONE, Entry, FairQueue, Sender
from onceward.store.engine.locking.waits import Blocked, Wait, patiently

Item = TypeVar("Item")
Result = TypeVar("Result")
Write = Callable[[Wait, Sequence[Item]], Awaitable[Sequence[Result]]]
"""Commits as many of the first items as it has time for, at least one, and gives their results."""

MOST_WAITING = 5000
LARGEST_BATCH = 40
"""A larger batch would save little, and would keep every other transaction waiting for longer."""
LONGEST_LINGER_SECONDS = 0.01
LARGE_ENOUGH = 32
"""With this many items waiting, the writer does not wait for more."""


class Batcher(Generic[Item, Result]):
    """Gathers items for `write`. A caller who meets a held lock goes on in a side lane."""

    def __init__(self, write: Write[Item, Result]) -> None:
        self._main, self._aside = _Writer(write, Wait.SHORT), _Writer(write, Wait.ASIDE)

    def require_room(self, sender: Sender, count: int) -> None:
        self._main.queue.require_room(sender, count)

    async def submit(self, items: Sequence[Item], sender: Sender = ANYONE) -> Sequence[Result]:
        """Returns once all are committed, in their order. That may take several transactions."""
        results: list[Result] = []
        try:
            if items:
                await self._main.finish(items, results, sender)
        except Blocked:
            await patiently(lambda: self._aside.finish(items, results, sender))
        return results


@dataclass(slots=True, eq=False)
class _Call(Generic[Result]):
    """Its items are written even if its caller leaves, which cancels `ended`."""

    size: int
    results: list[Result]
    ended: asyncio.Future[None]
    has_failed: bool = False

    def add(self, result: Result) -> None:
        self.results.append(result)
        if len(self.results) == self.size and not self.ended.cancelled():
            self.ended.set_result(None)

    def fail(self, error: BaseException) -> None:
        self.has_failed = True
        if not self.ended.cancelled():
            self.ended.set_exception(error)


_Batch = list[Entry[tuple[Item, _Call[Result]]]]


class _Writer(Generic[Item, Result]):
    """Commits one batch at a time, taking its items from each sender in turn."""

    def __init__(self, write: Write[Item, Result], wait: Wait) -> None:
        self.queue = FairQueue[tuple[Item, _Call[Result]]](MOST_WAITING)
        self._write, self._wait, self._next_size = write, wait, LARGEST_BATCH
        self._draining: asyncio.Task[None] | None = None

    def finish(
        self, items: Sequence[Item], results: list[Result], sender: Sender
    ) -> asyncio.Future[None]:
        """Queues the items that have no result yet. Each result is added at its commit."""
        self.queue.require_room(sender, len(items) - len(results))
        call = _Call(len(items), results, asyncio.get_running_loop().create_future())
        for item in items[len(results) :]:
            self.queue.push(sender, (item, call))
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return call.ended

    async def _drain(self) -> None:
        while batch := self._next_batch():
            began = monotonic()
            await self._commit(batch, self._wait)
            # Callers who have just been answered come back at once. Waiting for them halves the
            # number of transactions, and a lone caller never waits.
            if len(self.queue) < LARGE_ENOUGH and len({each.item[1] for each in batch}) > 1:
                await asyncio.sleep(min((monotonic() - began) / 2, LONGEST_LINGER_SECONDS))

    def _next_batch(self) -> _Batch[Item, Result]:
        batch: _Batch[Item, Result] = []
        while self.queue and len(batch) < self._next_size:
            entry = self.queue.pop()
            if not entry.item[1].has_failed:
                batch.append(entry)
        return batch

    async def _commit(self, batch: _Batch[Item, Result], wait: Wait) -> None:
        try:
            results = await self._write(wait, [entry.item[0] for entry in batch])
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:  # A panic in a library's Rust is no Exception.
            await self._recover(batch, error)
            return
        for entry, result in zip(batch, results, strict=False):
            entry.item[1].add(result)
        self.queue.put_back(left := batch[len(results) :])
        self._next_size = min(2 * (len(results) if left else self._next_size), LARGEST_BATCH)

    async def _recover(self, batch: _Batch[Item, Result], error: BaseException) -> None:
        """Fails only the calls that the error is about."""
        calls = dict.fromkeys(entry.item[1] for entry in batch)
        if isinstance(error, Blocked) and len(calls) > 1:
            for call in calls:
                await self._commit([each for each in batch if each.item[1] is call], Wait.LEAST)
        elif len(batch) == 1 or isinstance(error, Unavailable):
            for call in calls:
                call.fail(error)
        else:
            # Batches are halved until a slow one fits, or a bad item fails alone.
            self.queue.put_back(batch)
            self._next_size = len(batch) // 2
