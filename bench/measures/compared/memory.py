"""Peak resident memory of the server's process, under load"""

from bench.job import Scenario
from bench.lab import Lab
from bench.report import Figure, with_ratios


async def measure(lab: Lab, database: str) -> list[Figure]:
    peaks = {}
    for name, entrant in lab.entrants(database, Scenario()).items():
        async with lab.trial(database, entrant) as trial:
            peaks[name] = [await trial.peak_megabytes(lab.seconds)]
    return with_ratios(peaks, "MB")
