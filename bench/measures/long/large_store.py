"""With 1,000,000 closed and 100,000 waiting effects stored"""

import asyncio
import json
import statistics
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bench import wire
from bench.job import Scenario, credit
from bench.lab import Entrant, Lab
from bench.report import Figure
from bench.systems.base import expect
from bench.systems.onceward import DOUBTFUL_TYPE, TYPE, Onceward
from bench.trial import Trial

CLOSED, WAITING = 1_000_000, 100_000
UNRESOLVED = 200
"""In a store of any size, since people keep working them off."""
ENTRANT = Entrant("onceward", Scenario())
SPARE_SECONDS = 3600
LOOKS = 15
NUMBER = -1

# The agent has proposed the whole history, so its name narrows nothing.
PAGES = {
    "oldest": ("operator", "/v1/effects"),
    "newest": ("operator", "/v1/effects?order=desc"),
    "pending": ("operator", "/v1/effects/pending"),
    "two states": ("operator", "/v1/effects?state=pending&state=authorized"),
    "verified": ("operator", "/v1/effects/verified?order=desc"),
    "unresolved": ("operator", "/v1/effects/unresolved"),
    "needs operator": ("operator", "/v1/effects?needs_operator=true"),
    "by type": ("operator", f"/v1/effects?type={TYPE}&order=desc"),
    "by resource": ("operator", "/v1/effects?resource=customer/cus_1"),
    "by principal": ("operator", "/v1/effects?principal=bench"),
    "recent": ("operator", "/v1/effects?since={filled_at:%Y-%m-%dT%H:%M:%SZ}"),
    "unresolved summary": ("operator", "/v1/effects/summary?unresolved=true&by=owner"),
    "agent's newest": ("agent", "/v1/effects?order=desc"),
    "agent's pending": ("agent", "/v1/effects/pending"),
    "agent's unresolved": ("agent", "/v1/effects/unresolved"),
    "agent's by key": ("agent", "/v1/effects?key=old-7"),
    "agent's by resource": ("agent", "/v1/effects?resource=customer/cus_999"),
}


@dataclass(frozen=True)
class Filled:
    trial: Trial
    headers: dict[str, dict[str, str]]
    at: datetime

    async def milliseconds(self, role: str, path: str) -> float:
        async with wire.connect(self.trial.system.port, self.headers[role]) as connection:
            started = time.perf_counter()
            answer = await connection.request("GET", path.format(filled_at=self.at))
            took = time.perf_counter() - started
        if not json.loads(expect(200, answer))["items"]:
            raise RuntimeError(f"{path} found nothing.")
        return 1000 * took


async def measure(lab: Lab, database: str) -> list[Figure]:
    async with filled(lab, database, lab.scale) as full:
        async with filled(lab, database, lab.scale / 10) as tenth:
            pages = [figure for name in PAGES for figure in await first_page(name, full, tenth)]
        return [*await rates(lab, database, full.trial), *pages]


async def first_page(name: str, full: Filled, tenth: Filled) -> list[Figure]:
    looks = [
        [await each.milliseconds(*PAGES[name]) for each in (full, tenth)] for _ in range(LOOKS)
    ]
    in_full, in_tenth = ([statistics.median(times)] for times in zip(*looks, strict=True))
    page = Figure(name, "ms", in_full)
    return [page, page.over(Figure("a tenth", "ms", in_tenth))]


async def rates(lab: Lab, database: str, full: Trial) -> list[Figure]:
    large, empty = Figure("large", "effects/s", []), Figure("empty", "effects/s", [])
    # It ages as the large one does, with each round adding to its customers' recent totals.
    async with lab.trial(database, ENTRANT, SPARE_SECONDS) as new:
        for _ in range(lab.rounds):
            large.runs.append(await full.effects_per_second(lab.seconds))
            empty.runs.append(await new.effects_per_second(lab.seconds))
    return [large, empty, large.over(empty)]


@asynccontextmanager
async def filled(lab: Lab, database: str, scale: float) -> AsyncIterator[Filled]:
    async with lab.trial(database, ENTRANT, SPARE_SECONDS) as trial:
        system = trial.system
        assert isinstance(system, Onceward)
        headers = {role: system.enrol(role, role) for role in ("agent", "operator")}
        async with wire.connect(system.port, headers["agent"]) as agent:
            later = (datetime.now(UTC) + timedelta(hours=12)).isoformat()
            too_much = credit(NUMBER) | {"customer": "large", "amount": 10**7}
            copies = {
                await original(agent, "verified"): round(CLOSED * scale),
                await original(agent, "ambiguous", type=DOUBTFUL_TYPE): UNRESOLVED,
                await original(agent, "authorized", not_before=later): round(WAITING * scale / 2),
                await original(agent, "pending", params=too_much): round(WAITING * scale / 2),
            }
        del trial.sink.calls[NUMBER]
        await system.restart_with_copies(copies)
        filled_at = datetime.now(UTC)
        await trial.warm_up()
        yield Filled(trial, headers, filled_at)


async def original(agent: wire.Connection, state: str, **keys: object) -> str:
    """The id of a real effect that has come to rest in this state."""
    proposal = {"type": TYPE, "key": state, "params": credit(NUMBER), **keys}
    effect = json.loads(expect(201, await agent.request("POST", "/v1/effects", proposal)))
    async with asyncio.timeout(60):
        while effect["state"] != state:
            answer = await agent.request("GET", f"/v1/effects/{effect['id']}?wait=10")
            effect = json.loads(expect(200, answer))
    return effect["id"]
