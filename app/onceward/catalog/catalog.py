"""One configuration, compiled."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import cache
from typing import Self

from onceward.catalog.effect_type import EffectType
from onceward.catalog.notify import Notifier, Timer, timers_of
from onceward.catalog.rules import Budget, Rule
from onceward.catalog.spec.config import Config
from onceward.catalog.spec.providers import Provider
from onceward.catalog.spec.tenant_slots import Unrenderable
from onceward.contract.problems import Invalid
from onceward.contract.tenants import Tenant
from onceward.domain.admission import twins
from onceward.domain.limits.facts import Limit
from onceward.domain.limits.recent import BY_RESOURCE


class Catalog:
    def __init__(self, config: Config, source: str = "") -> None:
        self.config = config
        self.source = source
        """A hash of the file's values, without comments or layout. Empty if read from the store."""
        self.document = config.document()
        self.digest = hashlib.sha256(self.document.encode()).hexdigest()
        self.providers: Mapping[str, Provider] = config.providers
        self.types: Mapping[str, EffectType] = {
            name: EffectType(name, spec) for name, spec in config.types.items()
        }
        self.budgets: Sequence[Budget] = tuple(
            Budget(spec, config.currency_decimals) for spec in config.budgets
        )
        self._rules = tuple(map(Rule, config.policy))
        self._notifiers = tuple(Notifier(at, spec) for at, spec in enumerate(config.notify))
        self.timers: Mapping[str, Timer] = timers_of(self._notifiers)
        # These also answer for a type that has left the catalog, since its effects remain.
        self.rules_for = cache(self._rules_for)
        self.grouping_rules_for = cache(self._grouping_rules_for)
        self.recent_windows = cache(self._recent_windows)
        self.limits_on_facts = cache(self._limits_on_facts)
        self.budgets_for = cache(self._budgets_for)
        self.notifiers_for = cache(self._notifiers_for)

    @classmethod
    def from_document(cls, document: str, source: str = "") -> Self:
        """Compiles a `document`, which was checked when its file was loaded."""
        return cls(Config.model_validate_json(document), source)

    @classmethod
    def empty(cls) -> Self:
        return cls(Config())

    def provider_for(self, name: str, tenant: Tenant | None) -> Provider:
        """The provider as this tenant's effects use it, or a refusal that gives the cause."""
        try:
            return self.providers[name].for_tenant(tenant)
        except Unrenderable as fault:
            if tenant is None:
                fix = f"the provider {name} has an account for each tenant, so name one"
            else:
                fix = f"{tenant.name} has no account at the provider {name}, as {fault}"
            raise Invalid.at("tenant", fix) from None

    def types_at(self, provider: str) -> list[str]:
        return [name for name, each in self.types.items() if each.spec.provider == provider]

    def require_usable_vars(self, tenant: Tenant) -> None:
        """A mistyped value would otherwise strand the tenant's effects that are under way."""
        for name, provider in self.providers.items():
            try:
                provider.check_vars(tenant)
            except Unrenderable as fault:
                raise Invalid.at("vars", f"the provider {name} cannot use them: {fault}") from None

    def repeat_window(self, type_name: str, *, has_key: bool, has_task: bool) -> timedelta:
        spec = self.config.types.get(type_name)
        of_type = spec.repeat_window if spec else None
        of_file = self.config.repeat_window
        return twins.window_for(of_type, of_file, has_key=has_key, has_task=has_task)

    def _rules_for(self, type_name: str) -> Sequence[Rule]:
        return tuple(rule for rule in self._rules if rule.covers(type_name))

    def _grouping_rules_for(self, type_name: str) -> Sequence[Rule]:
        return tuple(rule for rule in self.rules_for(type_name) if rule.has_per)

    def _recent_windows(self, type_name: str) -> Mapping[str, set[timedelta | None]]:
        """The windows over which the type's rules add up, by the `per` of their groups."""
        windows: dict[str, set[timedelta | None]] = {}
        for rule in self.rules_for(type_name):
            if rule.reads_recent or rule.has_per:
                per = rule.per_key if rule.has_per else BY_RESOURCE
                windows.setdefault(per, set()).add(rule.window)
        return windows

    def _limits_on_facts(self, type_name: str) -> Sequence[Limit]:
        limits: Sequence[Limit] = (*self.rules_for(type_name), *self.budgets_for(type_name))
        return tuple(limit for limit in limits if limit.facts)

    def _budgets_for(self, type_name: str) -> Sequence[Budget]:
        return tuple(budget for budget in self.budgets if budget.covers(type_name))

    def _notifiers_for(self, type_name: str) -> Sequence[Notifier]:
        # An entry that is given twice notifies once.
        return tuple(
            {each.key: each for each in self._notifiers if each.covers(type_name)}.values()
        )
