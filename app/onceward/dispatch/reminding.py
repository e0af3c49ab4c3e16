"""Makes each reminder once its condition has held for long enough."""

from datetime import timedelta

from onceward.dispatch.duty import Duty
from onceward.ledger.core.runner import Ledger
from onceward.ledger.delivery.reminding import next_reminder_in, remind


class ReminderMaker(Duty):
    name = "reminder"
    poll = timedelta(seconds=2)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    async def run_once(self) -> timedelta:
        if wait := await self._ledger.call_unthrottled(next_reminder_in):
            return wait
        return timedelta(0) if await self._ledger.call_unthrottled(remind) else self.poll
