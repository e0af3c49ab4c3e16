"""What a use case works with: one transaction, and the authority in force during it."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from random import Random

from onceward.catalog.effect_type import EffectType
from onceward.catalog.rules import Budget
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.tenant_slots import Unrenderable
from onceward.contract.problems import NotFound, OutOfScope, Unauthenticated
from onceward.contract.views import Effect as EffectView
from onceward.contract.vocabulary import Role
from onceward.domain.admin.pauses import is_paused
from onceward.domain.authority import delegation
from onceward.domain.authority.principals import Credential, Principal
from onceward.domain.authority.sessions import Session
from onceward.domain.delivery import timers
from onceward.domain.effect.context import Context
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits.budgets import Draw, draws_of
from onceward.domain.limits.facts import Limit
from onceward.domain.limits.subtotals import Tails
from onceward.domain.tenants import acting
from onceward.domain.views import situations
from onceward.domain.views.effect_view import view_of
from onceward.domain.views.holds import Conditions
from onceward.ledger.core.account_reader import AccountReader
from onceward.ledger.core.ending import Ending
from onceward.ledger.core.registry import Registry, Snapshot
from onceward.ledger.core.tenant_reader import TenantReader
from onceward.ledger.core.time_budget import Stopwatch, TimeBudget
from onceward.ledger.core.wakeups import Wakeups
from onceward.store.engine.database import Transaction
from onceward.store.queries import effects
from onceward.store.queries.access import sessions
from onceward.store.queries.effects import Stored
from onceward.store.times import id_start

_SALT_BYTES = 16


@dataclass(frozen=True, slots=True)
class Environment:
    """What stays the same from one transaction to the next."""

    namespace: str
    lease_grace: timedelta
    public_url: str
    random: Random
    registry: Registry
    stopwatch: Stopwatch = time.monotonic


class UnitOfWork:
    def __init__(
        self, tx: Transaction, environment: Environment, snapshot: Snapshot, ending: Ending
    ) -> None:
        self.tx, self.now, self.ending = tx, tx.now, ending
        self.namespace, self.random = environment.namespace, environment.random
        self.catalog, self.principals = snapshot.catalog, snapshot.principals
        self.pauses, self.public_url = snapshot.pauses, environment.public_url
        self.paced, self.raises = snapshot.paced, snapshot.raises
        self.tenants, self.accounts = TenantReader(tx), AccountReader(tx, snapshot.catalog)
        self.time_budget = TimeBudget(environment.stopwatch)
        self.heads: dict[str, str] = {}
        """The latest event's hash, for each effect that has been opened."""
        self.wakeups, self.tails = Wakeups(), Tails()
        self.commits_despite_refusal = False
        """A use case sets this just before it refuses, if what it has saved must stay."""
        self.last_writes: list[Callable[[], None]] = []
        """These follow the use case, because their locks come last in the order."""
        self.changes_authority = False
        """Work that finds it has changed what nodes cache sets this, so that they reload it."""
        self._draws: dict[str, list[Draw]] = {}
        self._sessions: dict[str, Session | None] = {}
        self._environment, self._revoked_tokens = environment, snapshot.revoked_tokens

    def caller(self, credential: Credential, *roles: Role) -> Principal:
        """The credential's principal as it is now, which must have one of `roles`, if given."""
        principal = self.principals.get(credential.name)
        if not principal or principal.disabled:
            raise Unauthenticated("The token's principal is unknown or disabled. Ask an admin.")
        if credential.token_id in self._revoked_tokens or credential.expires_at <= self.now:
            raise Unauthenticated("The token is revoked or has expired. Get a new one.")
        if credential.session and not self._is_live(credential.session):
            raise Unauthenticated("The session has ended. Sign in again.")
        if roles:
            principal.require(*roles)
        if credential.is_for_program and principal.is_overseer:
            principal = delegation.narrowed(principal, roles)
        task, tenant, via = credential.context.task, credential.context.tenant, credential.via
        if tenant and not principal.reaches_tenant(tenant):
            raise OutOfScope(acting.not_acting_for(principal, tenant))
        if task or tenant or via:
            return replace(principal, confined_to=task, within=tenant, via=via)
        return principal

    def find(self, viewer: Principal, effect_id: str, *, lock: bool = False) -> Stored:
        for stored in effects.by_id(self.tx, [effect_id], lock=lock):
            if viewer.may_see(stored.effect):
                return stored
        raise no_such_effect()

    def open(self, stored: Stored) -> Draft:
        """A draft of a locked effect, brought up to the present."""
        self.heads[stored.effect.id] = stored.head
        settings = self.type_of(stored.effect).settings
        draft = Draft(stored.effect, settings, self.now, self.catalog.digest)
        timers.catch_up(draft)
        return draft

    def type_of(self, effect: Effect) -> EffectType:
        return self.type_version(effect.type_version)

    def type_version(self, version: str) -> EffectType:
        return self._environment.registry.type(self.tx, version)

    def content_versions(self, type_name: str) -> Sequence[EffectType]:
        return self._environment.registry.content_versions(self.tx, type_name)

    def every_per(self) -> list[Budget]:
        return self._environment.registry.every_per(self.tx)

    def provider_for(self, name: str, tenant: str | None) -> Provider | None:
        """The provider with the tenant's values. None if it is gone, or cannot be given them."""
        return self.for_tenant(self.catalog.providers.get(name), tenant)

    def for_tenant(self, provider: Provider | None, tenant: str | None) -> Provider | None:
        """The same for a provider that may be of another configuration."""
        if not (provider and provider.reads_tenant):
            return provider
        try:
            return provider.for_tenant(self.tenants.get(tenant))
        except Unrenderable:
            return None

    def provider_of(self, effect: Effect) -> Provider | None:
        """None if the provider is gone, or is now another account than the effect was meant for."""
        provider = self.provider_for(effect.provider, effect.tenant)
        if not provider or provider.account_id != effect.account:
            return None
        if provider.pulls_work:
            # No worker could be given a call that was written for another kind.
            kinds = self.type_of(effect).executor.kind, (effect.call or {}).get("kind")
            return provider if set(kinds) <= {provider.kind, None} else None
        return provider

    def is_paused(self, effect: Effect) -> bool:
        return is_paused(self.pauses, effect)

    def load_obstacles(self) -> None:
        """Lets this transaction's queries tell each effect's situation."""
        accounts = *self.accounts.of_providers.values(), *self.accounts.troubled
        self.tx.obstacles = list(situations.obstacles(self._conditions, accounts))

    def lease_for(self, provider: Provider) -> timedelta:
        if provider.pulls_work:  # A worker extends its own lease, and so needs no grace.
            return provider.timeout
        return provider.timeout + self._environment.lease_grace

    def span_for(self, provider: Provider) -> timedelta:
        """How long after its attempt begins a call can still be going on."""
        return provider.runtime_limit or self.lease_for(provider)

    def is_for_workers(self, provider_name: str) -> bool:
        provider = self.catalog.providers.get(provider_name)
        return provider is not None and provider.pulls_work

    def context(self, effect: Effect, after: Mapping[str, Effect] | None = None) -> Context:
        effect_type = self.type_of(effect)
        scale, tenant = effect_type.spec.currency_decimals, self.tenants.get(effect.tenant)
        return Context(effect, self.now, after or {}, effect_type.vars, scale, tenant)

    def limits_on_facts(self, effect: Effect) -> Sequence[Limit]:
        return () if effect.is_notification else self.catalog.limits_on_facts(effect.type)

    def draws(self, effect: Effect) -> list[Draw]:
        """What the effect takes from each budget. It is cached if content alone decides it."""
        if self.limits_on_facts(effect):
            return draws_of(self.context(effect), self.catalog.budgets_for(effect.type))
        if effect.digest not in self._draws:
            applicable = self.catalog.budgets_for(effect.type)
            self._draws[effect.digest] = draws_of(self.context(effect), applicable)
        return self._draws[effect.digest]

    def view(self, effect: Effect, viewer: Principal) -> EffectView:
        return self.views([effect], viewer)[0]

    def views(self, shown: Sequence[Effect], viewer: Principal) -> list[EffectView]:
        """Takes at most three queries, however many effects there are."""
        ids = {each.compensated_by for each in shown if each.compensated_by}
        compensations = {stored.effect.id: stored.effect for stored in effects.by_id(self.tx, ids)}
        conditions = replace(self._conditions, account_of=self.accounts.when_needed(shown))
        return [
            self._view(each, viewer, conditions, compensations.get(each.compensated_by or ""))
            for each in shown
        ]

    def quick_view(self, effect: Effect, viewer: Principal) -> EffectView:
        """Takes no query, so it leaves out the provider's state and any compensation."""
        return self._view(effect, viewer, self._conditions, None)

    def new_id(self, prefix: str) -> str:
        """An id starts with the time, so that ids sort by age and an index grows at one end."""
        return f"{id_start(prefix, self.now)}{self.random.getrandbits(56):014x}"

    def new_salt(self) -> str:
        return f"{self.random.getrandbits(8 * _SALT_BYTES):032x}"

    def new_salts(self, count: int) -> list[str]:
        """One draw serves all, since each is a system call that lets another thread cut in."""
        drawn = self.random.randbytes(_SALT_BYTES * count)
        starts = range(0, len(drawn), _SALT_BYTES)
        return [drawn[at : at + _SALT_BYTES].hex() for at in starts]

    def _is_live(self, session_id: str) -> bool:
        if session_id not in self._sessions:
            self._sessions[session_id] = sessions.get(self.tx, session_id)
        session = self._sessions[session_id]
        return session is not None and session.is_live(self.now, self.tx.state.continuity.gap)

    def _view(
        self, effect: Effect, viewer: Principal, conditions: Conditions, compensation: Effect | None
    ) -> EffectView:
        effect_type = self.type_of(effect)
        return view_of(
            effect,
            effect_type.settings,
            viewer,
            principals=self.principals,
            charge_params=effect_type.charge_params,
            conditions=conditions,
            compensation=compensation,
        )

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self.now, self.pauses, self.tx.hold, self.paced)


def no_such_effect() -> NotFound:
    """A hidden effect and a missing one get the same answer, so that none can be told to exist."""
    return NotFound("No effect that you may see has this id.")
