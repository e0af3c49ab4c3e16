"""Recounts for a new configuration in short steps, while the service goes on writing.

The effects are counted once. The history then says which have changed meanwhile, and those are
counted again, until so few are left that the switch can count them itself. Until the switch the
old configuration is in force, so a recount that breaks off has changed nothing.
"""

import secrets
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta

import structlog

from onceward.catalog.catalog import Catalog
from onceward.contract.problems import Unavailable, WrongState
from onceward.ledger.admin import recount
from onceward.ledger.admin.recount import Recount
from onceward.ledger.core.runner import Ledger
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import T, reads, writes
from onceward.store.queries.history import past
from onceward.store.queries.limits import recounts

Counting = Callable[[UnitOfWork, Catalog], None]
"""What the switch calls to bring the totals and groups in line with the new configuration."""

STEPS_IN_SWITCH = 4
MOST_ROUNDS = 30
LEASE = timedelta(seconds=15)
_POLL_SECONDS = 0.2

log = structlog.get_logger()


class Overtaken(WrongState):
    def __init__(self) -> None:
        super().__init__(
            "Another configuration was applied, or the database failed over, while this one's "
            "limits were being counted. This one is not in force. Check it, and apply it again."
        )


class _Behind(Exception):
    """Too much is left to count while writes wait."""

    def __init__(self, last_event: int = 0) -> None:
        self.last_event = last_event


def in_steps(ledger: Ledger, catalog: Catalog, switch: Callable[[Counting], T]) -> T:
    """`switch` runs the governing use case that puts the catalog in force, perhaps many times."""
    owner = secrets.randbits(62) + 1
    try:
        with suppress(_Behind):
            return switch(_if_quick)
        log.info("counting the stored effects for new limits")
        while not ledger.run(_take_lease, owner):
            time.sleep(_POLL_SECONDS)
        return ledger.run(reads(_Steps), catalog, ledger, owner).run(switch)
    finally:
        with suppress(Unavailable):  # A dispatcher drops them later.
            while ledger.run(has_leftovers) and ledger.run(drop_leftovers, owner):
                pass


@reads
def has_leftovers(uow: UnitOfWork) -> bool:
    return recounts.lock_lease(uow.tx) is not None


@writes
def drop_leftovers(uow: UnitOfWork, owner: int = 0) -> bool:
    """Drops some totals of budgets that are not in force, unless another is counting them."""
    lease = recounts.lock_lease(uow.tx)
    return bool(lease and _is_free(uow, lease, owner)) and recount.drop_leftovers(uow, uow.catalog)


@writes
def _take_lease(uow: UnitOfWork, owner: int) -> bool:
    if is_free := _is_free(uow, recounts.lock_lease(uow.tx), owner):
        recounts.put_lease(uow.tx, owner)
    return is_free


@reads
def _changed(uow: UnitOfWork, after: int, through: int) -> set[str]:
    return recounts.changed_streams(uow.tx, after, through)


def _is_free(uow: UnitOfWork, lease: recounts.Lease | None, owner: int) -> bool:
    return not lease or lease.owner in (0, owner) or abs(uow.now - lease.renewed_at) > LEASE


def _if_quick(uow: UnitOfWork, catalog: Catalog) -> None:
    """A store that fits in one step needs no lease."""
    planned = Recount(uow, catalog)
    if planned.is_needed and past.last_position(uow.tx) > planned.step:
        raise _Behind
    recount.at_once(uow, catalog)


class _Steps:
    def __init__(self, uow: UnitOfWork, catalog: Catalog, ledger: Ledger, owner: int) -> None:
        self._recount, self._ledger, self._owner = Recount(uow, catalog), ledger, owner
        self._begun_on = uow.catalog.digest, uow.tx.state.server
        self._counted_through: int | None = None
        """The position of an event. Every change up to it has been counted."""

    def run(self, switch: Callable[[Counting], T]) -> T:
        for _ in range(MOST_ROUNDS):
            try:
                return switch(self._finish)
            except _Behind as behind:
                last_event = behind.last_event
            # The same configuration may have overtaken it, which the next switch finds out.
            with suppress(Overtaken):
                if self._counted_through is None:
                    self._count_all()
                else:
                    self._count_changes(self._counted_through, last_event)
                self._counted_through = last_event
        raise Unavailable(
            "Effects change faster than the new limits can be counted, so nothing was applied. "
            "Pause some sends or add fewer limits at once, and apply it again."
        )

    def _count_all(self) -> None:
        run, position = self._ledger.run, 0
        while run(writes(self._clear)):
            pass
        run(reads(self._recount.begin))
        while ids := run(reads(self._recount.next_ids), position):
            self._take(ids.values())
            position = max(ids)
        run(reads(self._recount.find_surpluses))

    def _count_changes(self, after: int, through: int) -> None:
        step = self._recount.step
        for start in range(after, through, step):
            self._take(self._ledger.run(_changed, start, min(start + step, through)))

    def _take(self, ids: Collection[str]) -> None:
        self._ledger.run(reads(self._recount.count), ids)
        self._ledger.run(writes(self._store), ids)
        self._recount.unstored.clear()

    def _clear(self, uow: UnitOfWork) -> bool:
        self._renew(uow)
        return recounts.drop_other_totals(uow.tx, recount.keys_of(uow.catalog))

    def _store(self, uow: UnitOfWork, ids: Collection[str]) -> None:
        self._renew(uow)
        self._recount.store(uow, ids)

    def _finish(self, uow: UnitOfWork, _catalog: Catalog) -> None:
        self._renew(uow)
        after, through = self._counted_through, recounts.last_event(uow.tx)
        if after is None or through - after > STEPS_IN_SWITCH * self._recount.step:
            raise _Behind(through)
        ids = recounts.changed_streams(uow.tx, after, through)
        self._recount.count(uow, ids)
        self._recount.store(uow, ids)
        self._recount.hand_out_surpluses(uow)

    def _renew(self, uow: UnitOfWork) -> None:
        lease, now_on = recounts.lock_lease(uow.tx), (uow.catalog.digest, uow.tx.state.server)
        if not lease or lease.owner != self._owner or now_on != self._begun_on:
            raise Overtaken
        recounts.put_lease(uow.tx, self._owner)
