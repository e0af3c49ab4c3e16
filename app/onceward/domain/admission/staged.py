"""An effect staged behind another was written before anyone changed that one's amount.

An email may promise 140.00 of a refund that is now 120.00. This finds such mentions and corrects
them. An approver who makes only that correction has chosen nothing, and so may still approve.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from onceward.contract.currencies import decimals_of
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.values import Charge
from onceward.domain.admission.proposals import differing
from onceward.domain.effect.model import Effect

_SIGNS = "$€£¥₹₩₪₺₽"
# A whole number, and not a part of a longer one, a date, an address or a link.
_NUMBER = re.compile(
    r"(?<![\w.,/=#@-])(?P<whole>[0-9]{1,3}(?:(?P<group>[.,])[0-9]{3})+|[0-9]+)"
    r"(?:(?P<point>[.,])(?P<fraction>[0-9]+))?(?![\w@/%]|[.,-][0-9])"
)


@dataclass(frozen=True, slots=True)
class ChangedAmount:
    """A dependency whose charge an amendment has changed."""

    dependency: Effect
    earlier: tuple[Charge, ...]
    """What it has been before, as proposed first."""
    now: Charge
    charge_params: frozenset[str]


def corrected(effect: Effect, changes: Sequence[ChangedAmount]) -> JsonObject | None:
    """Its parameters with today's amounts, or None if they mention no earlier one."""
    params = effect.params
    for change in changes:
        params = {name: _corrected(value, name, change) for name, value in params.items()}
    return params if differing(effect.params, params) else None


def unchecked(effect: Effect, changes: Sequence[ChangedAmount]) -> list[ChangedAmount]:
    """The changes that it may not reflect: it predates them, or still has an earlier amount."""
    return [
        change
        for change in changes
        if not effect.was_amended_after(change.dependency) or corrected(effect, [change])
    ]


def amounts_now(changes: Sequence[ChangedAmount]) -> str:
    return " and ".join(str(change.now) for change in changes)


def require_checked(effect: Effect, changes: Sequence[ChangedAmount], checked: str | None) -> None:
    """`checked` is `amounts_now` as the approver saw it when they said that the effect fits."""
    if (doubts := unchecked(effect, changes)) and checked != amounts_now(doubts):
        fix = f"it follows an amount that is now {amounts_now(doubts)}; check that it still fits"
        raise Invalid.at("checked", fix)


def _corrected(value: Json, name: str, change: ChangedAmount) -> Json:
    if isinstance(value, dict):
        return {inner: _corrected(each, inner, change) for inner, each in value.items()}
    if isinstance(value, list):
        return [_corrected(each, name, change) for each in value]
    if isinstance(value, str):
        return _NUMBER.sub(lambda number: _rewritten(number, change), value)
    is_amount = type(value) is int and name in change.charge_params
    is_earlier = is_amount and any(value == each.amount for each in change.earlier)
    return change.now.amount if is_earlier else value


def _rewritten(number: re.Match[str], change: ChangedAmount) -> str:
    """Writes today's amount in the style of the earlier one. A bare 140 may be anything."""
    places = decimals_of(change.now.unit, change.now.decimals) or 0
    whole, group, point, fraction = number.group("whole", "group", "point", "fraction")
    if places == 3 and group and not point:  # With three decimals, 1.250 is one and a quarter.
        whole, point, fraction, group = whole[:-4], group, whole[-3:], None
    amount = Decimal(f"{re.sub('[.,]', '', whole)}.{fraction or 0}")
    is_money = len(fraction or "") == places > 0 or _has_currency(number, change.now.unit)
    if not is_money or all(amount != _major(each) for each in change.earlier):
        return number[0]
    now = _major(change.now)
    written = f"{now:{',' if group else ''}.{places if fraction or now % 1 else 0}f}"
    has_decimal_comma = point == "," or group == "."
    return written.translate(str.maketrans(".,", ",.")) if has_decimal_comma else written


def _has_currency(number: re.Match[str], unit: str) -> bool:
    before = number.string[max(number.start() - 8, 0) : number.start()].rstrip().upper()
    after = number.string[number.end() : number.end() + 8].lstrip().upper()
    marks = (*_SIGNS, unit.upper())
    return before.endswith(marks) or after.startswith(marks)


def _major(charge: Charge) -> Decimal:
    return Decimal(charge.amount).scaleb(-(decimals_of(charge.unit, charge.decimals) or 0))
