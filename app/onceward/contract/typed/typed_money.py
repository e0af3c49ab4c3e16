"""Reads money as a person types it, in major units. It refuses to choose between two readings."""

import re
from collections.abc import Collection
from decimal import Decimal

from onceward.contract.currencies import decimals_of
from onceward.contract.problems import Invalid

_LONGEST = 60
_AROUND = re.compile(r"([^0-9.,]*)([0-9.,](?:[0-9.,' ]*[0-9.,])?)([^0-9]*)")
_POINTS = ".,"


def parse_money(
    text: str, unit: str, decimals: int | None = None, *, field: str, signs: Collection[str] = ()
) -> int:
    """`120`, `120.00`, `120,00` and `120 USD` are all 12000. Raises `Invalid` for `field`.

    `decimals` is the `decimals` field of a charge or a budget, and `signs` are the currency's
    own, such as `$`.
    """
    places = decimals_of(unit, decimals) or 0
    example = plain_money(120 * 10**places, places)
    spaced = " ".join(text.replace("\u2019", "'").split())
    found = _AROUND.fullmatch(spaced) if len(spaced) <= _LONGEST else None
    if not found or not (readings := _readings(found[2])):
        raise Invalid.at(field, f"write an amount, such as {example}")
    allowed = {"", unit.casefold(), *(sign.casefold() for sign in signs)}
    for mark in (found[1].strip(), found[3].strip()):
        if "-" in mark or "\u2212" in mark:
            raise Invalid.at(field, f"write an amount without a minus sign, such as {example}")
        if mark.casefold() not in allowed:
            raise Invalid.at(field, f"this amount is in {unit.upper()}, so leave out “{mark}”")
    if len(readings) > 1:
        raise Invalid.at(field, _which_of(found[2], readings, places))
    [amount] = readings
    written = -int(amount.as_tuple().exponent)
    # A fourth decimal of zero is how to say that 1.234 is not a thousand and more.
    if written > places + (places == 3) or amount.scaleb(places) % 1 > 0:
        has = f"{places} decimals" if places else "no decimals"
        raise Invalid.at(field, f"this amount has {has}, so write it like {example}")
    return int(amount.scaleb(places))


def plain_money(amount: int, places: int) -> str:
    """The amount as it stands in a field: `120000, 2` is `1200.00`."""
    return f"{Decimal(amount).scaleb(-places):.{places}f}"


def _readings(number: str) -> list[Decimal]:
    """What the number means with a decimal point, and with a decimal comma, smallest first."""
    found = set()
    for point in _POINTS:
        whole, has_point, fraction = number.partition(point)
        is_fraction = fraction.isdigit() and len(fraction) < 10
        if (is_fraction or not has_point) and _is_whole(whole or "0"):
            found.add(Decimal(f"{re.sub('[^0-9]', '', whole) or 0}.{fraction}"))
    return sorted(found)


def _is_whole(digits: str) -> bool:
    """Digits may be grouped in thousands, or in lakhs as in India."""
    grouped = r"[1-9][0-9]{0,2}([.,' ])(?:[0-9]{3}\1){0,4}[0-9]{3}"
    in_lakhs = r"[1-9][0-9]?,(?:[0-9]{2},){1,5}[0-9]{3}"
    return re.fullmatch(rf"[0-9]{{1,18}}|{grouped}|{in_lakhs}", digits) is not None


def _which_of(number: str, readings: list[Decimal], places: int) -> str:
    small, large = readings
    if small.scaleb(places) % 1 == 0:
        other = f" or {small:.{4 if places > 2 else 2 if places else 0}f}"
    else:
        other = f", or use at most {places} decimals" if places else ", since it has no decimals"
    return f"{number} could be read two ways; write {large}{other}"
