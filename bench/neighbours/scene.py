"""A shared service, with the agent that loads it and the bystander whose wait is measured."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial

from bench import store
from bench.job import Scenario
from bench.lab import Entrant, Lab
from bench.neighbours.callers import Caller, Document, proposal
from bench.report import Figure
from bench.systems.onceward import RULE_LIMIT
from bench.systems.onceward_shared import BYSTANDERS_TYPE, SharedOnceward

PATIENCE_SECONDS = 20
"""The bystander gives up after this long."""
PAUSE_SECONDS = 0.05
BUSY_CUSTOMER = "busy"
REAL_EFFECTS = 8
"""With these the service adds the copies to its running totals, as it would have when they came."""
JUST_NOW = store.Past(timedelta(minutes=50), timedelta(minutes=1), keeps_resource=True)


@dataclass(frozen=True)
class Scene:
    lab: Lab
    system: SharedOnceward
    staff: Caller
    noisy: Caller
    bystander: Caller
    figures: list[Figure] = field(default_factory=list)

    def note(self, subject: str, value: float, unit: str) -> None:
        self.figures.append(Figure(subject, unit, [value]))

    @asynccontextmanager
    async def watched(self, overrun_seconds: float = PATIENCE_SECONDS) -> AsyncIterator[None]:
        """The bystander has one effect after another done, for as long as the block lasts."""
        ended = asyncio.Event()
        self.noisy.answers.clear()
        self.bystander.answers.clear()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watch(ended))
            try:
                async with asyncio.timeout(self.lab.seconds + overrun_seconds):
                    yield
            except TimeoutError:
                self.note("the load was cut short", self.lab.seconds + overrun_seconds, "s")
            ended.set()
        del self.bystander.answers["ok"]
        for who, caller in (("the bystander", self.bystander), ("the load", self.noisy)):
            for code, times in caller.answers.items():
                self.note(f"{who} was told {code}", times, "times")

    @asynccontextmanager
    async def timed(self, subject: str) -> AsyncIterator[None]:
        began = time.perf_counter()
        yield
        self.note(subject, time.perf_counter() - began, "s")

    async def repeat(self, act: Callable[[], Awaitable[object]], clients: int = 1) -> None:
        """Each client acts again as soon as it has been answered, until the seconds run out."""
        deadline = time.perf_counter() + self.lab.seconds

        async def client() -> None:
            while time.perf_counter() < deadline:
                await act()

        async with asyncio.TaskGroup() as group:
            for _ in range(clients):
                group.create_task(client())

    async def copy(self, id: str, copies: int, past: store.Past = store.LONG_AGO) -> None:
        await self.system.restart_with_copies({id: copies}, past)
        await self.warm_up()

    async def fill_busy_resource(self, effects: int) -> None:
        """Puts effects of one cent on the busy customer, and checks that `recent` counts them."""
        busy, copies = partial(proposal, customer=BUSY_CUSTOMER), max(1, effects - REAL_EFFECTS)
        await self.copy(await self.noisy.until_verified(busy(amount=1)), copies, JUST_NOW)
        for _ in range(REAL_EFFECTS - 1):
            await self.noisy.until_verified(busy(amount=1))
        just_over = busy(amount=RULE_LIMIT - copies - REAL_EFFECTS + 1)
        decision = await self.noisy.insist(200, "POST", "/v1/effects/check", just_over)
        if decision["state"] != "pending":
            raise RuntimeError(f"`recent` does not count the copies: {decision['explanation']}")

    async def warm_up(self) -> None:
        await self.bystander.until_verified(proposal(BYSTANDERS_TYPE))

    async def _watch(self, ended: asyncio.Event) -> None:
        waits: list[float] = []
        try:
            while not (waits and ended.is_set()):
                async with asyncio.timeout(PATIENCE_SECONDS):
                    own = proposal(BYSTANDERS_TYPE)
                    waits.append(await self.bystander.seconds_until_verified(own))
                await asyncio.sleep(PAUSE_SECONDS)
        except TimeoutError:
            self.figures.insert(0, Figure("worst wait", "s, and it gave up", [PATIENCE_SECONDS]))
        else:
            self.figures.insert(0, Figure("worst wait", "s", [max(waits)]))


@asynccontextmanager
async def new_scene(lab: Lab, database: str) -> AsyncIterator[Scene]:
    async with lab.trial(database, Entrant(SharedOnceward.name, Scenario())) as trial:
        system = trial.system
        assert isinstance(system, SharedOnceward)
        staff = Caller(system.port, system.headers)
        noisy, bystander = [await new_agent(staff, name) for name in ("noisy", "bystander")]
        scene = Scene(lab, system, staff, noisy, bystander)
        await scene.warm_up()
        yield scene


async def new_agent(staff: Caller, name: str) -> Caller:
    rights = {"principal": name, "roles": ["agent"], "scopes": ["billing.*:*"]}
    issued = await staff.insist(201, "POST", "/v1/tokens", rights)
    return Caller(staff.port, {"authorization": f"Bearer {issued['token']}"})


def for_later(proposal: Document) -> Document:
    """Its effect stays open and in its queue, and is not sent during the measure."""
    return proposal | {"not_before": (datetime.now(UTC) + timedelta(hours=12)).isoformat()}
