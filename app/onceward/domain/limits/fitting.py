"""Whether a charge fits its budgets, and what a caller is told of them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from onceward.contract import values
from onceward.contract.budgets import BudgetRaise, Room
from onceward.contract.display import quantity
from onceward.contract.primitives import format_duration
from onceward.contract.problems import OverBudget
from onceward.domain.effect.model import Effect
from onceward.domain.limits import room, windows
from onceward.domain.limits.allowances import COUNT
from onceward.domain.limits.budgets import Budget, Draw, Funds, Line
from onceward.domain.limits.raises import Raise, in_force


class NoRoom(OverBudget):
    def __init__(self, detail: str, fits_at: datetime | None = None, **particulars: Any) -> None:
        super().__init__(detail, **particulars)
        self.fits_at = fits_at
        """When to try again. It also rests on the figures that the problem withholds."""


def is_shared(budget: Budget) -> bool:
    """Whether all tenants draw on one total, whose figures would tell each of the others."""
    return not budget.has_per


def raises_on(draw: Draw, raises: Sequence[Raise], now: datetime) -> list[BudgetRaise]:
    return in_force(raises, draw.budget.key, draw.tenant, draw.share, now)


def status_of(
    draw: Draw, totals: Counter[Line], now: datetime, raises: Sequence[Raise] = ()
) -> values.Budget:
    """It says that a limit is raised, and not by whom or why, since agents read it."""
    budget, window, usual = draw.budget, draw.budget.window, draw.allowance
    limit = _limit_of(draw, raises, now) or 0
    highest = raises_on(draw, raises, now)[0] if limit > usual.amount else None
    held, spent = (totals[line] for line in draw.current_lines(now))
    return values.Budget(
        name=budget.name,
        per=draw.share if budget.has_per else None,
        tenant=draw.tenant,
        unit=budget.unit.lower() if budget.unit == COUNT else budget.unit,
        window=format_duration(window) if isinstance(window, timedelta) else window,
        limit=limit,
        held=held,
        spent=spent,
        left=max(limit - held - spent, 0),
        resets_at=None if windows.is_rolling(budget) else windows.window_of(budget, now)[1],
        usual_limit=usual.amount if highest else None,
        raised_until=highest.until if highest else None,
        fault=usual.fault,
        decimals=budget.decimals,
    )


def require_room(effect: Effect, funds: Funds, *, counting_held: bool) -> None:
    """Raises `NoRoom` unless the effect's charge fits.

    Admission counts what other effects hold. A first attempt counts only what has been spent, or
    a lowered limit would leave all the holders waiting for one another.
    """
    budgets, draws, totals, now, raises, _ = funds
    units = {budget.unit for budget in budgets} - {COUNT}
    if effect.charge and units and effect.charge.unit not in units and not effect.is_notification:
        raise NoRoom(
            f"No budget of {effect.type} is in {effect.charge.unit}, so none of it can be spent. "
            f"Its budgets are in {', '.join(sorted(units))}.",
            room=Room(),
        )
    for draw in draws:
        held, spent = (totals[line] for line in draw.current_lines(now))
        limit = _limit_of(draw, raises, now)
        if limit is None or held * counting_held + spent + draw.amount > limit:
            raise _refusal(effect, draw, funds, counting_held)


def has_room_for_holders(
    draw: Draw, totals: Counter[Line], now: datetime, raises: Sequence[Raise]
) -> bool:
    """Whether every effect that holds a charge on this share may spend it, in any order."""
    limit = _limit_of(draw, raises, now)
    return limit is not None and sum(totals[line] for line in draw.current_lines(now)) <= limit


def _limit_of(draw: Draw, raises: Sequence[Raise], now: datetime) -> int | None:
    usual, fault = draw.allowance
    return None if fault else max([usual, *(each.limit for each in raises_on(draw, raises, now))])


def _refusal(effect: Effect, draw: Draw, funds: Funds, counting_held: bool) -> NoRoom:
    """Its words become the effect's cause and events, so they suit whoever may see the effect."""
    budget = status_of(draw, funds.totals, funds.now, funds.raises)
    if budget.fault:
        detail = f"The budget {budget.name} sets it no limit: {budget.fault}."
        return NoRoom(detail, budget=budget, room=Room())
    needed, left, limit, held, spent = (
        quantity(figure, budget.unit, budget.decimals)
        for figure in (draw.amount, budget.left, budget.limit, budget.held, budget.spent)
    )
    outlooks = [(each.budget, _outlook(each, funds, counting_held)) for each in funds.draws]
    fits_at = room.forecast([outlook for _, outlook in outlooks], funds.now)[0].at
    if effect.tenant and is_shared(draw.budget):
        detail = f"It needs {needed}, and the budget {budget.name} has no room for it now."
        return NoRoom(detail, fits_at, shared_budget=budget.name)
    told = [outlook for each, outlook in outlooks if not (effect.tenant and is_shared(each))]
    expected, when = room.forecast(told, funds.now)
    whose = f" for {budget.per}" if budget.per else ""
    span = f" in any {budget.window}" if budget.is_rolling else ""
    return NoRoom(
        f"It needs {needed}, and the budget {budget.name}{whose} has {left} left of {limit}{span} "
        f"({held} held, {spent} spent). {when}",
        fits_at,
        budget=budget,
        room=expected,
    )


def _outlook(draw: Draw, funds: Funds, counting_held: bool) -> room.Outlook:
    budget, now = draw.budget, funds.now
    held, spent = draw.current_lines(now)
    parts = Counter(funds.slices_of(spent) if windows.is_rolling(budget) else {})
    # What no stored slice accounts for was spent just now, by this effect's batch-mates.
    parts[windows.period_of(budget, now)] += funds.totals[spent] - parts.total()
    return room.Outlook(
        needed=draw.amount,
        held=funds.totals[held] * counting_held,
        spent=[(amount, windows.counts_until(budget, period)) for period, amount in parts.items()],
        usual_limit=draw.allowance.amount,
        raises=raises_on(draw, funds.raises, now),
    )
