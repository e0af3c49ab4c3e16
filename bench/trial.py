"""One run of one system, and the ways to load it."""

import asyncio
import time
from dataclasses import dataclass, field

from bench import usage
from bench.job import CLIENTS, Tally
from bench.systems import System
from bench.wire import Sink

MOST_EFFECTS = 50_000
POLL_SECONDS = 0.02


@dataclass
class Trial:
    system: System
    sink: Sink
    proposed: int = 0
    acknowledged: set[int] = field(default_factory=set)

    async def propose(
        self, *, effects: int = MOST_EFFECTS, seconds: float = float("inf"), clients: int = CLIENTS
    ) -> None:
        """Propose as fast as answers come, until the effects or the seconds run out."""
        deadline = time.perf_counter() + seconds
        end = self.proposed + effects

        async def client() -> None:
            async with self.system.connect() as connection:
                while self.proposed < end and time.perf_counter() < deadline:
                    numbers = range(self.proposed, end)[: self.system.scenario.batch_size]
                    self.proposed = numbers.stop
                    await self.system.propose(connection, numbers)
                    self.acknowledged.update(numbers)

        async with asyncio.TaskGroup() as group:
            for _ in range(clients):
                group.create_task(client())

    async def settle(self) -> Tally:
        """Wait until the system has no work left."""
        async with self.system.connect() as connection:
            while (tally := await self.system.tally(connection)).unfinished:  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)
        return tally

    async def finish(self) -> None:
        """Wait until every result is stored, and check that each effect was done just once."""
        # Asking sooner would add to the load that is being measured.
        await self.sink.has_seen(self.proposed)
        tally = await self.settle()
        calls = self.sink.calls.total()
        if not tally.done == calls == self.proposed:
            raise RuntimeError(f"{self.proposed} effects ended in {calls} calls and {tally}.")

    async def effects_per_second(self, seconds: float, clients: int = CLIENTS) -> float:
        """Propose for this long, and time it from the first proposal to the last stored result."""
        before, started = self.proposed, time.perf_counter()
        await self.propose(seconds=seconds, clients=clients)
        await self.finish()
        return (self.proposed - before) / (time.perf_counter() - started)

    async def peak_megabytes(self, seconds: float) -> float:
        return await usage.peak_megabytes(self.system.process, self.effects_per_second(seconds))

    async def warm_up(self) -> None:
        await self.propose(effects=2 * CLIENTS)
        await self.finish()
