"""An effect under a `recent` rule, on a resource with 100,000 effects and on one with 10"""

import statistics

from bench.lab import Lab
from bench.neighbours.callers import proposal
from bench.neighbours.scene import BUSY_CUSTOMER, new_scene
from bench.report import Figure

MANY, FEW = 100_000, 10
SAMPLES = 21


async def measure(lab: Lab, database: str) -> list[Figure]:
    """Each sample has a quiet resource of its own, since it adds an effect to it."""
    many, pairs = lab.scaled(MANY), []
    async with new_scene(lab, database) as scene:
        agent, quiet = scene.noisy, [f"quiet_{number}" for number in range(SAMPLES)]
        await scene.fill_busy_resource(many)
        await agent.admit_all([proposal(customer=each, amount=1) for each in quiet * (FEW - 1)])
        for each in quiet:  # The queue is in order, so these also wait for the others.
            await agent.until_verified(proposal(customer=each, amount=1))
        for each in quiet:
            both = (proposal(customer=name, amount=1) for name in (BUSY_CUSTOMER, each))
            pairs.append([await agent.seconds_until_verified(one) for one in both])
    on_busy, on_quiet = (
        Figure(f"with {effects:,}", "ms until verified", [1000 * statistics.median(seconds)])
        for effects, seconds in zip((many, FEW), zip(*pairs, strict=True), strict=True)
    )
    return [on_quiet, on_busy, on_busy.over(on_quiet)]
