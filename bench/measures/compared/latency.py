"""Time from a proposal to the sink on an idle system, p50"""

import asyncio
import random
import statistics
import time

from bench.job import Scenario
from bench.lab import Lab
from bench.report import Figure, with_ratios
from bench.trial import Trial

SAMPLES = 21
# Uneven, so that proposals cannot fall in step with a system's polling.
PAUSE_SECONDS = (0.05, 0.15)


async def measure(lab: Lab, database: str) -> list[Figure]:
    runs = await lab.interleave(database, lab.entrants(database, Scenario()), median_milliseconds)
    return with_ratios(runs, "ms")


async def median_milliseconds(trial: Trial) -> float:
    pauses = random.Random(0)
    samples = []
    async with trial.system.connect() as connection:
        for number in range(trial.proposed, trial.proposed + SAMPLES):
            await asyncio.sleep(pauses.uniform(*PAUSE_SECONDS))
            started = time.perf_counter()
            await trial.system.propose(connection, [number])
            await trial.sink.has_seen(number + 1)
            samples.append(trial.sink.first_called_at[number] - started)
    trial.proposed += SAMPLES
    await trial.finish()
    return 1000 * statistics.median(samples)
