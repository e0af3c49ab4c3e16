"""The parts of a count or a sum that several queries share."""

from sqlalchemy import ColumnElement, Label, case, func

from onceward.contract.values import Charge
from onceward.store.engine.database import Transaction
from onceward.store.tables import EffectRow, table_of
from onceward.store.times import to_micros

_SPLIT = 2**31


def halves_of(amount: ColumnElement[int]) -> tuple[Label[int], Label[int]]:
    """Amounts are summed in two halves, because a plain sum can pass 64 bits."""
    return func.sum(amount // _SPLIT).label("high"), func.sum(amount % _SPLIT).label("low")


def charge_from(unit: str | None, decimals: int | None, high: int, low: int) -> Charge | None:
    amount = int(high) * _SPLIT + int(low)  # PostgreSQL's sums are decimals.
    return Charge(amount=amount, unit=unit, decimals=decimals) if unit else None


def first_key_lapse(tx: Transaction) -> ColumnElement[int]:
    """When the first of the keys that are still live lapses."""
    lapses_at = table_of(EffectRow).c.key_lapses_at
    return func.min(case((lapses_at > to_micros(tx.now), lapses_at)))
