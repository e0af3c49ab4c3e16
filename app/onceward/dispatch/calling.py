"""Claims due work, makes the calls, and has their answers recorded."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta

import structlog

from onceward.contract.problems import Unavailable
from onceward.dispatch.duty import Duty
from onceward.dispatch.preparing import Preparer
from onceward.dispatch.quarantine import singly_on_failure
from onceward.domain.delivery.slots import Pool
from onceward.executors.provider_client import ProviderClient
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.wakeups import Wakeups
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.ledger.delivery.claim import fill
from onceward.ledger.delivery.jobs import Job, Report
from onceward.ledger.delivery.record import record
from onceward.monitoring.calls import perform_and_measure
from onceward.store.engine.fair_queue import Sender

RECORD_AGAIN_SECONDS = 0.25
AWAIT_COMMIT_SECONDS = 0.005

log = structlog.get_logger()


class Caller(Duty):
    """The duty that calls providers. Each call is a task of its own.

    Jobs come from its own claims and, once it has begun, from this node's admissions.
    """

    name = "caller"
    _loop: asyncio.AbstractEventLoop

    def __init__(
        self,
        ledger: Ledger,
        provider_client: ProviderClient,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        """`monotonic` spaces the tries to make an account ready."""
        super().__init__()
        self._ledger, self._provider_client = ledger, provider_client
        self._slots = CallSlots(self._hand_over, provider_client.is_ready)
        self._full_pools = frozenset[Pool]()
        self._in_flight: dict[asyncio.Task[None], Job] = {}
        self._preparer = Preparer(ledger, provider_client, monotonic, self.wake)
        self._unrecorded = 0
        self._tally = ledger.wakeup_bus.tally
        ledger.wakeup_bus.listeners.append(self._on_wakeups)

    def begin(self) -> None:
        self._loop, self._ledger.call_slots = asyncio.get_running_loop(), self._slots

    async def run_once(self) -> timedelta:
        self._loop = asyncio.get_running_loop()
        again_in = await singly_on_failure(self._ledger, self._claim)
        # With every slot taken a claim writes nothing, so it would not notice a full disk.
        if self._unrecorded:
            raise Unavailable("Answers are waiting for the database.")
        return again_in

    async def _claim(self, only: str | None) -> timedelta:
        claimed, held = await self._ledger.call_unthrottled(fill, self._slots, only)
        for account, unready in claimed.unready.items():
            self._preparer.start(account, unready)
        freed_meanwhile = {slot.pool for slot in held - self._slots.held()}
        self._full_pools = claimed.full_pools
        self._slots.catch_up.claimed(self._full_pools, freed_meanwhile)
        return timedelta(0) if self._full_pools & freed_meanwhile else claimed.again_in

    def abandon(self) -> None:
        """A provider that is still starting will get no call from this node."""
        self._slots.close()
        self._preparer.cancel()

    async def finish(self) -> None:
        """Waits two leases at most, one for a precondition and one for its send.

        A call that is still unanswered then is cancelled, and left to recovery.
        """
        while self._slots.held().total() > len(self._in_flight):  # noqa: ASYNC110
            await asyncio.sleep(AWAIT_COMMIT_SECONDS)  # An admission has booked, and is committing.
        await self._preparer.finish()
        if self._in_flight:
            longest = max(job.lease for job in self._in_flight.values())
            await asyncio.wait(self._in_flight, timeout=2 * longest.total_seconds())
        for task in self._in_flight:
            task.cancel()

    def _hand_over(self, jobs: Sequence[Job], began: float) -> None:
        """It runs on the transaction's thread, so a call is made even if its proposer has left."""
        self._loop.call_soon_threadsafe(self._start, jobs, began)

    def _start(self, jobs: Sequence[Job], began: float) -> None:
        for job in jobs:
            self._in_flight[asyncio.create_task(self._carry_out(job, began))] = job
            if self._slots.is_open:
                self._preparer.clear_fault(job)

    async def _carry_out(self, claimed: Job, began: float) -> None:
        """A job keeps its slot until its answer is stored, so a database outage stops new calls."""
        job: Job | None = claimed
        pool = claimed.slot.pool
        try:
            while job:
                report = await perform_and_measure(
                    self._tally, self._provider_client, job, time.monotonic() - began
                )
                with self._slots.catch_up.recording(pool, is_full=pool in self._full_pools):
                    job, began = await self._record(report)
        except Exception:
            log.exception("answer could not be recorded", effect=claimed.context.effect.id)
        finally:
            self._release(claimed)

    async def _record(self, report: Report) -> tuple[Job | None, float]:
        """Tries until the answer is stored. Gives the next job, and when its lease began."""
        with suppress(Unavailable):
            return await self._try_to_record(report)
        self._unrecorded += 1
        try:
            while True:
                await asyncio.sleep(RECORD_AGAIN_SECONDS)
                with suppress(Unavailable):
                    return await self._try_to_record(report)
        finally:
            self._unrecorded -= 1

    async def _try_to_record(self, report: Report) -> tuple[Job | None, float]:
        began = time.monotonic()
        effect = report.job.context.effect
        sender = Sender(effect.tenant, effect.principal)
        [following] = await self._ledger.batched(record, [report], sender)
        return following, began

    def _release(self, job: Job) -> None:
        if task := asyncio.current_task():
            del self._in_flight[task]
        self._slots.release([job])
        if job.slot.pool in self._full_pools:
            self.wake()

    def _on_wakeups(self, wakeups: Wakeups) -> None:
        if wakeups.due_in < self.poll:
            self.wake()
