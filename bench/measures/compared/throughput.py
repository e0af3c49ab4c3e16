"""Throughput: 32 clients, one effect a request"""

from bench.job import Scenario
from bench.lab import Lab
from bench.report import Figure, with_ratios


async def measure(lab: Lab, database: str) -> list[Figure]:
    return with_ratios(await lab.rates(database, lab.entrants(database, Scenario())), "effects/s")
