"""Budgets. A total is always the sum of what its effects hold or have spent, and nothing else."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from onceward.contract import values
from onceward.contract.budgets import Room
from onceward.contract.currencies import rescaled
from onceward.contract.display import quantity
from onceward.contract.primitives import format_duration
from onceward.contract.problems import OverBudget
from onceward.domain.effect import identity
from onceward.domain.effect.context import Context, Unevaluable
from onceward.domain.effect.model import Effect
from onceward.domain.limits import room, windows
from onceward.domain.limits.raises import Raise, in_force
from onceward.domain.limits.windows import period_of

COUNT = "COUNT"
"""The unit of a budget that counts effects."""
HELD = "held"
MAX_SHARE_LENGTH = 255
UNKNOWN_SHARE = ""


class Budget(windows.Windowed, Protocol):
    @property
    def name(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def unit(self) -> str: ...
    @property
    def decimals(self) -> int | None: ...
    @property
    def limit(self) -> int: ...
    @property
    def has_per(self) -> bool: ...
    @property
    def per_key(self) -> str: ...
    @property
    def facts(self) -> frozenset[str]: ...
    def share(self, context: Context) -> str: ...


class Line(NamedTuple):
    """One running total. `period` is `held`, or names some spending as `windows.py` does."""

    budget: str
    share: str
    period: str


@dataclass(frozen=True, slots=True)
class Draw:
    """What one effect takes from one budget."""

    budget: Budget
    share: str
    amount: int

    def line(self, period: str) -> Line:
        return Line(self.budget.key, self.share, period)

    def current_lines(self, now: datetime) -> tuple[Line, Line]:
        return self.line(HELD), self.line(windows.present_window(self.budget, now))


class Funds(NamedTuple):
    """The budgets that cover one effect, what it takes from them, and their totals without it."""

    budgets: Sequence[Budget]
    draws: Sequence[Draw]
    totals: Counter[Line]
    """By the lines that `Draw.current_lines` names."""
    now: datetime
    raises: Sequence[Raise] = ()
    slices_of: Callable[[Line], Mapping[str, int]] = lambda _: {}
    """The parts of a rolling window's total. It may cost a query, so only a refusal asks."""


def draws_of(context: Context, budgets: Iterable[Budget], *, strict: bool = False) -> list[Draw]:
    """Unless `strict`, effects whose `per` cannot be evaluated count together, under no name."""
    if context.effect.is_notification:
        return []
    charge, draws = context.effect.charge, []
    is_unread = context.effect.facts is None and not context.effect.spent_at
    for budget in budgets:
        if budget.facts and is_unread:
            continue  # It is drawn on once the facts say whose share it is.
        if budget.unit == COUNT:
            amount = 1
        elif charge and charge.unit == budget.unit:
            amount = rescaled(charge.amount, charge.unit, charge.decimals, budget.decimals)
        else:
            continue
        draws.append(Draw(budget, share_of(context, budget, strict=strict), amount))
    return draws


def require_shares(context: Context, budgets: Iterable[Budget]) -> None:
    """Raises `Unevaluable` if a budget's `per` cannot say whose share the effect is."""
    draws_of(context, (each for each in budgets if each.has_per and not each.facts), strict=True)


def share_of(context: Context, budget: Budget, *, strict: bool = False) -> str:
    if kept := context.effect.erased_shares.get(budget.per_key):
        return kept
    try:
        return budget.share(context)[:MAX_SHARE_LENGTH]
    except Unevaluable:
        if strict:
            raise
        return UNKNOWN_SHARE


def pseudonym(share: str) -> str:
    """The name of a share once its own is erased. The totals under both names count together."""
    return f"erased:{identity.hashed(share)[:32]}"


def shares_to_keep(before: Context, erased: Context, budgets: Iterable[Budget]) -> dict[str, str]:
    """The pseudonyms of the shares that the erased effect no longer shows by itself."""
    return {
        budget.per_key: pseudonym(share)
        for budget in budgets
        if (share := share_of(before, budget)) not in (UNKNOWN_SHARE, share_of(erased, budget))
    }


def entries(effect: Effect, draws: Iterable[Draw]) -> Iterator[tuple[Line, int]]:
    """Each total that the effect adds to, with the amount."""
    for draw in draws:
        if effect.held:
            yield draw.line(HELD), draw.amount
        for moment in effect.spent_at:
            yield draw.line(period_of(draw.budget, moment)), draw.amount


def counted(effect: Effect, draws: Iterable[Draw], now: datetime) -> Iterator[tuple[Line, int]]:
    """What the effect adds to the current lines of its budgets."""
    for draw in draws:
        if effect.held:
            yield draw.line(HELD), draw.amount
        for moment in effect.spent_at:
            if windows.counts(draw.budget, period_of(draw.budget, moment), now):
                yield draw.line(windows.present_window(draw.budget, now)), draw.amount


def limit_of(draw: Draw, raises: Sequence[Raise], now: datetime) -> int:
    lifted = in_force(raises, draw.budget.key, draw.share, now)
    return max(draw.budget.limit, lifted[0].limit) if lifted else draw.budget.limit


def status_of(
    draw: Draw, totals: Counter[Line], now: datetime, raises: Sequence[Raise] = ()
) -> values.Budget:
    """It says that a limit is raised, and not by whom or why, since agents read it."""
    budget, window, limit = draw.budget, draw.budget.window, limit_of(draw, raises, now)
    highest = in_force(raises, budget.key, draw.share, now)[0] if limit > budget.limit else None
    held, spent = (totals[line] for line in draw.current_lines(now))
    return values.Budget(
        name=budget.name,
        per=draw.share if budget.has_per else None,
        unit=budget.unit.lower() if budget.unit == COUNT else budget.unit,
        window=format_duration(window) if isinstance(window, timedelta) else window,
        limit=limit,
        held=held,
        spent=spent,
        left=max(limit - held - spent, 0),
        resets_at=None if windows.is_rolling(budget) else windows.window_of(budget, now)[1],
        usual_limit=budget.limit if highest else None,
        raised_until=highest.until if highest else None,
        decimals=budget.decimals,
    )


def require_room(effect: Effect, funds: Funds, *, counting_held: bool) -> None:
    """Raises `OverBudget` unless the effect's charge fits.

    Admission counts what other effects hold. A first attempt counts only what has been spent, or
    a lowered limit would leave all the holders waiting for one another.
    """
    budgets, draws, totals, now, raises, _ = funds
    units = {budget.unit for budget in budgets} - {COUNT}
    if effect.charge and units and effect.charge.unit not in units and not effect.is_notification:
        raise OverBudget(
            f"No budget of {effect.type} is in {effect.charge.unit}, so none of it can be spent. "
            f"Its budgets are in {', '.join(sorted(units))}.",
            room=Room(),
        )
    for draw in draws:
        held, spent = (totals[line] for line in draw.current_lines(now))
        if held * counting_held + spent + draw.amount > limit_of(draw, raises, now):
            raise _refusal(draw, funds, counting_held)


def _refusal(draw: Draw, funds: Funds, counting_held: bool) -> OverBudget:
    budget = status_of(draw, funds.totals, funds.now, funds.raises)
    needed, left, limit, held, spent = (
        quantity(figure, budget.unit, budget.decimals)
        for figure in (draw.amount, budget.left, budget.limit, budget.held, budget.spent)
    )
    whose = f" for {budget.per}" if budget.per else ""
    span = f" in any {budget.window}" if budget.is_rolling else ""
    outlooks = [_outlook(each, funds, counting_held) for each in funds.draws]
    expected, when = room.forecast(outlooks, funds.now)
    return OverBudget(
        f"It needs {needed}, and the budget {budget.name}{whose} has {left} left of {limit}{span} "
        f"({held} held, {spent} spent). {when}",
        budget=budget,
        room=expected,
    )


def _outlook(draw: Draw, funds: Funds, counting_held: bool) -> room.Outlook:
    budget, now = draw.budget, funds.now
    held, spent = draw.current_lines(now)
    parts = Counter(funds.slices_of(spent) if windows.is_rolling(budget) else {})
    # What no stored slice accounts for was spent just now, by this effect's batch-mates.
    parts[period_of(budget, now)] += funds.totals[spent] - parts.total()
    return room.Outlook(
        needed=draw.amount,
        held=funds.totals[held] * counting_held,
        spent=[(amount, windows.counts_until(budget, period)) for period, amount in parts.items()],
        usual_limit=budget.limit,
        raises=in_force(funds.raises, budget.key, draw.share, now),
    )
