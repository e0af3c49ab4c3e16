"""Expires effects and leases, applies deadlines, releases dependants, and ends pacings."""

from datetime import timedelta

from onceward.dispatch.duty import Duty
from onceward.dispatch.quarantine import singly_on_failure
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.wakeups import Wakeups
from onceward.ledger.delivery.sweep import sweep
from onceward.ledger.loaders import pacers


class Sweeper(Duty):
    name = "sweeper"
    poll = timedelta(seconds=1)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger
        ledger.wakeup_bus.listeners.append(self._on_wakeups)

    async def run_once(self) -> timedelta:
        again_in = await singly_on_failure(
            self._ledger, lambda only: self._ledger.call_unthrottled(sweep, only)
        )
        if await self._ledger.call_unthrottled(pacers.any_under_way):
            await self._ledger.call_unthrottled(pacers.end_drained)
        return again_in

    def _on_wakeups(self, wakeups: Wakeups) -> None:
        if wakeups.alarm_in < self.poll:
            self.wake()
