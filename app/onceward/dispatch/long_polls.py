"""Holds a worker's claim until there is work for it. It holds no connection while it waits."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from onceward.contract.work import Tickets, WorkClaim
from onceward.dispatch.duty import Duty
from onceward.dispatch.quarantine import singly_on_failure
from onceward.domain.authority.principals import Credential
from onceward.domain.delivery.availability import WORKER_GONE_AFTER
from onceward.domain.delivery.tickets import claim_key
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.wakeups import TICKETS
from onceward.ledger.work.claim import Taken, claim_tickets
from onceward.ledger.work.waiting import Waiter, next_work

POLL_SECONDS = Duty.poll.total_seconds()
HEARTBEAT_SECONDS = WORKER_GONE_AFTER.total_seconds() / 3
"""An idle poll tries its claim this often, since that is what shows that its worker is there."""


class LongPoll:
    def __init__(self, ledger: Ledger, credential: Credential, request: WorkClaim) -> None:
        self._ledger, self._credential, self._request = ledger, credential, request
        self._began = self._tried_at = time.monotonic()
        self._taken = Taken([], timedelta(0))

    async def answer(self, has_gone: Callable[[], Awaitable[bool]]) -> Tickets:
        """`has_gone` says whether the worker has hung up. Work would then only be put in doubt."""
        with self._ledger.wakeup_bus.watching(TICKETS) as woken:
            while not await has_gone():
                woken.clear()
                await singly_on_failure(self._ledger, self._try)
                if (again_in := self._taken.again_in) is None or self._seconds_left() <= 0:
                    break
                await self._until_due(woken, again_in.total_seconds())
                if self._ledger.wakeup_bus.closing:
                    break
        return self._tickets()

    async def _try(self, only: str | None) -> timedelta:
        began = time.monotonic()
        self._taken = await self._ledger.call_unthrottled(
            claim_tickets, self._credential, self._request, only
        )
        self._tried_at = began
        return timedelta(0)

    async def _until_due(self, woken: asyncio.Event, seconds: float) -> None:
        """Asks in a read that all polls share, so that idle workers do not queue to write."""
        request = self._request
        key = claim_key(self._credential.name, request.provider, request.claim_id)
        waiter = Waiter(self._credential, request.provider, key)
        try_by = self._tried_at + HEARTBEAT_SECONDS
        while seconds > 0 and (left := min(self._seconds_left(), try_by - time.monotonic())) > 0:
            next_beat_in = POLL_SECONDS - time.monotonic() % POLL_SECONDS
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, left, next_beat_in)):
                    await woken.wait()
            woken.clear()
            [due_in] = await self._ledger.batched(next_work, [waiter])
            seconds = due_in.total_seconds()

    def _seconds_left(self) -> float:
        if self._ledger.wakeup_bus.closing:
            return 0
        return self._began + self._request.wait - time.monotonic()

    def _tickets(self) -> Tickets:
        """The transaction's own time is taken off the leases, since it may have waited its turn."""
        now = time.monotonic()
        spent = now - self._tried_at
        items = (
            each.model_copy(update={"seconds_left": each.seconds_left - spent})
            for each in self._taken.items
            if each.seconds_left > spent
        )
        return Tickets(items=tuple(items), waited=now - self._began)
