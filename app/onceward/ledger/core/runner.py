"""Runs use cases, each in one transaction. Every surface and duty comes through here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

from onceward.contract.problems import OncewardError
from onceward.ledger.core.unit_of_work import Environment, UnitOfWork
from onceward.ledger.core.use_case import UseCase, or_refusal, unless_refused
from onceward.ledger.core.wakeups import WakeupBus
from onceward.store.engine.batching import Batcher
from onceward.store.engine.database import Database, Transaction
from onceward.store.engine.dialect import Access
from onceward.store.queries import configs

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")

MAX_WAITING = 5000
"""Past this many items queued for one use case, callers are told to come back."""


class _Committed(NamedTuple, Generic[T]):
    result: T | OncewardError
    uow: UnitOfWork


class Ledger:
    def __init__(self, database: Database, environment: Environment) -> None:
        self.wakeup_bus = WakeupBus()
        self._database, self._environment = database, environment
        self._batchers: dict[object, Batcher[Any, Any]] = {}

    def run(self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a use case on this thread, for commands that have no event loop."""
        return unless_refused(self._transact(use_case, *args, **kwargs).result)

    async def call(self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a use case, or raises `Unavailable` if too much is waiting for the database."""
        work: Callable[[], _Committed[T]] = partial(self._transact, use_case, *args, **kwargs)
        return self._finish(await self._database.threads_for(use_case.access).run_if_room(work))

    async def call_unthrottled(
        self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Always waits its turn, so that a flood of requests cannot stop admitted work."""
        work: Callable[[], _Committed[T]] = partial(self._transact, use_case, *args, **kwargs)
        return self._finish(await self._database.threads_for(use_case.access).run(work))

    async def batched(
        self, use_case: UseCase[[Sequence[Item]], list[T]], items: Sequence[Item]
    ) -> Sequence[T]:
        """Shares one transaction, and one wait for the disk, with whoever else is calling."""
        if use_case not in self._batchers:
            batcher = Batcher[Item, T](
                lambda each: self.call_unthrottled(use_case, each), MAX_WAITING
            )
            self._batchers[use_case] = batcher
        return await self._batchers[use_case].submit(items)

    def _transact(
        self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> _Committed[T]:
        def work(tx: Transaction) -> _Committed[T]:
            uow = UnitOfWork(tx, self._environment, self._environment.registry.snapshot(tx))
            result = or_refusal(use_case.work, uow, *args, **kwargs)
            if isinstance(result, OncewardError) and not uow.commits_despite_refusal:
                raise result
            for write in uow.last_writes:
                write()
            if use_case.changes_authority or uow.changes_authority:
                configs.announce_change(tx)
            return _Committed(result, uow)

        return self._database.transact(use_case.access, work)

    def _finish(self, committed: _Committed[T]) -> T:
        if committed.uow.tx.access is not Access.READ:
            self.wakeup_bus.publish(committed.uow.wakeups)
        return unless_refused(committed.result)
