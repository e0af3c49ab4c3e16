"""The callers of a shared service."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bench import wire
from bench.job import credit
from bench.systems.base import expect
from bench.systems.onceward import OVERLOAD_PAUSE_SECONDS, TYPE

COME_BACK = (429, 503)
Document = dict[str, Any]
_numbers = count(1_000_000)


def proposal(type: str = TYPE, **params: object) -> Document:
    """A proposal that is like no other."""
    number = next(_numbers)
    return {"type": type, "key": f"credit-{number}", "params": credit(number) | params}


@dataclass(frozen=True)
class Caller:
    """One principal at one node. Each request opens a connection, so accepting is measured too."""

    port: int
    headers: dict[str, str]
    answers: Counter[str] = field(default_factory=Counter)
    """What it was told, by the problem's code. Each proposal of a batch counts by itself."""

    async def request(self, method: str, path: str, document: object = None) -> tuple[int, bytes]:
        async with wire.connect(self.port, self.headers) as connection:
            status, body = await connection.request(method, path, document)
        answer = json.loads(body or "{}")
        self.answers.update(each.get("code", "ok") for each in answer.get("items", [answer]))
        if status in COME_BACK:  # It does not heed `Retry-After`, as an agent in a loop would not.
            await asyncio.sleep(OVERLOAD_PAUSE_SECONDS)
        return status, body

    async def insist(self, status: int, method: str, path: str, document: object = None) -> Any:
        """Asks for as long as it is told to come back, and then requires this status."""
        answer = await self.request(method, path, document)
        while answer[0] in COME_BACK:
            answer = await self.request(method, path, document)
        return json.loads(expect(status, answer) or "{}")

    async def propose(self, proposal: Document) -> None:
        await self.request("POST", "/v1/effects", proposal)

    async def propose_batch(self, proposals: list[Document]) -> None:
        await self.request("POST", "/v1/effects/batch", {"effects": proposals})

    async def admit_all(self, proposals: list[Document]) -> None:
        answer = await self.insist(200, "POST", "/v1/effects/batch", {"effects": proposals})
        if refused := [each for each in answer["items"] if "code" in each]:
            raise RuntimeError(f"A proposal was refused: {refused[0]}")

    async def until_verified(self, proposal: Document) -> str:
        """Proposes, waits, and returns the effect's id."""
        effect = await self.insist(201, "POST", "/v1/effects", proposal)
        while effect["state"] in ("authorized", "dispatched", "observed"):
            effect = await self.insist(200, "GET", f"/v1/effects/{effect['id']}?wait=10")
        if effect["state"] != "verified":
            raise RuntimeError(f"An effect was not verified: {effect}")
        return effect["id"]

    async def seconds_until_verified(self, proposal: Document) -> float:
        began = time.perf_counter()
        await self.until_verified(proposal)
        return time.perf_counter() - began
