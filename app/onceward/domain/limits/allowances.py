"""A budget's usual limit for one tenant, which may come from that tenant's variables."""

import re
from typing import NamedTuple

from onceward.contract.currencies import decimals_of
from onceward.contract.primitives import Json
from onceward.contract.problems import Invalid
from onceward.contract.typed.typed_money import parse_money

COUNT = "COUNT"
"""The unit of a budget that counts effects."""

_DIGITS = re.compile("[0-9]{1,18}")


class Allowance(NamedTuple):
    amount: int
    fault: str | None = None
    """Why there is no limit. Nothing fits then, not even under a raise."""


def read(value: Json, source: str, unit: str, decimals: int | None) -> Allowance:
    """A whole number is in minor units. Only text that names the unit is in major units.

    `500.00` is neither, since whoever wrote it would get a limit that is out by a hundred.
    """
    if isinstance(value, str) and _DIGITS.fullmatch(value.strip()):
        value = int(value.strip())
    elif isinstance(value, str) and unit != COUNT and unit in value.upper():
        try:
            value = parse_money(value, unit, decimals, field=source)
        except Invalid as refusal:
            return Allowance(0, refusal.problem.detail)
    if type(value) is int and 0 <= value < 2**63:
        return Allowance(value)
    fix = f"{source} must be a whole number from 0"
    if unit != COUNT and decimals_of(unit, decimals):
        fix += f', in minor units such as cents, or text such as "500.00 {unit}"'
    return Allowance(0, fix)
