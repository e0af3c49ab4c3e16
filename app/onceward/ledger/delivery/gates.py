"""What lets a claim's calls through: free slots, ready accounts, limiters and pacings."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from onceward.catalog.spec.providers import Provider
from onceward.domain.delivery.schedule import Queue
from onceward.domain.delivery.slots import Pool, Slot, Slots
from onceward.domain.tenants import acting
from onceward.domain.tenants.accounts import Account
from onceward.ledger.core.account_reader import account_at
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.jobs import Job
from onceward.ledger.loaders.limiters import Limiters
from onceward.ledger.loaders.pacers import Pacers

MOST_AT_ONCE = 200
"""The most effects that one claim takes for one pool, which keeps the transaction short."""


class Unready(NamedTuple):
    provider: Provider
    """As it is rendered for the account."""
    tenant: str | None
    """Whose work waits for it, if it is a tenant's own."""


class Gates:
    def __init__(
        self,
        uow: UnitOfWork,
        busy: Mapping[Slot, int],
        is_ready: Callable[[Provider], bool],
        pacers: Pacers,
    ) -> None:
        self.pacers, self.limiters = pacers, Limiters(uow)
        self.unready: dict[Account, Unready] = {}
        self._uow, self._busy, self._is_ready = uow, busy, is_ready
        self._slots: dict[Pool, Slots] = {}
        self._accounts: dict[tuple[str, str | None], Account] = {}
        self._reserved = Counter[Account]()

    def slots(self, pool: Pool) -> Slots:
        if pool not in self._slots:
            provider = self._uow.catalog.providers.get(pool.provider)
            slots = self._slots[pool] = Slots(provider.concurrency if provider else MOST_AT_ONCE)
            for slot, count in self._busy.items():
                if slot.pool == pool:
                    slots.fill(slot.tenant, count)
        return self._slots[pool]

    def full_pools(self) -> frozenset[Pool]:
        return frozenset(pool for pool, slots in self._slots.items() if slots.holds_back)

    def account(self, provider_name: str, tenant: str | None = None) -> Account:
        """Also finds out whether the account is ready."""
        if (key := (provider_name, tenant)) not in self._accounts:
            provider = self._uow.provider_for(provider_name, tenant)
            account = self._accounts[key] = account_at(provider_name, provider)
            # A disabled tenant's sends need no credentials to be rejected.
            is_disabled = account.id and acting.why_disabled(self._uow.tenants.get(tenant))
            if provider and not is_disabled and not self._is_ready(provider):
                self.unready[account] = Unready(provider, tenant if account.id else None)
        return self._accounts[key]

    def account_of(self, queue: Queue) -> Account:
        return self.account(queue.provider, queue.tenant)

    def lock(self, due: Mapping[Pool, Collection[Queue]]) -> None:
        """Reads the accounts of these queues, and locks the limiters that count their sends."""
        self._uow.tenants.load(queue.tenant for waiting in due.values() for queue in waiting)
        wanted = {(self.account_of(each), pool.sends) for pool in due for each in due[pool]}
        ready = [(account, sends) for account, sends in wanted if account not in self.unready]
        self.limiters.load(account for account, _ in ready)
        self.limiters.lock_for_sends(account for account, sends in ready if sends)

    def opens_at(self, account: Account, pool: Pool) -> datetime | None:
        """None while the account is not ready."""
        if account in self.unready:
            return None
        self.limiters.load([account])
        return self.limiters.opens_at(account, sends=pool.sends)

    def grant(self, pool: Pool, queue: Queue, wanted: int) -> int:
        """Reserves as many of the calls as may go."""
        if (account := self.account_of(queue)) in self.unready:
            return 0
        if not pool.sends:
            return self.limiters.allowance(account, wanted, sends=False)
        reserved = self._reserved[account]
        left = self.limiters.allowance(account, reserved + wanted, sends=True) - reserved
        granted = max(0, self.pacers.allowance(queue, left))
        self._reserve(queue, granted)
        return granted

    def give_back(self, pool: Pool, queue: Queue, unused: int) -> None:
        self.slots(pool).fill(queue.tenant, -unused)
        if pool.sends:
            self._reserve(queue, -unused)

    def let_through(self, sends: Sequence[Job]) -> None:
        self.pacers.let_out(sends, self.limiters.open_breakers())
        self.limiters.let_through(self._uow.accounts.of(job.context.effect) for job in sends)

    def _reserve(self, queue: Queue, count: int) -> None:
        self._reserved[self.account_of(queue)] += count
        self.pacers.reserve(queue, count)
