"""Erases payloads that are past their retention, and budgets' shares that limit nothing."""

from datetime import timedelta

from onceward.dispatch.duty import Duty
from onceward.ledger.admin import erasure, recount_steps
from onceward.ledger.admin.configure import current_catalog
from onceward.ledger.core.runner import Ledger

BETWEEN_BATCHES = timedelta(milliseconds=50)
"""Leaves SQLite's one writer to proposals and calls, however long the backlog is."""
RUNS_BETWEEN_SHARES = 60


class Purger(Duty):
    name = "purger"
    poll = timedelta(minutes=1)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger, self._shares_due_in = ledger, 0

    async def run_once(self) -> timedelta:
        if await self._ledger.call(erasure.has_outlived):
            await self._ledger.call(erasure.purge)
            return BETWEEN_BATCHES
        # Idle shares have no index, so they are looked for far more seldom.
        if not self._shares_due_in and await self._forget_shares():
            return BETWEEN_BATCHES
        self._shares_due_in = (self._shares_due_in - 1) % RUNS_BETWEEN_SHARES
        return self.poll

    async def _forget_shares(self) -> bool:
        has_leftovers = await self._ledger.call(recount_steps.has_leftovers)
        if has_leftovers and await self._ledger.call(recount_steps.drop_leftovers):
            return True
        catalog = await self._ledger.call(current_catalog)
        has_shares = any(budget.has_idle_lines for budget in catalog.budgets)
        return has_shares and await self._ledger.call(erasure.forget_idle_shares)
