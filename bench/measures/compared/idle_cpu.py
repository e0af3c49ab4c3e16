"""Processor time of the server's process, with nothing to do"""

import asyncio

from bench.job import Scenario
from bench.lab import Lab
from bench.report import Figure

QUIETING_SECONDS = 1
# The system counts processor time in hundredths of a second, so a short look would be coarse.
WATCHED_SECONDS = 5


async def measure(lab: Lab, database: str) -> list[Figure]:
    results = []
    for name, entrant in lab.entrants(database, Scenario()).items():
        async with lab.trial(database, entrant) as trial:
            await asyncio.sleep(QUIETING_SECONDS)
            percent = await asyncio.to_thread(trial.system.process.cpu_percent, WATCHED_SECONDS)
        results.append(Figure(name, "% of a core", [percent]))
    return results
