"""Adding up charges, and the backlog's figures."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from onceward.contract.currencies import rescaled
from onceward.contract.operating.backlog import Figures
from onceward.contract.values import Charge


def totals(charges: Iterable[Charge]) -> tuple[Charge, ...]:
    """One total for each unit, at the finest scale that its charges have."""
    by_unit = defaultdict[str, list[Charge]](list)
    for charge in charges:
        by_unit[charge.unit].append(charge)
    return tuple(_total(unit, by_unit[unit]) for unit in sorted(by_unit))


def totals_of_amounts(amounts: Mapping[tuple[str, int | None], int]) -> tuple[Charge, ...]:
    """`totals`, for amounts that are already added up by their unit and decimals."""
    return totals(
        Charge(amount=amount, unit=unit, decimals=decimals)
        for (unit, decimals), amount in amounts.items()
    )


def added(parts: Sequence[Figures]) -> Figures:
    return Figures(
        count=sum(each.count for each in parts),
        totals=totals(charge for each in parts for charge in each.totals),
        since=min(filter(None, (each.since for each in parts)), default=None),
        key_lapses_at=min(filter(None, (each.key_lapses_at for each in parts)), default=None),
        expires_at=min(filter(None, (each.expires_at for each in parts)), default=None),
        expiring=sum(each.expiring for each in parts),
    )


def _total(unit: str, charges: Sequence[Charge]) -> Charge:
    finest = max(filter(None, (each.decimals for each in charges)), default=None)
    amount = sum(rescaled(each.amount, unit, each.decimals, finest) for each in charges)
    return Charge(amount=amount, unit=unit, decimals=finest)
