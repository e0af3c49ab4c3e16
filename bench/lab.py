"""What a measure works with: the chosen systems, each run on a new process and database."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.job import CLIENTS, Scenario
from bench.systems import SYSTEMS, VARIANTS
from bench.trial import Trial
from bench.wire import Sink
from tests.support.postgres import Postgres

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
    rounds: int
    seconds: float
    scale: float
    postgres: Postgres | None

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
        """Run the entrants in turns, so that a slow spell of the machine falls on them all."""
        runs: dict[str, list[float]] = {label: [] for label in entrants}
        for _ in range(self.rounds):
            for label, entrant in entrants.items():
                async with self.trial(database, entrant) as trial:
                    runs[label].append(await measure(trial))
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
        with tempfile.TemporaryDirectory(prefix="onceward-bench-") as name:
            folder = Path(name)
            url = self.new_database(database, folder)
            async with sink.listening(), asyncio.timeout(self.seconds + spare_seconds):
                kind = (SYSTEMS | VARIANTS)[entrant.system]
                system = kind(entrant.scenario, url, sink.port, folder)
                system.prepare()
                system.launch()
                try:
                    await system.ready()
                    trial = Trial(system, sink)
                    await trial.propose(effects=2 * CLIENTS)
                    await trial.finish()
                    yield trial
                except BaseException as error:
                    tail = system.log.read_text(errors="replace")[-LOG_TAIL_CHARACTERS:]
                    error.add_note(f"The log of {system.name} on {database} ends:\n{tail}")
                    raise
                finally:
                    system.kill()

    def new_database(self, database: str, folder: Path) -> str:
        if database == "sqlite":
            return f"sqlite:///{folder / 'bench.db'}"
        assert self.postgres is not None
        return self.postgres.create_database()
