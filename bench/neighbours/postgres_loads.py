"""Loads that need locks finer than the whole database, or several nodes, and so PostgreSQL."""

import asyncio
from dataclasses import replace

from bench import backends
from bench.neighbours.callers import proposal
from bench.neighbours.scene import Scene, for_later
from bench.systems.onceward import BUDGET, TYPE
from bench.systems.onceward_nodes import Node
from onceward.catalog.rules import Budget
from onceward.catalog.spec.config import BudgetSpec

RUN = "/v1/runs/large"
LOCK_BUDGET = "SELECT FROM onceward_budget_lines WHERE budget = %s FOR UPDATE"
LOOKS_FOR_WAITERS = 50


async def held_budget(scene: Scene) -> None:
    """Another session holds the totals of a budget that the agent's batches need."""
    key = Budget(BudgetSpec.model_validate(BUDGET)).key

    async def hold(admin: backends.Admin) -> None:
        await asyncio.sleep(scene.lab.seconds / 10)  # Some effects are then due for a claim, too.
        async with admin.transaction():
            if not (await admin.execute(LOCK_BUDGET, [key])).rowcount:
                raise RuntimeError("The budget has no totals to lock.")
            await asyncio.sleep(scene.lab.seconds)

    async def batch() -> None:
        await scene.noisy.propose_batch([proposal() for _ in range(32)])

    async with backends.connected(scene.system.database_url) as admin, scene.watched():
        await asyncio.gather(hold(admin), scene.repeat(batch, clients=4))


async def frozen_node(scene: Scene) -> None:
    """A second node stops in the middle of a proposal, and of acquiring a large run."""
    run = await scene.noisy.insist(200, "POST", f"{RUN}/acquire", {"instance": "first"})
    commit = {"epoch": run["epoch"], "version": run["version"], "data": {}}
    commit["effects"] = [for_later(proposal())]
    [original] = (await scene.noisy.insist(200, "POST", f"{RUN}/commit", commit))["effects"]
    await scene.copy(original["id"], scene.lab.scaled(5000))
    node = await scene.system.add_node("--no-dispatcher")
    there = replace(scene.noisy, port=node.port)
    await there.propose(for_later(proposal()))

    url = scene.system.database_url
    async with backends.connected(url) as admin, admin.transaction():
        # This lock stops both requests at their first read. The rows go out when it is released.
        await admin.execute("LOCK TABLE onceward_effects")
        requests = asyncio.gather(
            there.request("POST", f"{RUN}/acquire", {"instance": "second"}),
            there.propose(proposal()),
            return_exceptions=True,
        )
        scene.note("frozen in", await _freeze_when_waiting(url, node, 2), "transactions")

    async with scene.watched():
        async with scene.timed("a pause"):
            await scene.staff.insist(201, "POST", "/v1/pauses", {"type": TYPE, "reason": "Stop."})
        await asyncio.sleep(scene.lab.seconds)
    node.process.kill()
    await requests


async def racing_dependencies(scene: Scene) -> None:
    """Three nodes get the same batches at once, of an effect and its dependant under one budget."""
    assert scene.lab.postgres
    for _ in range(2):
        await scene.system.add_node()
    callers = [replace(scene.noisy, port=node.port) for node in scene.system.nodes]

    async def race() -> None:
        first = proposal()
        batch = [first, proposal() | {"after": {"first": first["key"]}}]
        await asyncio.gather(*(caller.propose_batch(batch) for caller in callers))

    await race()
    logged = len(scene.lab.postgres.log)
    async with scene.watched():
        await scene.repeat(race, clients=4)
    scene.note("deadlocks", scene.lab.postgres.log[logged:].count("deadlock detected"), "times")


async def _freeze_when_waiting(url: str, node: Node, wanted: int) -> int:
    """Returns how many of the node's transactions were waiting for a lock."""
    async with backends.connected(url) as admin:
        for _ in range(LOOKS_FOR_WAITERS):
            await asyncio.sleep(backends.SAMPLE_SECONDS)
            if (waiting := (await backends.count(admin, node.name)).waiting_for_lock) >= wanted:
                break
    if not waiting:
        raise RuntimeError("The node has no transaction to be frozen in.")
    node.process.suspend()
    return waiting
