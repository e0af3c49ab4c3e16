"""The batching writer: whatever arrives while one transaction commits goes into the next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import Generic, TypeVar

from onceward.contract.problems import Unavailable
from onceward.store.engine.fair_queue import ANYONE, Entry, FairQueue, Sender
from onceward.store.engine.locking.waits import Blocked

Item = TypeVar("Item")
Result = TypeVar("Result")
Write = Callable[[Sequence[Item]], Awaitable[Sequence[Result]]]

MOST_WAITING = 5000
LARGEST_BATCH = 100
"""A larger batch would save little, and would keep every other transaction waiting for longer."""
LONGEST_LINGER_SECONDS = 0.01
LARGE_ENOUGH = 32
"""With this many items waiting, the writer does not wait for more."""


@dataclass(slots=True, eq=False)
class _Group(Generic[Result]):
    """The items of one call."""

    size: int
    answer: asyncio.Future[Sequence[Result]]
    results: list[Result]

    def add(self, result: Result) -> None:
        self.results.append(result)
        if len(self.results) == self.size:
            self.answer.set_result(self.results)


class Batcher(Generic[Item, Result]):
    """Gathers items for `write`, taking them from each sender in turn.

    `write` commits as many of the first items as it has time for, at least one, and returns a
    result for each of those. The others go into the next batch. If a batch is blocked,
    `write_alone` is given each caller's part of it.
    """

    def __init__(
        self, write: Write[Item, Result], write_alone: Write[Item, Result] | None = None
    ) -> None:
        self._write, self._write_alone = write, write_alone or write
        self._queue = FairQueue[tuple[Item, _Group[Result]]](MOST_WAITING)
        self._next_size = LARGEST_BATCH
        self._writer: asyncio.Task[None] | None = None

    def require_room(self, sender: Sender, count: int) -> None:
        self._queue.require_room(sender, count)

    async def submit(
        self, items: Sequence[Item], sender: Sender = ANYONE, done: list[Result] | None = None
    ) -> Sequence[Result]:
        """Returns once all are committed, in their order. That may take several transactions.

        Each result is added to `done` at its commit, which tells how far a failed call got.
        """
        if not items:
            return []
        self.require_room(sender, len(items))
        done = [] if done is None else done
        group = _Group(len(done) + len(items), asyncio.get_running_loop().create_future(), done)
        self._queue.push(sender, [(item, group) for item in items])
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._drain())
        return await asyncio.shield(group.answer)

    async def _drain(self) -> None:
        while batch := self._next_batch():
            began = monotonic()
            await self._commit(batch, self._write)
            # Callers who have just been answered come back at once. Waiting for them halves the
            # number of transactions, and a lone caller never waits.
            if len(self._queue) < LARGE_ENOUGH and len({each.item[1] for each in batch}) > 1:
                await asyncio.sleep(min((monotonic() - began) / 2, LONGEST_LINGER_SECONDS))

    def _next_batch(self) -> list[Entry[tuple[Item, _Group[Result]]]]:
        batch: list[Entry[tuple[Item, _Group[Result]]]] = []
        while self._queue and len(batch) < self._next_size:
            entry = self._queue.pop()
            if not entry.item[1].answer.done():  # The rest of a group that has failed is dropped.
                batch.append(entry)
        return batch

    async def _commit(
        self, batch: list[Entry[tuple[Item, _Group[Result]]]], write: Write[Item, Result]
    ) -> None:
        items, groups = zip(*(entry.item for entry in batch), strict=True)
        try:
            results = await write(list(items))
        except Exception as error:
            if isinstance(error, Blocked) and len(set(groups)) > 1:
                for group in dict.fromkeys(groups):
                    own = [entry for entry in batch if entry.item[1] is group]
                    await self._commit(own, self._write_alone)
            elif len(batch) == 1 or isinstance(error, Unavailable):
                for group in set(groups):
                    group.answer.set_exception(error)
            else:
                # Batches are halved until a slow one fits, or a bad item fails alone.
                self._queue.put_back(batch)
                self._next_size = len(batch) // 2
            return
        for group, result in zip(groups, results, strict=False):
            group.add(result)
        self._queue.put_back(left := batch[len(results) :])
        self._next_size = min(2 * (len(results) if left else self._next_size), LARGEST_BATCH)
