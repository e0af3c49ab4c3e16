"""The ballots of all pending effects, and the queues that they make for one viewer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from onceward.contract.requests import Filters
from onceward.domain.authority import ballots
from onceward.domain.authority.ballots import Need, Span
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.model import Effect
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.lists import inbox
from onceward.store.queries.lists.inbox import Queue, Share

_MOST_PROPOSERS = 50


class Currency(NamedTuple):
    unit: str
    decimals: int | None


@dataclass(frozen=True, slots=True)
class Narrowing:
    filters: Filters = field(default_factory=Filters)
    rule: str | None = None
    amounts: Mapping[Currency, Span] | None = None
    """If this is given, only effects that charge in one of these currencies match."""


@dataclass(frozen=True, slots=True)
class Choices:
    """The values that pending effects have, for a person to filter by."""

    types: list[str]
    principals: list[str] | None
    """It is None if tenants have brought too many to list."""
    rules: list[str]
    currencies: set[Currency]


@dataclass(frozen=True, slots=True)
class Ballots:
    _uow: UnitOfWork
    _viewer: Principal
    _samples: Mapping[str, Effect]

    @classmethod
    def load(cls, uow: UnitOfWork, viewer: Principal, tenant: str | None = None) -> Self:
        """With `tenant`, the queues have only that tenant's effects."""
        if tenant:
            if not viewer.oversees(tenant):
                return cls(uow, viewer, {})
            viewer = replace(viewer, within=tenant)
        samples = {
            ballot: as_ruled_today(uow, sample)
            for ballot, sample in inbox.samples(uow.tx, viewer).items()
            if viewer.covers_type(sample.type)
            and (viewer.sees_others or _may_be_by(viewer.name, sample))
        }
        return cls(uow, viewer, samples)

    def mine(self, narrowing: Narrowing) -> Queue:
        return self._queue(self._needs(narrowing), narrowing)

    def for_others(self, narrowing: Narrowing) -> Queue:
        needs = self._needs(narrowing)
        return self._queue({ballot: needs[ballot].opposite for ballot in needs}, narrowing)

    def choices(self) -> Choices:
        # A ballot of which the viewer's scopes cover nothing must not give its names away.
        unsure = {name for name, each in self._samples.items() if not self._viewer.may_see(each)}
        hidden = unsure.difference(self._all_on(unsure).ballots())
        samples = [sample for ballot, sample in self._samples.items() if ballot not in hidden]
        named = {each.principal for each in samples if not ballots.is_pooled(each)}
        if pooled := [name for name, each in self._samples.items() if ballots.is_pooled(each)]:
            named.update(self._all_on(pooled).proposers(_MOST_PROPOSERS + 1))
        return Choices(
            types=sorted({each.type for each in samples}),
            principals=None if pooled and len(named) > _MOST_PROPOSERS else sorted(named),
            rules=sorted({rule for each in samples for rule in _rules_of(each)}),
            currencies=set(filter(None, map(_currency_of, samples))),
        )

    def _all_on(self, names: Iterable[str]) -> Queue:
        return self._queue(dict.fromkeys(names, Need(True, frozenset())), Narrowing())

    def _needs(self, narrowing: Narrowing) -> dict[str, Need]:
        filters = narrowing.filters
        return {
            ballot: ballots.need_for(self._viewer, sample, self._uow.principals)
            for ballot, sample in self._samples.items()
            if filters.type in (None, sample.type)
            and (not filters.principal or _may_be_by(filters.principal, sample))
            and narrowing.rule in (None, *_rules_of(sample))
            and (narrowing.amounts is None or _currency_of(sample) in narrowing.amounts)
        }

    def _queue(self, needs: Mapping[str, Need], narrowing: Narrowing) -> Queue:
        shares = {ballot: self._share(ballot, need, narrowing) for ballot, need in needs.items()}
        return Queue.of(self._uow.tx, self._viewer, shares, narrowing.filters.q)

    def _share(self, ballot: str, need: Need, narrowing: Narrowing) -> Share:
        sample = self._samples[ballot]
        currency = _currency_of(sample)
        return Share(
            need,
            narrowing.amounts[currency] if narrowing.amounts and currency else Span(),
            tuple(self._viewer.resources_of(sample.type)),
            has_long_resources=ballots.resource_of(sample) is None,
            proposer=narrowing.filters.principal if ballots.is_pooled(sample) else None,
        )


def as_ruled_today(uow: UnitOfWork, effect: Effect) -> Effect:
    return ballots.as_ruled_today(effect, uow.catalog.rules_for(effect.type))


def _may_be_by(principal: str, sample: Effect) -> bool:
    """Whether the sample's ballot can have an effect that this principal proposed."""
    return ballots.is_pooled(sample) or sample.principal == principal


def _rules_of(effect: Effect) -> list[str]:
    return [each.rule for each in effect.requirements]


def _currency_of(effect: Effect) -> Currency | None:
    return Currency(effect.charge.unit, effect.charge.decimals) if effect.charge else None
