"""What background duties have in common: they sleep until they are due, or woken."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import timedelta


class Duty(ABC):
    name: str
    poll = timedelta(milliseconds=400)
    """The longest sleep. Polling alone is enough to be correct; waking only makes it prompt."""

    def __init__(self) -> None:
        self.rounds = 0
        """How many runs have succeeded."""
        self._woken = asyncio.Event()

    def begin(self) -> None:  # noqa: B027
        """Runs once, before the first run."""

    @abstractmethod
    async def run_once(self) -> timedelta:
        """Does what is due now, and says how soon there may be more."""

    def abandon(self) -> None:  # noqa: B027
        """Runs at shutdown before `finish`, to drop whatever is not worth waiting for."""

    async def finish(self) -> None:  # noqa: B027
        """Completes whatever is under way, once the duty has stopped taking more."""

    async def close(self) -> None:  # noqa: B027
        """Runs at shutdown after every duty has finished, for work that must see their results."""

    def wake(self) -> None:
        self._woken.set()

    async def rest(self, duration: timedelta) -> None:
        if duration > timedelta(0) and not self._woken.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(min(duration, self.poll).total_seconds()):
                    await self._woken.wait()
        self._woken.clear()
