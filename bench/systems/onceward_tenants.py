"""Onceward with tenants. Each has its own principal, secret file, account header and budget."""

import json
import time
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any

from bench import wire
from bench.job import Tally, credit
from bench.systems.base import expect
from bench.systems.onceward import BUDGET, TYPE, Onceward, submit


def tenant_name(number: int) -> str:
    """It is also the name of the tenant's principal."""
    return f"tenant-{number}"


class OncewardWithTenants(Onceward):
    name = "onceward with tenants"

    def prepare(self) -> None:
        super().prepare()
        (self.folder / "secrets").mkdir()
        self.headers = self.enrol("staff", "admin", "--role=operator")
        self.onboarding_ms: list[float] = []
        self._tokens: list[dict[str, str]] = []

    def connect(self) -> AbstractAsyncContextManager[wire.Connection]:
        return wire.connect(self.port, {})

    async def ready(self) -> None:
        await super().ready()
        async with self.connect() as connection:
            for number in range(len(self._tokens), self.scenario.tenants):
                await self._onboard(connection, tenant_name(number))

    async def propose(self, connection: wire.Connection, numbers: Sequence[int]) -> None:
        [number] = numbers
        token = self._tokens[number % self.scenario.active_tenants]
        proposal = {"type": TYPE, "key": f"credit-{number}", "params": credit(number)}
        expect(201, await submit(connection, "/v1/effects", proposal, token))

    async def tally(self, connection: wire.Connection) -> Tally:
        async with super().connect() as as_staff:
            return await super().tally(as_staff)

    async def _onboard(self, connection: wire.Connection, name: str) -> None:
        (self.folder / "secrets" / name).write_text(f"key-of-{name}")
        tenant = {"vars": {"account": f"acct_{name}"}}
        agent = {"principal": name, "roles": ["agent"], "scopes": [f"{TYPE}:*"], "tenants": [name]}
        began = time.perf_counter()
        expect(201, await connection.request("PUT", f"/v1/tenants/{name}", tenant, self.headers))
        issued = expect(201, await connection.request("POST", "/v1/tokens", agent, self.headers))
        self.onboarding_ms.append(1000 * (time.perf_counter() - began))
        self._tokens.append({"authorization": f"Bearer {json.loads(issued)['token']}"})

    def _configuration(self) -> dict[str, Any]:
        configuration = super()._configuration()
        configuration["providers"]["sink"] |= {
            "auth": {"bearer": {"file": f"{self.folder}/secrets/${{tenant.name}}"}},
            "headers": {"Account": "${tenant.vars.account}"},
        }
        return configuration | {"budgets": [BUDGET | {"per": "${effect.tenant}"}]}
