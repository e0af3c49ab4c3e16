"""Lets a dispatcher work off a backlog although proposals keep coming.

Admission and delivery share the processor. If they only took turns, a backlog would never shrink,
and no first attempt would be recorded at admission again. So while the slots of a full pool wait
only for the database, proposals for its provider wait too. A slow provider makes nobody wait.
"""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress

from onceward.domain.delivery.slots import Pool

LONGEST_WAIT_SECONDS = 0.1


class CatchUp:
    """Use it only from the event loop."""

    def __init__(self) -> None:
        self._recording = Counter[Pool]()
        self._refilled: dict[Pool, asyncio.Event] = {}

    @contextmanager
    def recording(self, pool: Pool, *, is_full: bool) -> Iterator[None]:
        """Spans the storing of one answer."""
        if is_full and pool not in self._refilled:
            self._refilled[pool] = asyncio.Event()
        self._recording[pool] += 1
        try:
            yield
        finally:
            self._recording[pool] -= 1

    def claimed(self, full: Collection[Pool], freed_meanwhile: Collection[Pool]) -> None:
        for pool in list(self._refilled):
            if pool not in full or not (self._recording[pool] or pool in freed_meanwhile):
                self._refilled.pop(pool).set()

    async def wait(self, providers: Iterable[str]) -> None:
        for provider in providers if self._refilled else ():
            if refilled := self._refilled.get(Pool(provider, sends=True)):
                with suppress(TimeoutError):
                    async with asyncio.timeout(LONGEST_WAIT_SECONDS):
                        await refilled.wait()
                return
