"""Proposals in batches of 100, from a few clients and from so many that they are refused"""

from functools import partial

from bench.job import CLIENTS, Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure, figures
from bench.trial import Trial

FEW_CLIENTS = 4
SINGLE, BATCHED = Entrant("onceward", Scenario()), Entrant("onceward", Scenario(batch_size=100))


async def measure(lab: Lab, database: str) -> list[Figure]:
    found = []
    for clients in (FEW_CLIENTS, CLIENTS):
        entrants = {f"{clients} clients with batches": BATCHED, "single": SINGLE}
        runs = await lab.interleave(database, entrants, partial(rate, lab.seconds, clients))
        batched, single = figures(runs, "effects/s").values()
        found += [batched, single, batched.over(single)]
    return found


async def rate(seconds: float, clients_with_batches: int, trial: Trial) -> float:
    is_batched = trial.system.scenario.batch_size > 1
    return await trial.effects_per_second(seconds, clients_with_batches if is_batched else CLIENTS)
