"""Makes accounts ready in the background, so that a slow one holds up only its own effects."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import structlog

from onceward.contract.problems import Unavailable
from onceward.domain.tenants.accounts import Account
from onceward.executors.provider_client import ProviderClient
from onceward.ledger.core.account_reader import account_at
from onceward.ledger.core.runner import Ledger
from onceward.ledger.delivery.availability import Start, note_starts
from onceward.ledger.delivery.gates import Unready
from onceward.ledger.delivery.jobs import Job

PREPARE_AGAIN_SECONDS = 1
"""The pause that keeps a process which fails or exits at once from being restarted in a loop."""
MOST_AT_ONCE = 256
"""Tenants' accounts past this many wait for a later claim. Those that failed before get half."""
MOST_REMEMBERED = 20_000

log = structlog.get_logger()


class _LastTry(NamedTuple):
    ended: float
    fault: str | None


class Preparer:
    def __init__(
        self,
        ledger: Ledger,
        provider_client: ProviderClient,
        monotonic: Callable[[], float],
        wake: Callable[[], None],
    ) -> None:
        self._ledger, self._provider_client = ledger, provider_client
        self._monotonic, self._wake = monotonic, wake
        self._running: dict[Account, asyncio.Task[None]] = {}
        self._last_tries: dict[Account, _LastTry] = {}
        """The oldest comes first."""

    def start(self, account: Account, unready: Unready) -> None:
        last = self._last_tries.get(account)
        if not last or last.ended + PREPARE_AGAIN_SECONDS <= self._monotonic():
            self._start(account, unready)

    def clear_fault(self, job: Job) -> None:
        """A slow start may have ended well in the background. Asking again clears its fault."""
        effect = job.context.effect
        account = account_at(effect.provider, job.provider)
        if self._fault_of(account):
            self._start(account, Unready(job.provider, effect.tenant if account.id else None))

    def cancel(self) -> None:
        for task in self._running.values():
            task.cancel()

    async def finish(self) -> None:
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    def _fault_of(self, account: Account) -> str | None:
        return last.fault if (last := self._last_tries.get(account)) else None

    def _start(self, account: Account, unready: Unready) -> None:
        most = MOST_AT_ONCE // 2 if self._fault_of(account) else MOST_AT_ONCE
        if (
            self._provider_client.makes_calls_to(unready.provider)
            and account not in self._running
            and (not account.id or len(self._running) < most)
        ):
            self._running[account] = asyncio.create_task(self._prepare(account, unready))

    async def _prepare(self, account: Account, unready: Unready) -> None:
        provider, tenant = unready
        try:
            fault = await self._provider_client.prepare(provider)
            if fault and fault != self._fault_of(account):
                about = {"provider": account.provider} | ({"tenant": tenant} if tenant else {})
                log.warning("provider is not ready, so its effects wait", **about, reason=fault)
            with suppress(Unavailable):
                await self._ledger.batched(note_starts, [Start(account, fault, tenant)])
            self._remember(account, _LastTry(self._monotonic(), fault))
        finally:
            del self._running[account]
        self._wake()

    def _remember(self, account: Account, last: _LastTry) -> None:
        self._last_tries.pop(account, None)
        self._last_tries[account] = last
        if len(self._last_tries) > MOST_REMEMBERED:
            del self._last_tries[next(iter(self._last_tries))]
