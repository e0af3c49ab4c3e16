"""A proposal with a task and no key, beside one with a key"""

import json

from bench import store
from bench.arms import Arm, compare
from bench.job import Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure
from bench.systems.base import expect
from bench.systems.onceward import Onceward
from bench.trial import Trial

STORED = 100_000
WITH_KEY = Scenario()
TASK_EACH, ONE_TASK = Scenario(task="ticket-{number}"), Scenario(task="campaign")
SPARE_SECONDS = 3600


async def measure(lab: Lab, database: str) -> list[Figure]:
    async with lab.trial(database, Entrant("onceward", TASK_EACH), SPARE_SECONDS) as trial:
        in_new_store = await beside_a_key(lab, Arm("a task each", trial, TASK_EACH))
    async with lab.trial(database, Entrant("onceward", ONE_TASK), SPARE_SECONDS) as trial:
        stored = await fill_the_task(trial, round(STORED * lab.scale))
        in_full_store = await beside_a_key(lab, Arm("one task", trial, ONE_TASK))
    return [*in_new_store, Figure("stored in one task", "effects", [stored]), *in_full_store]


async def beside_a_key(lab: Lab, task: Arm) -> list[Figure]:
    """The arms share one process and store."""
    return await compare(lab, task, Arm("key", task.trial, WITH_KEY))


async def fill_the_task(trial: Trial, copies: int) -> int:
    """Copies an effect of the warm-up, and returns how many effects the task then has."""
    system = trial.system
    assert isinstance(system, Onceward) and system.scenario.task
    async with system.connect() as connection:
        answer = await connection.request("GET", "/v1/effects?limit=1")
    [original] = json.loads(expect(200, answer))["items"]
    await system.restart_with_copies({original["id"]: copies})
    await trial.warm_up()
    with store.opened(system.database_url) as opened:
        return opened.effects_with_twin_hash(system.scenario.task)
