"""A replay of 100,000 effects under new rules, while another process writes"""

import json
import os
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from bench.lab import Lab
from bench.report import Figure
from bench.systems.base import program
from onceward.catalog.loading.load import parse_catalog
from onceward.contract.requests import PrincipalChange, Proposal
from onceward.contract.vocabulary import ObservationKind
from onceward.domain.authority.principals import Credential
from onceward.domain.delivery.calls import Observation
from onceward.ledger.admin.configure import apply_config
from onceward.ledger.admin.principals import issue_token
from onceward.ledger.admission.propose import ProposalRequest, propose
from onceward.ledger.core.use_case import unless_refused
from onceward.ledger.delivery.claim import claim
from onceward.ledger.delivery.jobs import Report
from onceward.ledger.delivery.record import record
from onceward.process.service import Service
from onceward.process.settings import Settings
from tests.support import configs

EFFECTS, BATCH = 100_000, 250
SPAN = timedelta(days=29)
PAUSE_SECONDS = 0.02
URL = "http://127.0.0.1:9"
"""Nothing is sent: each answer is handed to the ledger."""
PROVIDER = {"concurrency": BATCH}
PER_CUSTOMER = "${params.customer}"
# Each effect has a customer of its own, which takes the most memory.
NEW = {
    "repeat_window": "1h",
    "policy": [
        {"name": "large", "when": "recent.amount > 900", "window": "total", "approvals": 1},
        {"name": "often", "when": "recent.count > 9", "per": PER_CUSTOMER, "deny": "Too often."},
    ],
    "budgets": [
        {"name": "daily", "unit": "USD", "limit": 10**9, "window": "day"},
        {"name": "each", "unit": "USD", "limit": 990, "window": "30d", "per": PER_CUSTOMER},
    ],
}
ACCEPTED = Observation(kind=ObservationKind.ACCEPTED, message="Accepted.", result={"id": "cr_1"})


async def measure(lab: Lab, database: str) -> list[Figure]:
    effects = max(round(EFFECTS * lab.scale), BATCH)
    with lab.new_store(database) as (folder, url):
        settings = Settings(database_url=url)
        fill(settings, effects)
        new = configs.config(URL, billing=PROVIDER, **NEW)
        (folder / "onceward.yaml").write_text(json.dumps(new))
        with Service.open(settings) as service:
            write(service, "warm-up")
            alone = max(write(service, f"alone-{number}") for number in range(100))
            seconds, megabytes, wait = replay(service, folder, effects)
    return [
        Figure("time", "s", [seconds]),
        Figure("peak memory", "MB", [megabytes]),
        Figure("longest write", "ms", [wait]),
        Figure("without it", "ms", [alone]),
    ]


def fill(settings: Settings, effects: int) -> None:
    """Takes every effect through the ledger, on a clock that runs through the span."""
    now = datetime.now(UTC) - SPAN
    with Service.open(settings, clock=lambda: now) as service:
        run = service.ledger.run
        catalog = parse_catalog(json.dumps(configs.config(URL, billing=PROVIDER)))
        run(apply_config, "cli:bench", catalog)
        rights = PrincipalChange(roles=["agent"], scopes=["*:*"])
        run(issue_token, "cli:bench", "agent", rights, SPAN)
        for first in range(0, effects, BATCH):
            numbers = range(first, min(first + BATCH, effects))
            run(propose, [request(f"cus_{each}", 1 + each % 1000) for each in numbers])
            while jobs := run(claim, {}).jobs:
                run(record, [Report(job, ACCEPTED) for job in jobs])
            now += SPAN * len(numbers) / effects


def request(customer: str, amount: int) -> ProposalRequest:
    agent = Credential("agent", None, datetime.max.replace(tzinfo=UTC))
    return ProposalRequest(agent, Proposal(**configs.proposal(customer, amount)))


def write(service: Service, customer: str) -> float:
    started = time.perf_counter()
    unless_refused(service.ledger.run(propose, [request(customer, 1)])[0])
    return 1000 * (time.perf_counter() - started)


def replay(service: Service, folder: Path, effects: int) -> tuple[float, float, float]:
    command = [program("onceward"), "config", "apply", "--dry-run", "--replay", "30d"]
    url = service.settings.database_url.get_secret_value()
    started, peak, waits = time.perf_counter(), 0, [0.0]
    with psutil.Popen(
        command,
        cwd=folder,
        env=os.environ | {"ONCEWARD_DATABASE_URL": url},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            waits.append(write(service, f"meanwhile-{len(waits)}"))
            time.sleep(PAUSE_SECONDS)
        output = process.stdout.read()
    counts = (line.rpartition(" ")[2] for line in output.splitlines() if "Proposals since" in line)
    if process.returncode or int(next(counts).replace(",", "").rstrip(".")) < effects:
        raise RuntimeError(f"The replay did not cover {effects} effects:\n{output}")
    return time.perf_counter() - started, peak / 1e6, max(waits)
