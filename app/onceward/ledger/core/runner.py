"""Runs use cases, each in one transaction. Every surface and duty comes through here."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

from onceward.contract.problems import OncewardError
from onceward.domain.authority.principals import Credential
from onceward.ledger.core.ending import Ending
from onceward.ledger.core.unit_of_work import Environment, UnitOfWork
from onceward.ledger.core.use_case import UseCase, or_refusal, unless_refused
from onceward.ledger.core.wakeups import WakeupBus
from onceward.ledger.delivery.call_slots import CallSlots
from onceward.store.engine.batching import Batcher
from onceward.store.engine.database import Database, Transaction
from onceward.store.engine.dialect import Access
from onceward.store.engine.fair_queue import ANYONE, Sender
from onceward.store.engine.locking.waits import Wait
from onceward.store.engine.overload import Threads
from onceward.store.queries import configs

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")

_is_urgent = ContextVar("is_urgent", default=False)


@contextmanager
def urgently() -> Iterator[None]:
    """Each `Ledger.call` in here takes the governing lane, and so passes full queues.

    It is for all that a pause needs beforehand, such as the check of a session.
    """
    token = _is_urgent.set(True)
    try:
        yield
    finally:
        _is_urgent.reset(token)


class _Committed(NamedTuple, Generic[T]):
    result: T | OncewardError
    uow: UnitOfWork


class Ledger:
    def __init__(self, database: Database, environment: Environment) -> None:
        self.wakeup_bus, self.registry = WakeupBus(), environment.registry
        self.background = Threads(1, "onceward-prepare")
        """For work that needs no transaction, and is too large for the event loop."""
        self.call_slots: CallSlots | None = None
        """The slots of this node's dispatcher, once it runs."""
        self._database, self._environment = database, environment
        self._batchers: dict[object, Batcher[Any, Any]] = {}

    def run(self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a use case on this thread, for commands that have no event loop."""
        return unless_refused(self._transaction(use_case, *args, **kwargs)(Wait.LONG).result)

    async def call(self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Runs a use case, or raises `Unavailable` if too much is waiting for the database.

        If its first argument is a credential, it waits for that principal's turn.
        """
        sender = self.sender_of(args[0]) if args and isinstance(args[0], Credential) else ANYONE
        lanes, work = self._database.lanes, self._transaction(use_case, *args, **kwargs)
        if use_case.access is Access.GOVERN:
            trial = partial(
                self._database.try_out,
                lambda tx: use_case.work(self._open(tx, Ending()), *args, **kwargs),
            )
            await lanes.trials.run_if_room(trial, sender)
        lane = Access.GOVERN if _is_urgent.get() else use_case.access
        return self._finish(await lanes.run(lane, work, sender))

    async def call_unthrottled(
        self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Always waits its turn, so that a flood of requests cannot stop admitted work."""
        work = self._transaction(use_case, *args, **kwargs)
        return self._finish(await self._database.lanes.run(use_case.access, work, None))

    async def batched(
        self,
        use_case: UseCase[[Sequence[Item]], list[T]],
        items: Sequence[Item],
        sender: Sender = ANYONE,
    ) -> Sequence[T]:
        """Shares transactions, and their waits for the disk, with whoever else is calling."""
        return await self._batcher_for(use_case).submit(items, sender)

    def require_room(self, use_case: UseCase[..., Any], count: int, sender: Sender) -> None:
        """Raises `Unavailable` if `batched` would, before the caller has made the items."""
        self._batcher_for(use_case).require_room(sender, count)

    def sender_of(self, credential: Credential, tenant: str | None = None) -> Sender:
        """A tenant's own principals share its turn. Tenants share that of a principal of several.

        Nobody has checked the tenant that a request names yet, so naming more wins no more turns.
        """
        principal = self.registry.latest.principals.get(credential.name)
        if principal and (own := principal.only_tenant):
            return Sender(("tenant", own), credential.name)
        return Sender(credential.name, credential.context.tenant or tenant)

    def _batcher_for(self, use_case: UseCase[..., Any]) -> Batcher[Any, Any]:
        if use_case not in self._batchers:
            self._batchers[use_case] = Batcher(partial(self._write_batch, use_case))
        return self._batchers[use_case]

    async def _write_batch(self, use_case: UseCase[..., T], wait: Wait, items: Sequence[Any]) -> T:
        work = self._transaction(use_case, items)
        return self._finish(await self._database.lanes.run_once(use_case.access, work, wait))

    def _open(self, tx: Transaction, ending: Ending) -> UnitOfWork:
        return UnitOfWork(tx, self._environment, self.registry.snapshot(tx), ending)

    def _transaction(
        self, use_case: UseCase[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> Callable[[Wait], _Committed[T]]:
        def work(ending: Ending, tx: Transaction) -> _Committed[T]:
            ending.fail()  # An earlier run has been rolled back.
            uow = self._open(tx, ending)
            result = or_refusal(use_case.work, uow, *args, **kwargs)
            if isinstance(result, OncewardError) and not uow.commits_despite_refusal:
                raise result
            for write in uow.last_writes:
                write()
            if use_case.changes_authority or uow.changes_authority:
                configs.announce_change(tx)
            return _Committed(result, uow)

        def transact(wait: Wait) -> _Committed[T]:
            ending = Ending()
            try:
                committed = self._database.transact(use_case.access, partial(work, ending), wait)
            except BaseException:
                ending.fail()
                raise
            ending.commit()
            return committed

        return transact

    def _finish(self, committed: _Committed[T]) -> T:
        if committed.uow.tx.access is not Access.READ:
            self.wakeup_bus.publish(committed.uow.wakeups)
        return unless_refused(committed.result)
