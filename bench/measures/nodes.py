"""Three nodes on PostgreSQL beside one, with a shared budget and with one for each customer

Where the nodes share a few cores, a busy one leaves none for the others. So there is a second job,
in which a node has two clients and waits for slow commits. Three nodes then do three times as much,
unless they take turns on a lock.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass, field, replace

from bench import backends
from bench.job import CLIENTS, Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure
from bench.systems.onceward_nodes import OncewardWithNodes
from bench.trial import Trial

NODES = 3
BUDGETS = {"shared budget": None, "separate budgets": "${params.customer}"}
SLOW_COMMIT_SECONDS, FEW_CLIENTS = 0.05, 2
SPARE_SECONDS = 3600


@dataclass(frozen=True)
class Cluster:
    """What some nodes have done in the rounds of one job."""

    name: str
    trial: Trial
    clients: int
    rates: list[float] = field(default_factory=list)
    percents_waiting: list[float] = field(default_factory=list)
    calls: Counter[str] = field(default_factory=Counter)

    async def run(self, seconds: float) -> None:
        trial = self.trial
        trial.sink.callers.clear()
        async with (
            backends.connected(trial.system.database_url) as admin,
            asyncio.TaskGroup() as group,
        ):
            rate = group.create_task(trial.effects_per_second(seconds, self.clients))
            waiting = await backends.share_waiting(admin, "bench-node-%", rate)
        self.rates.append(rate.result())
        self.percents_waiting.append(100 * waiting)
        self.calls.update(trial.sink.callers)


async def measure(lab: Lab, database: str) -> list[Figure]:
    if database != "postgresql":
        return []
    return [
        replace(figure, subject=f"{name}, {figure.subject}")
        for name, per in BUDGETS.items()
        for figure in await both_jobs(lab, database, Scenario(budget_per=per))
    ]


async def both_jobs(lab: Lab, database: str, scenario: Scenario) -> list[Figure]:
    entrant = Entrant(OncewardWithNodes.name, scenario)
    async with (
        lab.trial(database, entrant, SPARE_SECONDS) as one,
        lab.trial(database, entrant, SPARE_SECONDS) as three,
    ):
        assert isinstance(three.system, OncewardWithNodes)
        await asyncio.gather(*(three.system.add_node() for _ in range(NODES - 1)))
        for trial in (one, three):
            await trial.warm_up()
        busy = await compare(
            lab, "busy", Cluster("one", one, CLIENTS), Cluster("three", three, CLIENTS)
        )
        for trial in (one, three):
            async with backends.connected(trial.system.database_url) as admin:
                await backends.slow_down_commits(admin, SLOW_COMMIT_SECONDS)
        few = Cluster("one", one, FEW_CLIENTS), Cluster("three", three, NODES * FEW_CLIENTS)
        slow = await compare(lab, "slow commits", *few)
    duplicates = three.sink.calls.total() - len(three.sink.calls)
    return [*busy, *slow, Figure("both jobs", "duplicates", [duplicates])]


async def compare(lab: Lab, job: str, one: Cluster, three: Cluster) -> list[Figure]:
    for cluster in lab.turns([one, three]):
        await cluster.run(lab.seconds)
    alone, together = (Figure(each.name, "effects/s", each.rates) for each in (one, three))
    assert isinstance(three.trial.system, OncewardWithNodes)
    found = [
        *(alone, together, together.over_by_round(alone, "x")),
        *(Figure(each.name, "% waiting for locks", each.percents_waiting) for each in (one, three)),
        *(
            Figure(node.name, "% of calls", [100 * three.calls[node.name] / three.calls.total()])
            for node in three.trial.system.nodes
        ),
    ]
    return [replace(figure, subject=f"{job}: {figure.subject}") for figure in found]
