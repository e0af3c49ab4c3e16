"""Adds up a new configuration's budgets, and files its groups, from the stored effects.

A budget that counts what it counted before keeps its totals. Any other has a new key, under which
nothing is read until the configuration is in force. So its totals can be stored in many steps.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from math import ceil

from onceward.catalog.catalog import Catalog
from onceward.catalog.rules import Budget
from onceward.contract.currencies import rescaled
from onceward.domain.effect.model import Effect
from onceward.domain.limits import budgets, windows
from onceward.domain.limits.budgets import HELD, UNKNOWN_SHARE, Line
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.ledger.loaders import memberships
from onceward.store.queries import effects
from onceward.store.queries.limits import budgets as lines
from onceward.store.queries.limits import recounts

STEP = 250
"""The effects that one step counts. It is divided by the number of new budgets, up to five."""

_Usage = tuple[tuple[Line, int], ...]
_Names = Mapping[tuple[str | None, str], str]


class Recount:
    """It remembers what each effect adds, so one that has changed can simply be counted again."""

    def __init__(self, uow: UnitOfWork, catalog: Catalog) -> None:
        self._catalog, self._types = catalog, recounts.every_type(uow.tx)
        in_force = keys_of(uow.catalog)
        self._budgets = [budget for budget in catalog.budgets if budget.key not in in_force]
        self._covering = _covering(self._types, self._budgets)
        self._regrouped = memberships.types_with_new_rules(uow, catalog, self._types)
        self._since = None if self._regrouped else _counted_from(self._budgets, uow.now)
        self._oldest = {each.key: windows.oldest_period(each, uow.now) for each in self._budgets}
        self._names: _Names = {}
        self._usage: dict[str, _Usage] = {}
        self._shared = cache(lambda usage: usage)  # Many effects add the same, so it is kept once.
        self._totals = Counter[Line]()
        self._surpluses: dict[Budget, dict[str, int]] = {}
        self.unstored: set[Line] = set()
        """The totals that have changed. The caller clears it once they are committed."""
        self.is_needed = bool(self._budgets or self._regrouped)
        self.step = ceil(STEP / min(len(self._budgets) or 1, 5))

    def begin(self, uow: UnitOfWork) -> None:
        if any(budget.has_per for budget in self._budgets):
            stored = lines.every_total(uow.tx)
            self._names = {(at.tenant, budgets.pseudonym(at.share)): at.share for at in stored}

    def next_ids(self, uow: UnitOfWork, position: int) -> dict[int, str]:
        types = {*self._covering, *self._regrouped}
        return recounts.charged_after(uow.tx, types, self._since, position, self.step)

    def count(self, uow: UnitOfWork, ids: Collection[str]) -> None:
        for effect in _loaded(uow, ids, self._covering):
            usage = tuple(
                (_by_name(line, self._names), amount)
                for line, amount in _entries(uow, effect, self._covering[effect.type])
                if amount and (line.period == HELD or line.period >= self._oldest[line.budget])
            )
            for sign, entries in ((-1, self._usage.get(effect.id, ())), (1, usage)):
                for line, amount in entries:
                    self._totals[line] += sign * amount
                    self.unstored.add(line)
            self._usage[effect.id] = self._shared(usage)

    def store(self, uow: UnitOfWork, ids: Collection[str]) -> None:
        """Stores the changed totals and files these effects, locked so that none changes first."""
        memberships.file_stored(uow, self._catalog, _loaded(uow, ids, self._regrouped, lock=True))
        lines.put(uow.tx, {line: self._totals[line] for line in self.unstored})

    def find_surpluses(self, uow: UnitOfWork) -> None:
        """Finds what an earlier budget's totals hold beyond what their effects add up to.

        That is what effects spent that were erased without a pseudonym, and so show no share.
        """
        for budget in self._budgets:
            if budget.has_per and self._unknown(uow, budget) and (old := _predecessor(uow, budget)):
                stored = _named(lines.every_total(uow.tx), self._names)
                surpluses = stored - _named(_count(uow, old, self._types), self._names)
                self._surpluses[budget] = {
                    share: rescaled(surplus, budget.unit, old.decimals, budget.decimals)
                    for share, surplus in _by_share(uow, old, surpluses).items()
                }

    def hand_out_surpluses(self, uow: UnitOfWork) -> None:
        """It is not known which of those amounts a new budget covers.

        So each share keeps all of its own, in the periods that count longest.
        """
        moves = Counter[Line]()
        for budget, surpluses in self._surpluses.items():
            unknown = self._unknown(uow, budget)
            for share, surplus in surpluses.items():
                owed = surplus
                for line, most in unknown.items():
                    moved = min(owed, most)
                    moves[line] -= moved
                    moves[line._replace(share=share)] += moved
                    owed -= moved
        lines.add(uow.tx, moves)

    def _unknown(self, uow: UnitOfWork, budget: Budget) -> dict[Line, int]:
        periods = reversed(windows.present_periods(budget, uow.now))
        nameless = (Line(budget.key, UNKNOWN_SHARE, period) for period in periods)
        return {line: self._totals[line] for line in nameless if self._totals[line]}


def at_once(uow: UnitOfWork, catalog: Catalog) -> None:
    """Does the whole recount in a governing transaction, which suits only a small store."""
    recount, position = Recount(uow, catalog), 0
    if not recount.is_needed:
        return
    while recounts.drop_other_totals(uow.tx, keys_of(uow.catalog)):
        pass
    recount.begin(uow)
    while ids := recount.next_ids(uow, position):
        recount.count(uow, ids.values())
        recount.store(uow, ids.values())
        recount.unstored.clear()
        position = max(ids)
    recount.find_surpluses(uow)
    recount.hand_out_surpluses(uow)


def drop_leftovers(uow: UnitOfWork, in_force: Catalog) -> bool:
    """Ends any other recount, drops some unused totals, and says whether more may be left."""
    if has_more := recounts.drop_other_totals(uow.tx, keys_of(in_force)):
        recounts.put_lease(uow.tx, owner=0)
    else:
        recounts.remove_lease(uow.tx)
    return has_more


def keys_of(catalog: Catalog) -> set[str]:
    return {budget.key for budget in catalog.budgets}


def _covering(types: Iterable[str], wanted: Sequence[Budget]) -> dict[str, list[Budget]]:
    return {type: found for type in types if (found := [b for b in wanted if b.covers(type)])}


def _counted_from(wanted: Sequence[Budget], now: datetime) -> datetime | None:
    starts = [windows.counted_from(budget, now) for budget in wanted]
    return None if None in starts else min(filter(None, starts), default=None)


def _loaded(
    uow: UnitOfWork, ids: Collection[str], types: Collection[str], *, lock: bool = False
) -> list[Effect]:
    stored = effects.by_id(uow.tx, ids if types else (), lock=lock)
    found = [effect for effect, _ in stored if effect.type in types]
    uow.tenants.load(effect.tenant for effect in found)
    return found


def _entries(uow: UnitOfWork, effect: Effect, wanted: Sequence[Budget]) -> _Usage:
    return tuple(budgets.entries(effect, budgets.draws_of(uow.context(effect), wanted)))


def _count(uow: UnitOfWork, budget: Budget, types: Iterable[str]) -> Counter[Line]:
    """The totals that the effects add up to, at least for the present window."""
    totals, since = Counter[Line](), windows.counted_from(budget, uow.now)
    for effect in effects.charged(uow.tx, list(filter(budget.covers, types)), since):
        for line, amount in _entries(uow, effect, [budget]):
            totals[line] += amount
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


def _by_name(line: Line, names: _Names) -> Line:
    """A pseudonym whose name its tenant still shows is replaced by that name."""
    name = names.get((line.tenant, line.share))
    return line._replace(share=name) if name else line


def _named(totals: Counter[Line], names: _Names) -> Counter[Line]:
    named = Counter[Line]()
    for line, amount in totals.items():
        named[_by_name(line, names)] += amount
    return named
