"""Which threads run a transaction, so that one held lock delays only the callers who need it.

A write waits briefly for each lock. If that is not enough, it goes on trying in a side lane.
Governing transactions have a lane of their own, so that no flood keeps a pause waiting.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from onceward.store.engine.dialect import Access
from onceward.store.engine.fair_queue import Sender
from onceward.store.engine.locking.waits import Blocked, Wait, patiently
from onceward.store.engine.overload import Threads

T = TypeVar("T")

READERS = 4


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

        try:
            return await self.run_once(access, attempt, Wait.SHORT, sender)
        except Blocked:
            return await patiently(lambda: self.run_once(access, attempt, Wait.ASIDE, sender))

    async def run_once(
        self, access: Access, work: Callable[[Wait], T], wait: Wait, sender: Sender | None = None
    ) -> T:
        threads = self._aside if wait is Wait.ASIDE else self.by_access[access]
        job = partial(work, wait)
        return await (threads.run_if_room(job, sender) if sender else threads.run(job))

    def close(self) -> None:
        for threads in (*self.by_access.values(), self.trials, self._aside):
            threads.close()
