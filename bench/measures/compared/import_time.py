"""Time to import the client, in a new interpreter"""

import os
import subprocess
import sys
import tempfile

from bench.lab import Lab
from bench.report import Figure
from bench.systems import SYSTEMS

TIMER = "import time; started = time.perf_counter(); {}; print(time.perf_counter() - started)"


async def measure(lab: Lab, database: None) -> list[Figure]:
    runs: dict[str, list[float]] = {name: [] for name in lab.systems}
    with tempfile.TemporaryDirectory(prefix="onceward-bench-") as bytecode:
        # Installing compiles a package. A first import stands in for that, for every system alike.
        for name in lab.systems:
            milliseconds(name, bytecode)
        for name in lab.systems * lab.rounds:
            runs[name].append(milliseconds(name, bytecode))
    return [Figure(name, "ms", values) for name, values in runs.items()]


def milliseconds(system: str, bytecode: str) -> float:
    command = [sys.executable, "-c", TIMER.format(SYSTEMS[system].import_statement)]
    environment = os.environ | {
        "PYTHONPATH": SYSTEMS[system].python_path(),
        "PYTHONPYCACHEPREFIX": bytecode,
        "PYTHONDONTWRITEBYTECODE": "",
    }
    return 1000 * float(subprocess.check_output(command, env=environment, timeout=120))
