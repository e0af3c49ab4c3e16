"""Keeps the duties running. One that fails is reported, and started again."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

import structlog

from onceward.contract.problems import Unavailable
from onceward.dispatch.calling import Caller
from onceward.dispatch.checkpointing import Checkpointer
from onceward.dispatch.duty import Duty
from onceward.dispatch.group_running import GroupRunner
from onceward.dispatch.lining_up import LineKeeper
from onceward.dispatch.purging import Purger
from onceward.dispatch.releasing import Releaser
from onceward.dispatch.reminding import ReminderMaker
from onceward.dispatch.reporting import Reporter
from onceward.dispatch.slack import MessageUpdater, SocketKeeper
from onceward.dispatch.summarizing import Summarizer
from onceward.dispatch.sweeping import Sweeper
from onceward.process.service import Service

RESTART_SECONDS = 0.5

log = structlog.get_logger()


def standard_duties(service: Service) -> list[Duty]:
    ledger = service.ledger
    caller = Caller(ledger, service.provider_client)
    signing = [Checkpointer(ledger, key) for key in service.audit_keys[:1]]
    upkeep = [
        Sweeper(ledger),
        LineKeeper(ledger),
        Summarizer(ledger),
        ReminderMaker(ledger),
        Purger(ledger),
        MessageUpdater(ledger),
        SocketKeeper(ledger),
        Releaser(ledger, service.provider_client),
        GroupRunner(ledger, service.provider_client),
    ]
    return [caller, Reporter(ledger, caller), *upkeep, *signing]


def serving_duties(service: Service) -> list[Duty]:
    """The duties of a node that only does what requests ask for."""
    ledger, client = service.ledger, service.provider_client
    return [Reporter(ledger), Releaser(ledger, client), GroupRunner(ledger, client)]


class Dispatcher:
    def __init__(self, duties: Sequence[Duty]) -> None:
        self.duties = duties
        self.failing: dict[str, str] = {}
        """The duties whose latest run failed, and how."""
        self._stopping = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """On leaving, nothing new is claimed, and calls in flight finish and are recorded."""
        tasks = [asyncio.create_task(self._supervise(duty)) for duty in self.duties]
        try:
            yield
        finally:
            self.stop()
            await asyncio.gather(*tasks)
            await asyncio.gather(*(duty.close() for duty in self.duties))

    def stop(self) -> None:
        if any(isinstance(duty, Caller) for duty in self.duties) and not self._stopping.is_set():
            log.info("stopping, once the calls in flight have finished")
        self._stopping.set()
        for duty in self.duties:
            duty.wake()

    async def _supervise(self, duty: Duty) -> None:
        duty.begin()
        while not self._stopping.is_set():
            try:
                await duty.rest(await self._run(duty))
            except Exception as error:
                self._report(duty, error)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._stopping.wait(), RESTART_SECONDS)
        duty.abandon()
        await duty.finish()

    async def _run(self, duty: Duty) -> timedelta:
        again_in = await duty.run_once()
        duty.rounds += 1
        if self.failing.pop(duty.name, None):
            log.info("duty is running again", duty=duty.name)
        return again_in

    def _report(self, duty: Duty, error: Exception) -> None:
        # The store reports an outage, once.
        if not isinstance(error, Unavailable) and duty.name not in self.failing:
            log.error("duty failed, and will be restarted", duty=duty.name, exc_info=error)
        self.failing[duty.name] = type(error).__name__
