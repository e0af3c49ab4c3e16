"""The state of accounts at providers, for what one transaction shows."""

from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property

from onceward.catalog.catalog import Catalog
from onceward.catalog.spec.providers import Provider
from onceward.domain.delivery.availability import Availability
from onceward.domain.delivery.limiter import ProviderLimiter
from onceward.domain.effect.model import Effect
from onceward.domain.tenants.accounts import Account
from onceward.domain.views.provider_health import WELL, AccountState, diagnose
from onceward.store.engine.database import Transaction
from onceward.store.queries.delivery import accounts


def account_at(name: str, provider: Provider | None) -> Account:
    """`provider` is as `UnitOfWork.provider_for` gives it."""
    if provider and provider.reads_tenant:
        return Account.rendered(name, provider.account_id)
    return Account(name)


class AccountReader:
    def __init__(self, tx: Transaction, catalog: Catalog) -> None:
        self._tx, self._providers = tx, catalog.providers

    def of(self, effect: Effect) -> Account:
        if effect.tenant and self.are_by_tenant(effect.provider):
            return Account.rendered(effect.provider, effect.account)
        return Account(effect.provider)

    def are_by_tenant(self, name: str) -> bool:
        """Whether tenants have accounts of their own at the provider with this name."""
        return name in self._providers and self._providers[name].reads_tenant

    def limiters(self, wanted: Collection[Account]) -> dict[Account, ProviderLimiter]:
        """Reads them anew each time."""
        found = accounts.limiters.of(self._tx, wanted)
        return {account: self._adopted(limiter) for account, limiter in found.items()}

    def states(self, wanted: Collection[Account]) -> dict[Account, AccountState]:
        news = {account: self._source_of_news(account) for account in wanted}
        known = accounts.availability.of(self._tx, set(news.values()))
        return {
            account: AccountState(limiter, self._why_unavailable(known[news[account]]))
            for account, limiter in self.limiters(wanted).items()
        }

    def when_needed(self, effects: Iterable[Effect]) -> Callable[[Effect], AccountState]:
        """The first question about any of these effects reads the accounts of them all."""
        read = cache(lambda: self.states({self.of(effect) for effect in effects}))
        return lambda effect: read()[self.of(effect)]

    @cached_property
    def of_providers(self) -> dict[str, AccountState]:
        """What holds for all of each provider's calls."""
        return {
            name: state._replace(limiter=ProviderLimiter(name))
            if self.are_by_tenant(name)
            else state
            for (name, _), state in self.states(list(map(Account, self._providers))).items()
        }

    @cached_property
    def troubled(self) -> list[AccountState]:
        """The tenants' own accounts that are not well. Each limiter names a tenant."""
        if not any(map(self.are_by_tenant, self._providers)):
            return []
        limiters = accounts.limiters.troubled(self._tx)
        states = {key: AccountState(self._adopted(each)) for key, each in limiters.items()}
        for account, known in accounts.availability.troubled(self._tx).items():
            limiter = limiters.get(account) or ProviderLimiter(*account, known.tenant)
            states[account] = AccountState(limiter, known.why_not_ready(self._tx.now))
        return [
            state
            for account, state in states.items()
            if self.are_by_tenant(account.provider)
            and diagnose(state, self._tx.now).health not in WELL
        ]

    def _adopted(self, limiter: ProviderLimiter) -> ProviderLimiter:
        if provider := self._providers.get(limiter.provider):
            limiter.adopt(provider.rate, provider.breaker or None)
        else:
            limiter.adopt(None, None)
        return limiter

    def _source_of_news(self, account: Account) -> Account:
        """A worker asks for a provider's work, and not for one account's."""
        provider = self._providers.get(account.provider)
        return Account(account.provider) if provider and provider.pulls_work else account

    def _why_unavailable(self, known: Availability) -> str | None:
        if not (provider := self._providers.get(known.provider)):
            return None
        if provider.pulls_work:
            return known.why_no_worker(self._tx.now, provider.timeout)
        return known.why_not_ready(self._tx.now)
