"""Runs group steps. Every node does, whether or not it dispatches."""

import asyncio
from datetime import timedelta

import structlog

from onceward.contract.operating.group_steps import Action
from onceward.dispatch.duty import Duty
from onceward.executors.provider_client import ProviderClient
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.wakeups import Wakeups
from onceward.ledger.groups import control, turns
from onceward.ledger.groups.reconciling import reconcile_next
from onceward.store.engine.database import BatchFailed

MOST_RUNNING = 4
"""Further groups wait, oldest first, so that they never crowd out proposals and calls."""
RUNS_BETWEEN_PURGES = 60

log = structlog.get_logger()


class GroupRunner(Duty):
    name = "group runner"
    poll = timedelta(seconds=1)

    def __init__(self, ledger: Ledger, provider_client: ProviderClient) -> None:
        super().__init__()
        self._ledger, self._provider_client = ledger, provider_client
        self._running: dict[str, asyncio.Task[None]] = {}
        self._stopping, self._purge_due_in = False, 0
        ledger.wakeup_bus.listeners.append(self._on_wakeups)

    async def run_once(self) -> timedelta:
        for id in [id for id, task in self._running.items() if task.done()]:
            self._running.pop(id).result()
        for id, step in (await self._ledger.call(turns.due)).items():
            if id not in self._running and len(self._running) < MOST_RUNNING:
                self._running[id] = asyncio.create_task(self._carry_on(id, step))
        await self._purge()
        return self.poll

    def abandon(self) -> None:
        self._stopping = True

    async def finish(self) -> None:
        running, self._running = self._running, {}
        await asyncio.gather(*running.values(), return_exceptions=self._stopping)

    async def _carry_on(self, id: str, step: Action) -> None:
        has_more = True
        while has_more and not self._stopping:
            if step is Action.RECONCILE:
                has_more = await reconcile_next(self._ledger, self._provider_client, id)
            else:
                has_more = await self._take_next(id)

    async def _take_next(self, id: str) -> bool:
        try:
            return await self._ledger.call_unthrottled(turns.take_next, id) is not None
        except BatchFailed as failure:
            log.exception("group step failed on an effect", group_step=id)
            await self._ledger.call_unthrottled(turns.give_up_on, id, failure.ids[0])
            return True

    async def _purge(self) -> None:
        if not self._purge_due_in and (id := await self._ledger.call(control.outlived)):
            await self._ledger.call(control.forget_part, id)
        else:
            self._purge_due_in = (self._purge_due_in - 1) % RUNS_BETWEEN_PURGES

    def _on_wakeups(self, wakeups: Wakeups) -> None:
        if wakeups.groups_in < self.poll:
            self.wake()
