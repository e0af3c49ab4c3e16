"""Checks budgets' totals against their effects, as both stood when the check began."""

from collections import Counter
from collections.abc import Mapping
from typing import Self

from onceward.audit.report import Report
from onceward.catalog.catalog import Catalog
from onceward.domain.effect.model import Effect
from onceward.domain.limits import budgets, windows
from onceward.domain.limits.budgets import HELD, Line
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.queries.limits import budgets as lines


class Totals:
    """Only held amounts and the present windows are checked, since only they limit anything."""

    def __init__(
        self, catalog: Catalog, periods: Mapping[str, set[str]], stored: Counter[Line]
    ) -> None:
        self._catalog, self._periods = catalog, periods
        self._unexplained = stored
        """The stored totals, less the usage of the effects that have been counted so far."""
        self._erased = Counter[Line]()
        """What erased effects account for. Whose share it was is no longer known."""

    @classmethod
    def load(cls, uow: UnitOfWork) -> Self:
        periods = {
            budget.key: {HELD, *windows.present_periods(budget, uow.now)}
            for budget in uow.catalog.budgets
        }
        stored = Counter[Line]()
        for key, wanted in periods.items():
            stored.update(lines.in_periods(uow.tx, key, wanted))
        return cls(uow.catalog, periods, stored)

    def usage(self, uow: UnitOfWork, effect: Effect) -> Counter[Line]:
        draws = budgets.draws_of(uow.context(effect), self._catalog.budgets_for(effect.type))
        used = Counter[Line]()
        for line, amount in budgets.entries(effect, draws):
            if line.period in self._periods[line.budget]:
                used[line] += amount
        return used

    def count(self, usage: Counter[Line], *, erased: bool) -> None:
        if not erased:
            self._unexplained.subtract(usage)
            return
        for line, amount in usage.items():
            self._erased[line._replace(share="")] += amount

    def check(self, report: Report) -> None:
        names = {budget.key: budget.name for budget in self._catalog.budgets}
        over = Counter[Line]()
        over.subtract(self._erased)
        for line, amount in self._unexplained.items():
            whole = line._replace(share="")
            over[whole if amount > 0 and self._erased[whole] else line] += amount
        for line, amount in sorted(over.items(), key=str):
            if amount:
                where = f"budget {names[line.budget]}" + f" for {line.share}" * bool(line.share)
                where += f" of the tenant {line.tenant}" * bool(line.tenant)
                total = HELD if line.period == HELD else "spent"
                more = "more" if amount > 0 else "less"
                report.add(where, f"{total} is {abs(amount):,} {more} than its effects add up to")
