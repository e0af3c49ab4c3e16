"""The console's pages, with 1,000,000 closed and 100,000 open effects of the last 30 days"""

import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, NamedTuple

import httpx

from bench import wire
from bench.job import credit
from bench.lab import Lab
from bench.measures.long.large_store import ENTRANT, SPARE_SECONDS, original
from bench.report import Figure
from bench.store import NUMBERED, Past
from bench.systems.base import expect
from bench.systems.onceward import DOUBTFUL_TYPE, TYPE, Onceward

LOOKS = 7
PAST = Past(timedelta(days=30) - timedelta(hours=2), timedelta(minutes=10), turns=30)
EURO, REFUSED, RETRIED, PAUSED = (
    f"billing.{name}" for name in ("euro", "refused", "retried", "paused")
)
HERS, THEIRS = 20_000, 200_000
"""From these amounts on, her group must approve, and then another one in its place."""


class Kind(NamedTuple):
    copies: int
    state: str
    type: str = TYPE
    amount: int = 100


KINDS = (
    Kind(790_000, "verified"),
    Kind(200_000, "verified", EURO),
    Kind(10_000, "failed", REFUSED),
    Kind(30_000, "pending", amount=HERS),
    Kind(30_000, "pending", amount=THEIRS),
    Kind(30_000, "authorized", PAUSED),
    Kind(8_000, "dead_letter", RETRIED),
    Kind(2_000, "ambiguous", DOUBTFUL_TYPE),
)

# Who opens each page, and what it must say. The ticket is weeks old.
PAGES = {
    "inbox": ("approver", "", "200.00 USD"),
    "backlog": ("operator", "/backlog", "Paused"),
    "overview of a day": ("operator", "/overview", " EUR"),
    "overview of 30 days": ("operator", "/overview?period=30d", "{stored:,} effects"),
    "all effects": ("operator", "/effects", "{stored:,} effects"),
    "search for a ticket": ("operator", "/effects?q=ticket-{ticket}", "ticket-{ticket}-"),
    "search for its number": ("operator", "/effects?q={ticket}", "ticket-{ticket}-"),
    "search for nothing stored": ("operator", "/effects?q=ticket-none", "No effects match"),
    "search that all match": ("operator", "/effects?q=ticket", "ticket-"),
}


async def measure(lab: Lab, database: str) -> list[Figure]:
    async with lab.trial(database, ENTRANT, SPARE_SECONDS) as trial:
        system = trial.system
        assert isinstance(system, Onceward)
        with system.reconfiguring() as configuration:
            add_types_and_rules(configuration)
        people = {
            "approver": system.enrol("approver", "approver", "--group=support"),
            "operator": system.enrol("operator", "operator"),
        }
        copies = await originals(system, people["operator"], lab.scale)
        await system.restart_with_copies(copies, PAST)
        copied = sum(copies.values())
        facts = {"stored": trial.proposed + len(copies) + copied, "ticket": copied // 8}
        figures = []
        for name, (who, path, words) in PAGES.items():
            async with signed_in(system, people[who]) as browser:
                page = path.format(**facts), words.format(**facts)
                times = [await milliseconds(browser, *page) for _ in range(LOOKS)]
            figures += [Figure(name, "ms", times), Figure(f"{name}, worst", "ms", [max(times)])]
        return figures


def add_types_and_rules(configuration: dict[str, Any]) -> None:
    plain = configuration["types"][TYPE]
    configuration["types"] |= {
        EURO: plain | {"charge": plain["charge"] | {"unit": "EUR"}},
        REFUSED: plain | {"responses": [{"when": "true", "is": "refused"}]},
        RETRIED: plain
        | {"responses": [{"when": "true", "is": "retry"}], "recovery": {"max_attempts": 1}},
        PAUSED: plain,
    }
    rules = {
        "support": f"params.amount >= {HERS} && params.amount < {THEIRS}",
        "finance": f"params.amount >= {THEIRS}",
    }
    configuration["policy"] += [
        {"name": group, "when": when, "approvals": 1, "from": group}
        for group, when in rules.items()
    ]


async def originals(system: Onceward, operator: dict[str, str], scale: float) -> dict[str, int]:
    """Has the service make one effect of each kind, and says how many copies each is to have."""
    async with wire.connect(system.port, operator) as connection:
        pause = {"type": PAUSED, "reason": "Maintenance."}
        expect(201, await connection.request("POST", "/v1/pauses", pause))
    copies = {}
    async with system.connect() as agent:
        for number, kind in enumerate(KINDS):
            keys = {
                "type": kind.type,
                "key": f"ticket-{NUMBERED}-{number}",
                "task": f"ticket-{NUMBERED}",
                "subject": f"user{NUMBERED}@example.com",
                "params": credit(-1 - number)
                | {"customer": f"cus_{NUMBERED}", "amount": kind.amount},
            }
            copies[await original(agent, kind.state, **keys)] = round(kind.copies * scale)
    return copies


@asynccontextmanager
async def signed_in(system: Onceward, headers: dict[str, str]) -> AsyncIterator[httpx.AsyncClient]:
    origin = f"http://{wire.LOOPBACK}:{system.port}"
    async with httpx.AsyncClient(base_url=origin, trust_env=False, timeout=60) as browser:
        [csrf] = re.findall(
            'name="csrf" value="(.*?)"', (await browser.get("/console/sign-in")).text
        )
        token = headers["authorization"].removeprefix("Bearer ")
        await browser.post("/console/sign-in", data={"csrf": csrf, "token": token})
        yield browser


async def milliseconds(browser: httpx.AsyncClient, path: str, words: str) -> float:
    started = time.perf_counter()
    answer = await browser.get(f"/console{path}")
    took = time.perf_counter() - started
    if words not in answer.raise_for_status().text:
        raise RuntimeError(f"/console{path} does not say {words!r}.")
    return 1000 * took
