"""What a measure works with: the chosen systems, each on a new process and database."""

import asyncio
import tempfile
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bench.job import Scenario
from bench.systems import SYSTEMS, VARIANTS
from bench.trial import Trial
from bench.wire import Sink
from tests.support.postgres import Postgres

T = TypeVar("T")

# Bounds every wait of a run, on top of the time for which it is loaded.
SPARE_SECONDS = 180
LOG_TAIL_CHARACTERS = 3000


@dataclass(frozen=True)
class Entrant:
    system: str
    scenario: Scenario


@dataclass(frozen=True)
class Lab:
    systems: list[str]
    databases: list[str]
    loads: list[str]
    rounds: int
    seconds: float
    scale: float
    postgres: Postgres | None
    failures: list[str] = field(default_factory=list)

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def turns(self, takers: Sequence[T]) -> Iterator[T]:
        """Each taker once a round, so that a slow spell of the machine falls on them all."""
        for number in range(self.rounds):
            yield from reversed(takers) if number % 2 else takers

    @contextmanager
    def noting_failure(self, name: str) -> Iterator[None]:
        """A failure is shown and kept for the exit status, and the rest of a long run goes on."""
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failures.append(name)

    def systems_on(self, database: str) -> list[str]:
        return [name for name in self.systems if database in SYSTEMS[name].databases]

    def entrants(self, database: str, scenario: Scenario) -> dict[str, Entrant]:
        return {name: Entrant(name, scenario) for name in self.systems_on(database)}

    async def interleave(
        self,
        database: str,
        entrants: dict[str, Entrant],
        measure: Callable[[Trial], Awaitable[float]],
    ) -> dict[str, list[float]]:
        """Runs the entrants in turns. Each keeps its process and store, and idles in between."""
        runs: dict[str, list[float]] = {label: [] for label in entrants}
        spare_seconds = (self.seconds + SPARE_SECONDS) * self.rounds * len(entrants)
        async with AsyncExitStack() as stack:
            trials = {
                label: await stack.enter_async_context(self.trial(database, entrant, spare_seconds))
                for label, entrant in entrants.items()
            }
            for label in self.turns(list(trials)):
                runs[label].append(await measure(trials[label]))
        return runs

    async def rates(self, database: str, entrants: dict[str, Entrant]) -> dict[str, list[float]]:
        return await self.interleave(
            database, entrants, lambda trial: trial.effects_per_second(self.seconds)
        )

    @asynccontextmanager
    async def trial(
        self, database: str, entrant: Entrant, spare_seconds: float = SPARE_SECONDS
    ) -> AsyncIterator[Trial]:
        """A system that is serving, and warmed up by a few effects."""
        sink = Sink(entrant.scenario.sink_delay_seconds)
        with self.new_store(database) as (folder, url):
            async with sink.listening(), asyncio.timeout(self.seconds + spare_seconds):
                kind = (SYSTEMS | VARIANTS)[entrant.system]
                system = kind(entrant.scenario, url, sink.port, folder)
                system.prepare()
                system.launch()
                try:
                    await system.ready()
                    trial = Trial(system, sink)
                    await trial.warm_up()
                    yield trial
                except BaseException as error:
                    tail = system.log.read_text(errors="replace")[-LOG_TAIL_CHARACTERS:]
                    error.add_note(f"The log of {system.name} on {database} ends:\n{tail}")
                    raise
                finally:
                    system.kill()

    @contextmanager
    def new_store(self, database: str) -> Iterator[tuple[Path, str]]:
        """A folder and a database's URL. Both are removed, so that no later run pays for them."""
        with tempfile.TemporaryDirectory(prefix="onceward-bench-") as name:
            folder = Path(name)
            if database == "sqlite":
                yield folder, f"sqlite:///{folder / 'bench.db'}"
                return
            assert self.postgres is not None
            url = self.postgres.create_database()
            try:
                yield folder, url
            finally:
                self.postgres.drop_database(url)
