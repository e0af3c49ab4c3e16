"""Duplicates per 200 effects, after one kill -9 halfway"""

import asyncio

from bench.job import Scenario
from bench.lab import Lab
from bench.report import Figure
from bench.trial import Trial

EFFECTS = 200
# The sink does not deduplicate, so Onceward's type must not claim that it does. It is a little
# slow, as providers are, so that the kill finds calls in flight.
SCENARIO = Scenario(idempotency_key=False, sink_delay_seconds=0.05, lease_seconds=3)


async def measure(lab: Lab, database: str) -> list[Figure]:
    results = []
    for name, entrant in lab.entrants(database, SCENARIO).items():
        async with lab.trial(database, entrant) as trial:
            await propose_through_a_crash(trial)
            tally = await trial.settle()
        calls = trial.sink.calls
        results.append(Figure(name, "duplicates", [calls.total() - len(calls)]))
        if tally.held:
            results.append(Figure(name, "held for an operator", [tally.held]))
        # Sending nothing would also make no duplicates.
        if (lost := len(trial.acknowledged | calls.keys()) - tally.done - tally.held) > 0:
            results.append(Figure(name, "lost", [lost]))
    return results


async def propose_through_a_crash(trial: Trial) -> None:
    """No proposal is repeated, even if unanswered, so every duplicate is the system's own."""
    end = trial.proposed + EFFECTS
    load = asyncio.create_task(propose_until_cut_off(trial))
    await trial.sink.has_seen(end - EFFECTS // 2)
    trial.system.kill()
    await load
    trial.system.launch()
    await trial.system.ready()
    await trial.propose(effects=end - trial.proposed)


async def propose_until_cut_off(trial: Trial) -> None:
    try:
        await trial.propose(effects=EFFECTS)
    except* ConnectionError:
        pass
