"""What putting a configuration in force would change, and which effects that would touch."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from onceward.catalog.catalog import Catalog
from onceward.catalog.changes import Change, changes_between
from onceward.contract.vocabulary import Outcome, State
from onceward.domain.effect.model import Effect
from onceward.ledger.admin.unplaced import count_unplaced
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.core.use_case import reads
from onceward.store.queries.lists import overview


class Consequence(Enum):
    """What a new configuration means for an open effect. The gravest is listed first."""

    TARGET_CHANGED = auto()
    STRANDED = auto()
    UNWATCHED = auto()
    NEW_POLICY = auto()
    NEW_BUDGETS = auto()
    NEW_SETTINGS = auto()
    OLD_VERSION = auto()


@dataclass(frozen=True, slots=True)
class Preview:
    changes: list[Change]
    touched: dict[Consequence, list[str]]
    """The ids of effects, oldest first. One effect may meet several consequences."""
    without_group: Mapping[str, int]
    """How many stored effects each new rule cannot place."""
    without_share: Mapping[str, int]
    """The same for each new budget."""


@reads
def preview_config(uow: UnitOfWork, catalog: Catalog) -> Preview:
    changes = changes_between(uow.catalog, catalog)
    touched = defaultdict[Consequence, list[str]](list)
    for effect in overview.unfinished(uow.tx) if changes else ():
        for consequence in _consequences(uow, effect, catalog):
            touched[consequence].append(effect.id)
    by_gravity = {each: touched[each] for each in Consequence if each in touched}
    return Preview(changes, by_gravity, *count_unplaced(uow, catalog))


def _consequences(uow: UnitOfWork, effect: Effect, new: Catalog) -> Iterator[Consequence]:
    old, provider = uow.catalog, uow.for_tenant(new.providers.get(effect.provider), effect.tenant)
    if not provider or provider.account_id != effect.account:
        if uow.provider_of(effect):
            yield _without_its_provider(effect)
        return
    if effect.state.closed:
        return
    if provider.as_written != old.providers.get(effect.provider):
        yield Consequence.NEW_SETTINGS
    if effect.outcome in (Outcome.NOT_HAPPENED, Outcome.UNKNOWN):
        if _rules(old, effect) != _rules(new, effect):
            yield Consequence.NEW_POLICY
        if effect.held and _budgets(old, effect) != _budgets(new, effect):
            yield Consequence.NEW_BUDGETS
    if _version(new, effect) not in (effect.type_version, _version(old, effect)):
        yield Consequence.OLD_VERSION


def _without_its_provider(effect: Effect) -> Consequence:
    if effect.state.closed:
        return Consequence.UNWATCHED
    return Consequence.STRANDED if effect.state is State.DEAD_LETTER else Consequence.TARGET_CHANGED


def _rules(catalog: Catalog, effect: Effect) -> set[object]:
    return {rule for rule in catalog.config.policy if rule.covers(effect.type)}


def _budgets(catalog: Catalog, effect: Effect) -> set[object]:
    return {budget for budget in catalog.config.budgets if budget.covers(effect.type)}


def _version(catalog: Catalog, effect: Effect) -> str | None:
    effect_type = catalog.types.get(effect.type)
    return effect_type.version if effect_type else None
