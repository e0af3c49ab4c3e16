"""Loads on one node. Each sets its scene, and then acts while the bystander is watched."""

import asyncio
import statistics
from contextlib import ExitStack, closing
from functools import partial
from itertools import count, islice

from bench import usage, wire
from bench.neighbours.callers import proposal
from bench.neighbours.scene import BUSY_CUSTOMER, Scene, for_later, new_agent
from bench.systems.base import START_SECONDS
from bench.systems.onceward import BUDGET, TYPE, add_many_limits
from bench.systems.onceward_shared import CIRCULAR_TYPE, MAIL_TYPE
from onceward.contract.primitives import MAX_BATCH
from onceward.ledger.delivery import crowding
from onceward.ledger.delivery.claim import claim
from onceward.process.service import Service
from onceward.process.settings import Settings

RUNAWAY_CLIENTS = 12


async def no_load(scene: Scene) -> None:
    async with scene.watched():
        await asyncio.sleep(scene.lab.seconds)


async def invalid_items(scene: Scene) -> None:
    """Each proposal has just under 1 MiB of numbers, where ten strings may stand."""
    invalid = proposal(MAIL_TYPE, to=[1] * scene.lab.scaled(500_000))
    async with scene.watched():
        load = scene.repeat(partial(scene.noisy.propose, invalid))
        scene.note("peak memory", await usage.peak_megabytes(scene.system.process, load), "MB")


async def slow_rule(scene: Scene) -> None:
    """The shorter lists are there to stay within the limit on a rule's cost, and be queued."""
    pause = {"type": CIRCULAR_TYPE, "reason": "They are to fall due together."}
    paused = await scene.staff.insist(201, "POST", "/v1/pauses", pause)
    async with scene.watched():
        for length in (1000, 100, 50):
            addresses = [f"user{n}@example.com" for n in range(scene.lab.scaled(length))]
            for _ in range(16):
                await scene.noisy.propose(proposal(CIRCULAR_TYPE, to=addresses))
        await scene.staff.insist(204, "DELETE", f"/v1/pauses/{paused['id']}")
        await asyncio.sleep(scene.lab.seconds)


async def batches_on_a_busy_resource(scene: Scene) -> None:
    await scene.fill_busy_resource(scene.lab.scaled(3000))
    async with scene.watched():
        await scene.repeat(partial(_largest_batch, scene, customer=BUSY_CUSTOMER, amount=1))


async def batches_under_many_limits(scene: Scene) -> None:
    with scene.system.reconfiguring() as configuration:
        add_many_limits(configuration, TYPE)
    async with scene.watched():
        await scene.repeat(partial(_largest_batch, scene))


async def flood_of_batches(scene: Scene) -> None:
    async with scene.watched():
        await scene.repeat(partial(_largest_batch, scene), RUNAWAY_CLIENTS)


async def new_budget_for_open_effects(scene: Scene) -> None:
    def add_budget() -> None:
        with scene.system.reconfiguring() as configuration:
            configuration["budgets"] += [BUDGET | {"name": "each", "per": "${params.customer}"}]

    original = await scene.noisy.insist(201, "POST", "/v1/effects", for_later(proposal()))
    await scene.copy(original["id"], scene.lab.scaled(50_000))
    async with scene.watched(overrun_seconds=START_SECONDS), scene.timed("`config apply`"):
        await asyncio.to_thread(add_budget)


async def refused_pauses(scene: Scene) -> None:
    """The agent may not pause. Its batches give a pause something to wait for."""
    pause = partial(scene.noisy.request, "POST", "/v1/pauses", {"reason": "It is stuck."})
    async with scene.watched():
        batches = scene.repeat(partial(_largest_batch, scene))
        await asyncio.gather(batches, scene.repeat(pause, RUNAWAY_CLIENTS))


async def many_queues(scene: Scene) -> None:
    """Each principal has a queue for each type."""
    types = [f"{TYPE}_{number}" for number in range(40)]
    with scene.system.reconfiguring() as configuration:
        configuration["types"] |= dict.fromkeys(types, configuration["types"][TYPE])
    without = _idle_claim_milliseconds(scene)
    for number in range(scene.lab.scaled(250)):
        agent = await new_agent(scene.staff, f"agent-{number}")
        await agent.admit_all([for_later(proposal(type)) for type in types])
    scene.note("idle claim", _idle_claim_milliseconds(scene), "ms")
    scene.note("idle claim with no queue", without, "ms")
    await no_load(scene)


async def unfinished_requests(scene: Scene) -> None:
    async with scene.watched():
        with ExitStack() as connections:
            for _ in range(scene.lab.scaled(300)):
                _, writer = await asyncio.open_connection(wire.LOOPBACK, scene.system.port)
                connections.enter_context(closing(writer))
                writer.write(f"POST /v1/effects HTTP/1.1\r\nhost: {wire.LOOPBACK}\r\n".encode())
            await asyncio.sleep(scene.lab.seconds)


async def new_tokens(scene: Scene) -> None:
    """Each token is for a new principal, beside a thousand others."""
    names = (f"agent-{number}" for number in count())
    for name in islice(names, scene.lab.scaled(1000)):
        await new_agent(scene.staff, name)
    async with scene.watched():
        await scene.repeat(lambda: new_agent(scene.staff, next(names)), clients=4)


async def _largest_batch(scene: Scene, **params: object) -> None:
    size = min(MAX_BATCH, scene.lab.scaled(MAX_BATCH))
    await scene.noisy.propose_batch([proposal(**params) for _ in range(size)])


def _idle_claim_milliseconds(scene: Scene) -> float:
    with Service.open(Settings(database_url=scene.system.database_url)) as service:
        service.ledger.run(crowding.switch)  # A dispatcher does this only from time to time.
        idle_claim = partial(service.ledger.run, claim, {})
        return statistics.median(usage.milliseconds(idle_claim) for _ in range(21))
