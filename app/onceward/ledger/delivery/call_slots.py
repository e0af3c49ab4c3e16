"""One dispatcher's slots, which claims and admissions fill from their own threads.

A transaction plans with the slots as it finds them, and books its jobs before it commits. The
dispatcher gets the jobs once the commit is certain. Otherwise their slots are free again.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock

from onceward.catalog.spec.providers import Provider
from onceward.domain.delivery.slots import Slot
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.catching_up import CatchUp
from onceward.ledger.delivery.jobs import Job
from onceward.store.engine.database import LostRace


class CallSlots:
    def __init__(
        self, start: Callable[[Sequence[Job], float], None], is_ready: Callable[[Provider], bool]
    ) -> None:
        """`start` is given committed jobs, and the `time.monotonic` at which their leases began."""
        self.is_ready, self.is_open, self.catch_up = is_ready, True, CatchUp()
        self._start, self._held, self._lock = start, Counter[Slot](), Lock()

    def held(self) -> Counter[Slot]:
        """The calls in flight, and those whose transactions are committing."""
        with self._lock:
            return self._held.copy()

    def book(self, uow: UnitOfWork, jobs: Sequence[Job], planned_with: Counter[Slot]) -> None:
        """Has the transaction run again if another has taken slots that its plan took for free."""
        if not jobs:
            return
        wanted = Counter(job.slot for job in jobs)
        pools = {slot.pool for slot in wanted}
        with self._lock:
            if not self.is_open or any(slot.pool in pools for slot in self._held - planned_with):
                raise LostRace
            self._held += wanted
        uow.ending.then(
            committed=partial(self._start, jobs, uow.ending.began),
            failed=partial(self.release, jobs),
        )

    def release(self, jobs: Sequence[Job]) -> None:
        with self._lock:
            self._held -= Counter(job.slot for job in jobs)

    def close(self) -> None:
        """Nothing is booked after this returns."""
        with self._lock:
            self.is_open = False
