"""Peak resident memory over ten minutes of load, and in auditing all that it left"""

import asyncio
import subprocess
from contextlib import suppress

import psutil

from bench.job import Scenario
from bench.lab import Entrant, Lab
from bench.report import Figure
from bench.systems.base import System, program
from bench.usage import SAMPLE_SECONDS

SECONDS, SPELLS = 600, 20
SPARE_SECONDS = 3600


async def measure(lab: Lab, database: str) -> list[Figure]:
    seconds = SECONDS * lab.scale
    entrant = Entrant("onceward", Scenario())
    async with lab.trial(database, entrant, seconds + SPARE_SECONDS) as trial:
        peaks = [await trial.peak_megabytes(seconds / SPELLS) for _ in range(SPELLS)]
        audits = [
            Figure(f"audit {command}", "MB", [await audit_peak(trial.system, command)])
            for command in ("verify", "export")
        ]
    # Caches and pools fill during the first quarter.
    quarter = SPELLS // 4
    early = Figure("second quarter", "MB", [max(peaks[quarter : 2 * quarter])])
    late = Figure("last quarter", "MB", [max(peaks[-quarter:])])
    return [
        Figure("load", "effects", [trial.proposed]),
        Figure("serve", "MB", [max(peaks)]),
        late.over(early),
        *audits,
    ]


async def audit_peak(system: System, command: str) -> float:
    peak = 0
    with system.log.open("ab") as log:
        process = psutil.Popen(
            [program("onceward"), "audit", command],
            cwd=system.folder,
            env=system.environment,
            stdout=subprocess.DEVNULL,
            stderr=log,
        )
    try:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            await asyncio.sleep(SAMPLE_SECONDS)
    finally:
        if process.poll() is None:
            process.kill()
    if process.returncode:
        raise RuntimeError(f"`onceward audit {command}` exited with {process.returncode}.")
    return peak / 1e6
