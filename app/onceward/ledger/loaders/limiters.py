"""Accounts' limiters during one transaction.

A limiter that limits nothing is never locked or written, so dispatchers do not queue for it.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from onceward.catalog.spec.providers import Breaker
from onceward.contract.rates import Rate
from onceward.domain.delivery.calls import CredentialFault, Finding, Inspection, Observation
from onceward.domain.delivery.limiter import ProviderLimiter, is_failure, shared_wait
from onceward.domain.effect.model import Effect
from onceward.domain.tenants.accounts import Account
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.jobs import NOT_STARTED, Report
from onceward.store.engine.dialect import Lock
from onceward.store.engine.locking.waits import COME_BACK_IN
from onceward.store.queries.delivery import accounts, lines


class _ReadWait(NamedTuple):
    account: Account
    duration: timedelta
    precedes_send: bool


class _Answer(NamedTuple):
    account: Account
    effect: Effect
    seen: Observation | Inspection


@dataclass(slots=True)
class Limiters:
    _uow: UnitOfWork
    _limiters: dict[Account, ProviderLimiter] = field(default_factory=dict)
    _locked: set[Account] = field(default_factory=set)
    _held_elsewhere: set[str] = field(default_factory=set)

    def load(self, wanted: Iterable[Account]) -> None:
        self._limiters |= self._uow.accounts.limiters(set(wanted) - self._limiters.keys())

    def __getitem__(self, account: Account) -> ProviderLimiter:
        return self._limiters[account]

    def counts_sends(self, account: Account) -> bool:
        return bool(self._rate(account) or self[account].probe_at)

    def lock_for_sends(self, sending: Iterable[Account]) -> None:
        """Locks the limiters that count sends: those with a rate, or with an open breaker."""
        counting = {each.key: each for each in sending if self.counts_sends(each)}
        self._held_elsewhere = self._uow.tx.held_elsewhere(Lock.LIMITER, counting)
        self._lock(counting[key] for key in counting.keys() - self._held_elsewhere)

    def allowance(self, account: Account, wanted: int, *, sends: bool) -> int:
        now = self._uow.now
        if sends and account.key in self._held_elsewhere:
            return 0
        if sends:
            return self[account].allowance(wanted, self._rate(account), now)
        return wanted if self[account].reads_open_at(now) <= now else 0

    def opens_at(self, account: Account, *, sends: bool) -> datetime:
        limiter, now = self[account], self._uow.now
        if sends and account.key in self._held_elsewhere:
            return now + COME_BACK_IN
        return limiter.opens_at(now) if sends else limiter.reads_open_at(now)

    def let_through(self, sending: Iterable[Account]) -> None:
        """Counts one send for each time that an account is named."""
        uow, sends = self._uow, Counter(each for each in sending if each in self._locked)
        for account, count in sends.items():
            self[account].let_through(count, self._rate(account), self._breaker(account), uow.now)
        accounts.limiters.put(uow.tx, (self[account] for account in sends))

    def open_breakers(self) -> set[Account]:
        return {account for account, limiter in self._limiters.items() if limiter.probe_at}

    def learn(self, answers: Sequence[_Answer], waits: Sequence[_ReadWait]) -> None:
        uow, closing = self._uow, set[Account]()
        changing = {each.account for each in answers if self._is_news(each)}
        self._lock(changing | {wait.account for wait in waits})
        for account, effect, seen in answers:
            limiter = self[account]
            limiter.tenant = effect.tenant if account.id else None
            limiter.signs = limiter.signs.after(seen, effect.id, uow.now)
            if isinstance(seen, Observation):
                if limiter.probe_at and not is_failure(seen):
                    closing.add(account)
                limiter.learn(seen, self._breaker(account), uow.now)
        for account, duration, precedes_send in waits:
            self[account].hold_reads(duration, uow.now, precedes_send=precedes_send)
        accounts.limiters.put(uow.tx, (self[account] for account in self._locked))
        if closing:  # A breaker closes, so sends are due again.
            lines.release(uow.tx, closing)
            uow.wakeups.due_in = timedelta(0)

    def _is_news(self, answer: _Answer) -> bool:
        limiter = self[answer.account]
        if limiter.failures and isinstance(answer.seen, Observation):
            return True
        return limiter.signs.after(answer.seen, answer.effect.id, self._uow.now) != limiter.signs

    def _lock(self, wanted: Iterable[Account]) -> None:
        """Reads the limiters again, since another node may have changed them before the lock."""
        self._locked = set(wanted)
        self._uow.tx.lock(Lock.LIMITER, (account.key for account in self._locked))
        self._limiters |= self._uow.accounts.limiters(self._locked)

    def _rate(self, account: Account) -> Rate | None:
        provider = self._uow.catalog.providers.get(account.provider)
        return provider.rate if provider else None

    def _breaker(self, account: Account) -> Breaker | None:
        provider = self._uow.catalog.providers.get(account.provider)
        return (provider.breaker or None) if provider else None


def update_limiters(uow: UnitOfWork, reports: Sequence[Report]) -> None:
    """Tells each account's limiter of its failures, its successes and the waits it asked for."""
    answers, waits = [], []
    for report in reports:
        effect, answer = report.job.context.effect, report.answer
        account = uow.accounts.of(effect)
        if not isinstance(answer, Observation) and (duration := shared_wait(answer)):
            waits.append(_ReadWait(account, duration, report.job.precedes_send))
        # A call that never began says nothing of its provider.
        is_of_send = isinstance(answer, Observation) and not (
            answer is NOT_STARTED or answer.credentials is CredentialFault.MISSING
        )
        is_of_precondition = isinstance(answer, Inspection) and not answer.is_of_pin
        if not isinstance(answer, Finding) and (is_of_send or is_of_precondition):
            answers.append(_Answer(account, effect, answer))
    limiters = Limiters(uow)
    limiters.load({each.account for each in answers} | {wait.account for wait in waits})
    limiters.learn(answers, waits)
