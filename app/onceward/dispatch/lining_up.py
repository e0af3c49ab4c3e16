"""Puts the queues of no tenant in lines while there are many, which keeps claims quick."""

from datetime import timedelta

from onceward.dispatch.duty import Duty
from onceward.ledger.core.runner import Ledger
from onceward.ledger.delivery import crowding


class LineKeeper(Duty):
    name = "line_keeper"
    poll = timedelta(seconds=3)

    def __init__(self, ledger: Ledger) -> None:
        super().__init__()
        self._ledger = ledger

    async def run_once(self) -> timedelta:
        if await self._ledger.call_unthrottled(crowding.is_out_of_date):
            await self._ledger.call_unthrottled(crowding.switch)
        return self.poll
