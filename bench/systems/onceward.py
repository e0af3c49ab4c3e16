"""Onceward as it is deployed: `onceward serve`, with a token, a policy rule and a budget."""

import asyncio
import json
import secrets
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from bench import store, wire
from bench.job import Tally, credit
from bench.systems.base import START_SECONDS, System, expect, program

TYPE = "billing.credit"
DOUBTFUL_TYPE = "billing.doubtful"
"""The sink's answer tells it nothing, so its effects end with an operator."""
# Both are checked for every effect, and neither is ever reached.
RULE_LIMIT = 1_000_000
RULE = {"name": "large", "types": [TYPE], "when": f"recent.amount > {RULE_LIMIT}", "approvals": 1}
BUDGET = {"name": "daily", "types": [TYPE], "unit": "USD", "limit": 10**12, "window": "day"}
SUMMARY = "/v1/effects/summary?by=state"
OVERLOAD_RETRIES = 100
OVERLOAD_PAUSE_SECONDS = 0.1


async def submit(
    connection: wire.Connection, path: str, document: object, headers: dict[str, str]
) -> tuple[int, bytes]:
    """Post, and repeat while the service sheds load, as its clients do. The clock keeps running."""
    for _ in range(OVERLOAD_RETRIES):
        status, body = await connection.request("POST", path, document, headers)
        if status != 503:
            break
        await asyncio.sleep(OVERLOAD_PAUSE_SECONDS)
    return status, body


def add_many_limits(configuration: dict[str, Any], type: str) -> None:
    """Gives the type 200 rules and 50 budgets more, of which none is ever reached."""
    configuration["policy"] += [
        RULE | {"name": f"rule-{n}", "types": [type], "when": f"params.amount > {RULE_LIMIT + n}"}
        for n in range(200)
    ]
    configuration["budgets"] += [
        BUDGET | {"name": f"budget-{n}", "types": [type]} for n in range(50)
    ]


class Onceward(System):
    name = "onceward"
    import_statement = "import onceward; from onceward import Client"
    _more_rights: tuple[str, ...] = ()
    _tally_path = SUMMARY
    _done_before_copies = 0

    def prepare(self) -> None:
        (self.folder / "onceward.yaml").write_text(json.dumps(self._configuration(), indent=2))
        self.environment |= {
            "ONCEWARD_DATABASE_URL": self.database_url,
            "ONCEWARD_SIGNING_KEY": secrets.token_hex(32),
            "ONCEWARD_LEASE_GRACE": "1s",
        }
        self.headers = self.enrol("bench", "agent", *self._more_rights)

    def enrol(self, name: str, role: str, *flags: str) -> dict[str, str]:
        """The headers of a new principal."""
        rights = (f"--role={role}", "--scope=billing.*:*", *flags)
        token = self._run("token", "create", name, *rights)
        return {"authorization": f"Bearer {token.strip()}"}

    def add_provider(self, name: str, provider: dict[str, object]) -> None:
        with self.reconfiguring() as configuration:
            configuration["providers"][name] = provider

    @contextmanager
    def reconfiguring(self) -> Iterator[dict[str, Any]]:
        """Applies what the block changes to the running service."""
        file = self.folder / "onceward.yaml"
        configuration = json.loads(file.read_text())
        yield configuration
        file.write_text(json.dumps(configuration))
        self._run("config", "apply")

    def command(self) -> list[str]:
        return self._command("serve", "--config=onceward.yaml", f"--port={self.port}")

    async def propose(self, connection: wire.Connection, numbers: Sequence[int]) -> None:
        proposals = [{"type": TYPE, "key": f"credit-{n}", "params": credit(n)} for n in numbers]
        headers = {}
        if self.scenario.task:  # It goes in a header, as the SDK sends it.
            headers["onceward-task"] = self.scenario.task.format(number=numbers[0])
            proposals = [{"type": TYPE, "params": credit(n)} for n in numbers]
        if self.scenario.batch_size == 1:
            expect(201, await submit(connection, "/v1/effects", proposals[0], headers))
            return
        answer = await submit(connection, "/v1/effects/batch", {"effects": proposals}, headers)
        for item in json.loads(expect(200, answer))["items"]:
            if "code" in item:
                raise RuntimeError(f"A proposal was refused: {item}")

    async def restart_with_copies(
        self, copies: dict[str, int], past: store.Past = store.LONG_AGO
    ) -> None:
        """Fills the store with so many old copies of each effect. Nothing may be unfinished."""
        async with self.connect() as connection:
            self._done_before_copies = (await self.tally(connection)).done
        self.kill()
        now = datetime.now(UTC)
        with store.opened(self.database_url) as opened:
            opened.copy_effects(copies, now, past)
        # A tally that read through the copies would add to the load that is being measured.
        self._tally_path = f"{SUMMARY}&since={now:%Y-%m-%dT%H:%M:%S.%fZ}"
        self.launch()
        await self.ready()

    async def tally(self, connection: wire.Connection) -> Tally:
        answer = await connection.request("GET", self._tally_path)
        items = json.loads(expect(200, answer))["items"]
        states = Counter({item["group"]: item["count"] for item in items})
        states["verified"] += self._done_before_copies
        done, held = states["verified"], states["ambiguous"] + states["dead_letter"]
        return Tally(done=done, held=held, unfinished=states.total() - done - held)

    def _command(self, *arguments: str) -> list[str]:
        return [program("onceward"), *arguments]

    def _run(self, *arguments: str) -> str:
        finished = subprocess.run(
            self._command(*arguments),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=START_SECONDS,
        )
        if finished.returncode:
            raise RuntimeError(f"`onceward {' '.join(arguments)}` failed:\n{finished.stderr}")
        return finished.stdout

    def _configuration(self) -> dict[str, object]:
        provider = {
            "kind": "http",
            "base_url": self.sink_url,
            # With the second of grace, this makes up the lease.
            "timeout": f"{self.scenario.lease_seconds - 1}s",
            "concurrency": self.scenario.concurrency,
        }
        effect_type = {
            "provider": "sink",
            "description": "Credit a customer's account.",
            "owner": "billing",
            "reversibility": "irreversible",
            "params": {
                "type": "object",
                "required": ["number", "customer", "amount"],
                "properties": {
                    "number": {"type": "integer"},
                    "customer": {"type": "string"},
                    "amount": {"type": "integer", "minimum": 1},
                },
            },
            "resource": "customer/${params.customer}",
            "charge": {"amount": "${params.amount}", "unit": "USD"},
            "request": {
                "method": "POST",
                "path": "/customers/${params.customer}/credits",
                "json": {"number": "${params.number}", "amount": "${params.amount}"},
            },
            "result": {"id": "${object.id}"},
            "evidence": {"kind": "acceptance"},
        }
        types = {TYPE: effect_type, DOUBTFUL_TYPE: effect_type | {"result": {"id": "${object.no}"}}}
        if self.scenario.idempotency_key:
            effect_type["recovery"] = {
                "idempotency": {"header": "Idempotency-Key", "lifetime": "24h"}
            }
        budget = BUDGET | ({"per": self.scenario.budget_per} if self.scenario.budget_per else {})
        limits = {"policy": [RULE], "budgets": [budget]} if self.scenario.rule_and_budget else {}
        return {"providers": {"sink": provider}, "types": types, **limits}
