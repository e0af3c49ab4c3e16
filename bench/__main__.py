"""Measure Onceward beside its release, DBOS and PgQueuer, on loopback and with fsync on.

The job: take a proposal over HTTP, store it, call a sink over HTTP, and store the result.
Runs differ with the machine's other work, so compare the ratios within one run.
"""

import argparse
import signal
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import uvloop
from rich.console import Console

from bench import report
from bench.lab import Lab
from bench.measures import LONG, MEASURES, NEED_ONCEWARD, WITHOUT_DATABASE
from bench.neighbours import LOADS
from bench.systems import SYSTEMS, System, release
from tests.support.postgres import MISSING, Postgres, find_programs

console = Console(highlight=False)
if not console.is_terminal:
    console.width = 120


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    selections = {
        "--only": MEASURES,
        "--systems": SYSTEMS,
        "--databases": System.databases,
        "--loads": LOADS,
    }
    for flag, names in selections.items():
        parser.add_argument(
            flag,
            nargs="+",
            choices=list(names),
            default=[name for name in names if name not in LONG],
            metavar="NAME",
            help="any of: %(choices)s (default: %(default)s)",
        )
    parser.add_argument("--rounds", type=int, default=3, help="runs to a median (default: 3)")
    parser.add_argument("--seconds", type=float, default=3, help="of proposing a run (default: 3)")
    parser.add_argument(
        "--scale", type=float, default=1, help="of the filled stores and the long runs (default: 1)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.seconds <= 0 or arguments.scale <= 0:
        parser.error("--rounds, --seconds and --scale must be positive")
    return arguments


async def run(lab: Lab, measures: list[str]) -> list[report.Result]:
    everything = []
    for name in measures:
        if name in NEED_ONCEWARD and "onceward" not in lab.systems:
            continue
        module = MEASURES[name]
        results, began = [], time.monotonic()
        for database in [None] if name in WITHOUT_DATABASE else lab.databases:
            with lab.noting_failure(f"{name} on {database}" if database else name):
                figures = await module.measure(lab, database)
                results += (report.Result(name, database, each) for each in figures)
        title = f"{module.__doc__.splitlines()[0]} ({time.monotonic() - began:.0f} s)"
        console.print(report.table(title, results))
        everything += results
    return everything


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The servers are then stopped too.
    databases = arguments.databases
    if "postgresql" in databases and find_programs() is None:
        console.print(f"Nothing will be measured on PostgreSQL. {MISSING}")
        databases.remove("postgresql")
    if "release" in arguments.systems and not release.is_in_history():
        console.print(f"The release will not be measured. {release.MISSING}")
        arguments.systems.remove("release")

    conditions = report.conditions({name: SYSTEMS[name].version() for name in arguments.systems})
    conditions |= {
        "rounds": arguments.rounds,
        "seconds": arguments.seconds,
        "scale": arguments.scale,
    }
    console.print("; ".join(f"{name}: {value}" for name, value in conditions.items()), end="\n\n")

    with Postgres(durable=True) if "postgresql" in databases else nullcontext() as postgres:
        lab = Lab(
            arguments.systems,
            databases,
            arguments.loads,
            arguments.rounds,
            arguments.seconds,
            arguments.scale,
            postgres,
        )
        results = uvloop.run(run(lab, arguments.only))

    if arguments.json:
        report.write_json(arguments.json, conditions, results)
    if lab.failures:
        sys.exit(f"These failed, and have no figures: {'; '.join(lab.failures)}.")


if __name__ == "__main__":
    main()
