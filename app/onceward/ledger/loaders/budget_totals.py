"""The totals of the budgets that some effects draw on, kept current as each is decided."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from onceward.contract import values
from onceward.domain.authority.principals import Principal
from onceward.domain.effect.draft import Draft
from onceward.domain.effect.model import Effect
from onceward.domain.limits import budgets, fitting
from onceward.domain.limits.budgets import HELD, Draw, Funds, Line
from onceward.domain.limits.windows import period_of
from onceward.ledger.core.unit_of_work import UnitOfWork
from onceward.store.engine.database import LostRace
from onceward.store.engine.dialect import Lock
from onceward.store.engine.locking.waits import COME_BACK_IN, Wait
from onceward.store.queries.limits.budgets import held_elsewhere, lock_name, slices, totals


@dataclass(frozen=True, slots=True)
class BudgetTotals:
    _uow: UnitOfWork
    _totals: Counter[Line]
    _slices_of: Callable[[Line], Mapping[str, int]]

    @classmethod
    def load(cls, uow: UnitOfWork, wanted: Sequence[Effect]) -> Self:
        """In a transaction that writes, the totals stay locked until the commit."""
        draws = _draws_of(uow, wanted)
        uow.tx.lock(Lock.BUDGET, _lock_names(draws))
        return cls.of(uow, draws)

    @classmethod
    def for_sends(cls, uow: UnitOfWork, holders: Sequence[Effect]) -> Self:
        """Sends take turns on a budget only while it has no room for all that is held.

        Spending a hold leaves the sum of held and spent as it is, which is all that admission
        reads. Of the sends that share the lock, the last to read sees the charges of all the
        others. So if each finds that sum within the limit, none can take the room of another.
        """
        tx, draws = uow.tx, _draws_of(uow, holders)
        names = _lock_names(draws)
        if draws and tx.dialect.writers > 1 and cls.of(uow, draws)._has_room_for_holders(draws):
            tx.share(Lock.SPENDING, names)
            if not (shared := cls.of(uow, draws))._has_room_for_holders(draws):
                raise LostRace
            return shared
        tx.lock(Lock.BUDGET, names)
        tx.lock(Lock.SPENDING, names)
        return cls.of(uow, draws)

    @classmethod
    def of(cls, uow: UnitOfWork, draws: Iterable[Draw]) -> Self:
        lines = {line for draw in draws for line in draw.current_lines(uow.now)}
        return cls(uow, totals(uow.tx, lines), cache(lambda line: slices(uow.tx, line)))

    def funds_for(self, draft: Draft) -> Funds | None:
        """None if the effect holds no charge, and so needs no room."""
        uow, effect = self._uow, draft.effect
        if not effect.held:
            return None
        covering, draws = uow.catalog.budgets_for(effect.type), uow.draws(effect)
        return Funds(covering, draws, self._totals, uow.now, uow.raises, self._slices_of)

    def release_hold(self, draft: Draft) -> None:
        """Leaves out what a stored effect holds already, before it is admitted again."""
        self._change(draft.original, replace(draft.effect, held=False))

    def take_hold(self, draft: Draft) -> None:
        """Follows `release_hold`, so that the rest of the batch sees what the draft holds now."""
        self._change(replace(draft.effect, held=False), draft.effect)

    def add(self, draft: Draft) -> None:
        """Lets the rest of the batch see what this draft takes. `save` stores the totals."""
        self._change(draft.original, draft.effect)

    def status(self, draw: Draw, viewer: Principal | None = None) -> values.Budget:
        """Who raised a limit, and why, is shown only to a `viewer` who oversees the raise."""
        uow = self._uow
        status = fitting.status_of(draw, self._totals, uow.now, uow.raises)
        if viewer and viewer.is_overseer:
            lifted = fitting.raises_on(draw, uow.raises, uow.now)
            shown = tuple(each for each in lifted if viewer.oversees(each.tenant))
            return status.model_copy(update={"raises": shown})
        return status

    def _has_room_for_holders(self, draws: Iterable[Draw]) -> bool:
        now, raises = self._uow.now, self._uow.raises
        return all(fitting.has_room_for_holders(each, self._totals, now, raises) for each in draws)

    def _change(self, before: Effect, after: Effect) -> None:
        for effect, sign in _changed(before, after):
            for line, amount in budgets.counted(effect, self._uow.draws(effect), self._uow.now):
                self._totals[line] += sign * amount


def budgets_of(
    uow: UnitOfWork, effect: Effect, viewer: Principal | None = None
) -> tuple[values.Budget, ...]:
    """The budgets that the effect draws on, as they are stored. With no `viewer`, for its agent."""
    is_bound = viewer.bound_to if viewer else effect.tenant
    draws = [
        each for each in uow.draws(effect) if not (is_bound and fitting.is_shared(each.budget))
    ]
    loaded = BudgetTotals.of(uow, draws)
    return tuple(loaded.status(draw, viewer) for draw in draws)


def postpone_blocked(uow: UnitOfWork, sends: Sequence[Draft]) -> list[Draft]:
    """Puts off the sends whose budgets another transaction keeps locked, and returns those."""
    if uow.tx.wait is not Wait.LEAST:
        return []
    tx, holders = uow.tx, [draft for draft in sends if draft.effect.held]
    draws = _draws_of(uow, [draft.effect for draft in holders])
    names = _lock_names(draws)
    held = tx.held_elsewhere(Lock.BUDGET, names) | tx.held_elsewhere(Lock.SPENDING, names)
    lines = {each.line(at) for each in draws for at in (HELD, period_of(each.budget, uow.now))}
    held.update(map(lock_name, held_elsewhere(tx, lines)))
    blocked = [draft for draft in holders if _lock_names(uow.draws(draft.effect)) & held]
    for draft in blocked:
        draft.postponed_until = draft.now + COME_BACK_IN
    return blocked


def blocked_from_saving(uow: UnitOfWork, drafts: Sequence[Draft]) -> list[Draft]:
    """The drafts that change a total whose row another transaction keeps locked."""
    if uow.tx.wait is not Wait.LEAST:
        return []
    changes = {draft: Counter[Line]() for draft in drafts}
    for draft, change in changes.items():
        add_change_in_usage(change, uow, draft.original, draft.recorded)
    held = held_elsewhere(uow.tx, {line for change in changes.values() for line in change})
    return [draft for draft, change in changes.items() if not held.isdisjoint(change)]


def add_change_in_usage(
    totals: Counter[Line], uow: UnitOfWork, before: Effect, after: Effect
) -> None:
    """Works on the lines as they are stored."""
    for effect, sign in _changed(before, after):
        for line, amount in budgets.entries(effect, uow.draws(effect)):
            totals[line] += sign * amount


def _draws_of(uow: UnitOfWork, wanted: Sequence[Effect]) -> list[Draw]:
    return [draw for effect in wanted for draw in uow.draws(effect)]


def _lock_names(draws: Iterable[Draw]) -> set[str]:
    return {lock_name(draw.line(HELD)) for draw in draws}


def _changed(before: Effect, after: Effect) -> list[tuple[Effect, int]]:
    """The usage to take away and the usage to add, each with its sign."""
    then, now = ((each.held, each.spent_at, each.digest) for each in (before, after))
    # Erasure takes the facts away, but leaves the totals under the names that they have.
    if then == now and (before.facts is after.facts or after.erased):
        return []
    return [(each, sign) for each, sign in ((before, -1), (after, 1)) if each.held or each.spent_at]
