"""A bystander's worst wait under each load, from first asking until its effect is verified"""

from dataclasses import replace

from bench.lab import Lab
from bench.neighbours import LOADS, NEED_POSTGRES
from bench.neighbours.scene import new_scene
from bench.report import Figure


async def measure(lab: Lab, database: str) -> list[Figure]:
    """Each load has a new service, since the one before may have left it with work, or stuck."""
    found = []
    for name in lab.loads:
        if LOADS[name] in NEED_POSTGRES and database != "postgresql":
            continue
        with lab.noting_failure(f"the load {name} on {database}"):
            async with new_scene(lab, database) as scene:
                await LOADS[name](scene)
            found += (replace(each, subject=f"{name}: {each.subject}") for each in scene.figures)
    return found
