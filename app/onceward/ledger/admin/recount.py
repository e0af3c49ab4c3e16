"""Adds budgets' totals up afresh when the configuration changes."""

from collections import Counter
from collections.abc import Sequence

from onceward.catalog.catalog import Catalog
from onceward.catalog.rules import Budget
from onceward.contract.currencies import rescaled
from onceward.domain.limits import budgets, windows
from onceward.domain.limits.budgets import UNKNOWN_SHARE, Line
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries import budgets as lines
from onceward.store.queries import effects


def recount(uow: UnitOfWork, catalog: Catalog) -> None:
    """A budget that counts what it counted before keeps its totals. Any other is added up anew."""
    kept = {each.key for each in uow.catalog.budgets} & {each.key for each in catalog.budgets}
    new = [budget for budget in catalog.budgets if budget.key not in kept]
    totals = _new_totals(uow, new) if new else Counter()
    lines.keep_only(uow.tx, kept)
    lines.add(uow.tx, totals)


def count(uow: UnitOfWork, wanted: Sequence[Budget]) -> Counter[Line]:
    """The totals that the effects add up to, at least for the present windows."""
    starts = [windows.counted_from(budget, uow.now) for budget in wanted]
    since = None if None in starts else min(filter(None, starts))
    covering = {
        type: [budget for budget in wanted if budget.covers(type)]
        for type in effects.types_in_use(uow.tx)
    }
    totals = Counter[Line]()
    for effect in effects.charged(uow.tx, list(filter(covering.get, covering)), since):
        draws = budgets.draws_of(uow.context(effect), covering[effect.type])
        for line, amount in budgets.entries(effect, draws):
            totals[line] += amount
    return totals


def _new_totals(uow: UnitOfWork, new: Sequence[Budget]) -> Counter[Line]:
    stored = lines.every_total(uow.tx)
    names = {(line.tenant, budgets.pseudonym(line.share)): line.share for line in stored}
    totals, stored = _named(count(uow, new), names), _named(stored, names)
    for budget in new:
        periods = reversed(windows.present_periods(budget, uow.now))
        nameless = (Line(budget.key, UNKNOWN_SHARE, period) for period in periods)
        unknown = {line: totals[line] for line in nameless if totals[line]}
        if budget.has_per and unknown and (earlier := _predecessor(uow, budget)):
            # An effect that was erased without a pseudonym shows no share. The earlier budget's
            # totals still hold its amount, beyond what their effects add up to. It is not known
            # which of those amounts this budget covers, so each share keeps all of its own, in
            # the periods that count longest.
            surpluses = stored - _named(count(uow, [earlier]), names)
            for share, surplus in _by_share(uow, earlier, surpluses).items():
                owed = rescaled(surplus, budget.unit, earlier.decimals, budget.decimals)
                for line, most in unknown.items():
                    moved = min(owed, most)
                    totals[line] -= moved
                    totals[line._replace(share=share)] += moved
                    owed -= moved
    return totals


def _by_share(uow: UnitOfWork, budget: Budget, totals: Counter[Line]) -> Counter[str]:
    """What each share has spent in its present window. A tenant's always has its pseudonym."""
    periods, spent = set(windows.present_periods(budget, uow.now)), Counter[str]()
    for line, amount in totals.items():
        if line.budget == budget.key and line.period in periods and not line.tenant:
            spent[line.share] += amount
    return spent


def _predecessor(uow: UnitOfWork, budget: Budget) -> Budget | None:
    """The budget in force that this one is an edit of, preferably by its name."""
    alike = (
        each
        for each in uow.catalog.budgets
        if (each.per_key, each.unit) == (budget.per_key, budget.unit)
    )
    return max(alike, key=lambda each: each.name == budget.name, default=None)


def _named(totals: Counter[Line], names: dict[tuple[str | None, str], str]) -> Counter[Line]:
    """The totals, with each pseudonym whose name its tenant still shows replaced by that name."""
    named = Counter[Line]()
    for line, amount in totals.items():
        named[line._replace(share=names.get((line.tenant, line.share), line.share))] += amount
    return named
