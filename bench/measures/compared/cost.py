"""What one effect costs under load, beside the release"""

from collections import defaultdict
from dataclasses import replace

import psutil

from bench import store
from bench.job import CLIENTS, Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure, with_ratios
from bench.trial import Trial
from bench.usage import processor_milliseconds

EFFECTS = 5000
SYSTEMS = ("onceward", "release")
UNITS = {
    "processor time": "ms",
    "PostgreSQL's processor time": "ms",
    "stored": "bytes",
    "write-ahead log": "bytes",
}


async def measure(lab: Lab, database: str) -> list[Figure]:
    """Each run has a new store and runs alone, so that it pays for no other's upkeep."""
    effects = max(CLIENTS, lab.scaled(EFFECTS))
    runs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for system in lab.turns([name for name in SYSTEMS if name in lab.systems]):
        async with lab.trial(database, Entrant(system, Scenario())) as trial:
            before = used_so_far(lab, database, trial)
            await trial.propose(effects=effects)
            await trial.finish()
            for cost, used in used_so_far(lab, database, trial).items():
                runs[cost][system].append((used - before[cost]) / effects)
    return [
        replace(figure, subject=f"{cost}: {figure.subject}")
        for cost, by_system in runs.items()
        for figure in with_ratios(by_system, UNITS[cost])
    ]


def used_so_far(lab: Lab, database: str, trial: Trial) -> dict[str, float]:
    used = {"processor time": processor_milliseconds(trial.system.process)}
    with store.opened(trial.system.database_url) as opened:
        if lab.postgres and database == "postgresql":
            server = psutil.Process(lab.postgres.pid)
            used["PostgreSQL's processor time"] = processor_milliseconds(server)
            used["write-ahead log"] = opened.log_bytes()
        return used | {"stored": opened.stored_bytes()}
