"""Providers' limiters during one transaction.

A limiter that limits nothing is never locked or written, so dispatchers do not queue for it.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, Self

from onceward.catalog.spec.providers import Breaker, Rate
from onceward.domain.delivery.calls import Finding, Inspection, Observation
from onceward.domain.delivery.limiter import ProviderLimiter, is_failure, shared_wait
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.delivery.jobs import NOT_STARTED, Report
from onceward.store.engine.dialect import Lock
from onceward.store.queries import documents


class _ReadWait(NamedTuple):
    provider: str
    duration: timedelta
    precedes_send: bool


class _Answer(NamedTuple):
    provider: str
    effect: str
    seen: Observation | Inspection


@dataclass(slots=True)
class ProviderLimiters:
    _uow: UnitOfWork
    _limiters: dict[str, ProviderLimiter]
    _locked: set[str] = field(default_factory=set)

    @classmethod
    def load(cls, uow: UnitOfWork, providers: Collection[str]) -> Self:
        return cls(uow, _read(uow, providers))

    def __getitem__(self, provider: str) -> ProviderLimiter:
        return self._limiters[provider]

    def lock_for_sends(self, providers: Iterable[str]) -> None:
        """Locks the limiters that count sends: those with a rate, or with an open breaker."""
        self._lock(name for name in providers if _rate(self._uow, name) or self[name].probe_at)

    def allowance(self, provider: str, wanted: int, *, sends: bool = True) -> int:
        now = self._uow.now
        if sends:
            return self[provider].allowance(wanted, _rate(self._uow, provider), now)
        return wanted if self[provider].reads_open_at(now) <= now else 0

    def opens_at(self, provider: str, *, sends: bool = True) -> datetime:
        limiter, now = self[provider], self._uow.now
        return limiter.opens_at(now) if sends else limiter.reads_open_at(now)

    def let_through(self, providers: Iterable[str]) -> None:
        """Counts one send for each time that a provider is named."""
        uow, sends = self._uow, Counter(name for name in providers if name in self._locked)
        for name, count in sends.items():
            self[name].let_through(count, _rate(uow, name), _breaker(uow, name), uow.now)
        documents.limiters.put(uow.tx, (self[name] for name in sends))

    def open_breakers(self) -> set[str]:
        return {name for name, limiter in self._limiters.items() if limiter.probe_at}

    def learn(self, answers: Sequence[_Answer], waits: Sequence[_ReadWait]) -> None:
        uow = self._uow
        changing = {each.provider for each in answers if self._is_news(each)}
        self._lock(changing | {wait.provider for wait in waits})
        for name, effect, seen in answers:
            self[name].signs = self[name].signs.after(seen, effect, uow.now)
            if isinstance(seen, Observation):
                if self[name].probe_at and not is_failure(seen):
                    uow.wakeups.due_in = timedelta(0)  # The breaker closes, so sends are due again.
                self[name].learn(seen, _breaker(uow, name), uow.now)
        for name, duration, precedes_send in waits:
            self[name].hold_reads(duration, uow.now, precedes_send=precedes_send)
        documents.limiters.put(uow.tx, (self[name] for name in self._locked))

    def _is_news(self, answer: _Answer) -> bool:
        limiter = self[answer.provider]
        if limiter.failures and isinstance(answer.seen, Observation):
            return True
        return limiter.signs.after(answer.seen, answer.effect, self._uow.now) != limiter.signs

    def _lock(self, providers: Iterable[str]) -> None:
        """Reads the limiters again, since another node may have changed them before the lock."""
        self._locked = set(providers)
        if self._locked:
            self._uow.tx.lock(Lock.LIMITER, self._locked)
            self._limiters = _read(self._uow, self._limiters)


def update_limiters(uow: UnitOfWork, reports: Sequence[Report]) -> None:
    """Tells each provider's limiter of its failures, its successes and the waits it asked for."""
    answers, waits = [], []
    for report in reports:
        effect, answer = report.job.context.effect, report.answer
        if not isinstance(answer, Observation) and (duration := shared_wait(answer)):
            waits.append(_ReadWait(effect.provider, duration, report.job.precedes_send))
        # A call that never began says nothing of its provider.
        is_of_send = isinstance(answer, Observation) and answer is not NOT_STARTED
        is_of_precondition = isinstance(answer, Inspection) and not answer.is_of_pin
        if not isinstance(answer, Finding) and (is_of_send or is_of_precondition):
            answers.append(_Answer(effect.provider, effect.id, answer))
    providers = {each.provider for each in answers} | {wait.provider for wait in waits}
    ProviderLimiters.load(uow, providers).learn(answers, waits)


def _read(uow: UnitOfWork, providers: Collection[str]) -> dict[str, ProviderLimiter]:
    stored = {each.provider: each for each in documents.limiters.all(uow.tx)} if providers else {}
    limiters = {name: stored.get(name) or ProviderLimiter(name) for name in providers}
    for name, limiter in limiters.items():
        limiter.adopt(_rate(uow, name), _breaker(uow, name))
    return limiters


def _rate(uow: UnitOfWork, name: str) -> Rate | None:
    provider = uow.catalog.providers.get(name)
    return provider.rate if provider else None


def _breaker(uow: UnitOfWork, name: str) -> Breaker | None:
    provider = uow.catalog.providers.get(name)
    return (provider.breaker or None) if provider else None
