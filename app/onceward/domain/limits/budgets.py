"""Budgets. A total is always the sum of what its effects hold or have spent, and nothing else."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, Protocol

from onceward.contract.currencies import rescaled
from onceward.contract.problems import Invalid
from onceward.contract.tenants import Tenant
from onceward.domain.effect import identity
from onceward.domain.effect.context import Context, Unevaluable
from onceward.domain.effect.model import Effect
from onceward.domain.limits import recent, windows
from onceward.domain.limits.allowances import COUNT, Allowance
from onceward.domain.limits.raises import Raise
from onceward.domain.limits.windows import period_of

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
    def has_per(self) -> bool: ...
    @property
    def per_key(self) -> str: ...
    @property
    def facts(self) -> frozenset[str]: ...
    def share(self, context: Context) -> str: ...
    def allowance(self, tenant: Tenant | None) -> Allowance: ...


class Line(NamedTuple):
    """One running total. `period` is `held`, or names some spending as `windows.py` does."""

    budget: str
    share: str
    period: str
    tenant: str | None = None


@dataclass(frozen=True, slots=True)
class Draw:
    """What one effect takes from one budget."""

    budget: Budget
    share: str
    amount: int
    tenant: str | None
    """Whose share it is. A budget with no `per` has one total, which is no tenant's."""
    allowance: Allowance

    def line(self, period: str) -> Line:
        return Line(self.budget.key, self.share, period, self.tenant)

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


def draws_of(context: Context, budgets: Iterable[Budget]) -> list[Draw]:
    """Effects whose `per` cannot be evaluated count together, under no name."""
    if context.effect.is_notification:
        return []
    effect, draws = context.effect, []
    for budget in budgets:
        if budget.facts and effect.facts is None and not effect.spent_at:
            continue  # It is drawn on once the facts say whose share it is.
        if (amount := _amount_for(budget, effect)) is not None:
            share, tenant = share_of(context, budget), effect.tenant if budget.has_per else None
            draws.append(Draw(budget, share, amount, tenant, budget.allowance(context.tenant)))
    return draws


def require_shares(context: Context, budgets: Iterable[Budget]) -> None:
    """Refuses a tenant that has no limit, and raises `Unevaluable` if a `per` names no share."""
    effect = context.effect
    for budget in () if effect.is_notification else budgets:
        if budget.has_per and _amount_for(budget, effect) is not None:
            if fault := budget.allowance(context.tenant).fault:
                raise Invalid.at("tenant", f"the budget {budget.name} sets it no limit: {fault}")
            if budget.facts:
                recent.require_within_cost_limit(budget, context)
            else:
                share_of(context, budget, strict=True)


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


def _amount_for(budget: Budget, effect: Effect) -> int | None:
    """None if the budget is in another unit than the charge."""
    if budget.unit == COUNT:
        return 1
    if (charge := effect.charge) and charge.unit == budget.unit:
        return rescaled(charge.amount, charge.unit, charge.decimals, budget.decimals)
    return None
