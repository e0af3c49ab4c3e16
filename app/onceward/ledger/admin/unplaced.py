"""How many stored effects a new limit cannot place, because their `per` can never be known."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from onceward.catalog.catalog import Catalog
from onceward.catalog.rules import Budget, Rule
from onceward.domain.effect.model import Effect
from onceward.domain.limits import budgets, recent, windows
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries import effects
from onceward.store.queries.history import past


def count_unplaced(uow: UnitOfWork, catalog: Catalog) -> tuple[Counter[str], Counter[str]]:
    """By the name of each new rule, and of each new budget. Only its window is looked at."""
    by_rule, by_budget = Counter[str](), Counter[str]()
    config = catalog.config
    has_per = any(rule.per for rule in config.policy) or any(each.per for each in config.budgets)
    for name in effects.types_in_use(uow.tx) if has_per else ():
        known = {rule.per_key for rule in uow.catalog.grouping_rules_for(name)}
        known |= {budget.key for budget in uow.catalog.budgets_for(name)}
        for rule in catalog.grouping_rules_for(name):
            if rule.per_key not in known:
                stored = _stored(uow, name, uow.now - rule.window if rule.window else None)
                by_rule[rule.name] += sum(_has_no_group(uow, each, rule) for each in stored)
        for budget in catalog.budgets_for(name):
            if budget.has_per and budget.key not in known:
                stored = _stored(uow, name, windows.counted_from(budget, uow.now))
                by_budget[budget.name] += sum(_has_no_share(uow, each, budget) for each in stored)
    return +by_rule, +by_budget


def _stored(uow: UnitOfWork, type_name: str, since: datetime | None) -> Iterator[Effect]:
    return (
        each for each in effects.charged(uow.tx, [type_name], since) if not each.is_notification
    )


def _has_no_group(uow: UnitOfWork, effect: Effect, rule: Rule) -> bool:
    if effect.erased:
        filed = past.filed_groups(uow.tx, [effect.id])[effect.id].get(rule.per_key)
        return filed in (None, recent.unplaced(rule, effect))
    return not rule.facts <= uow.type_of(effect).settings.facts


def _has_no_share(uow: UnitOfWork, effect: Effect, budget: Budget) -> bool:
    if effect.erased:
        return budgets.share_of(uow.context(effect), budget) == budgets.UNKNOWN_SHARE
    return not budget.facts <= uow.type_of(effect).settings.facts
