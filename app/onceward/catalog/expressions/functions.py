"""The functions that expressions may call."""

import logging
import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction

import idna
from cel.stdlib import EXTENSIONS

from onceward.contract import display
from onceward.contract.currencies import Scale, decimals_of, stated_decimals
from onceward.contract.primitives import Json

# The library logs why a function failed, which may quote a sensitive argument.
logging.getLogger("cel").setLevel(logging.CRITICAL)

_EPOCH = datetime.fromtimestamp(0, UTC)
_DECIMAL = re.compile(r"[+-]?(?:[0-9]{1,40}(?:\.[0-9]{1,40})?|\.[0-9]{1,40})")
_MOST_PLACES = 18

Decimals = dict[str, list[str]]
"""The currencies that a provider writes with each number of decimals. Any other has two."""


def get(value: Json, path: str) -> Json:
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def unix(time: datetime | str) -> int:
    moment = datetime.fromisoformat(time) if isinstance(time, str) else time
    return (moment - _EPOCH) // timedelta(seconds=1)


def money(amount: Json, unit: str, decimals: Decimals | None = None, *, scale: Scale = None) -> str:
    if decimals is None:
        return display.money(_whole(amount), unit, stated_decimals(unit, scale))
    return f"{_in_major_units(amount, unit, decimals):,f} {unit.upper()}"


def minor_units(amount: Json, unit: str, decimals: Decimals, *, scale: Scale = None) -> int:
    """A provider's amount on the scale of charges, rounded up so that no budget counts short."""
    places = decimals_of(unit, stated_decimals(unit, scale))
    return math.ceil(
        _in_major_units(amount, unit, decimals).scaleb(2 if places is None else places)
    )


def to_decimal(amount: Json, unit: str | int, *, scale: Scale = None) -> str:
    """Minor units as decimal text, such as `19.99`."""
    return f"{Decimal(_whole(amount)).scaleb(-_places_of(unit, scale)):f}"


def from_decimal(written: Json, unit: str | int, *, scale: Scale = None) -> int:
    """Decimal text as minor units. It fails where it would have to round."""
    text = f"{Decimal(repr(written)):f}" if isinstance(written, float) else str(written).strip()
    if not _DECIMAL.fullmatch(text):
        raise ValueError("it is not a decimal number")
    amount = Fraction(text) * 10 ** _places_of(unit, scale)
    if amount.denominator != 1 or abs(amount) >= 2**63:
        raise ValueError("it is not a whole number of minor units")
    return int(amount)


def recipients(mail: dict[str, Json]) -> list[str]:
    """The bare addresses under `to`, `cc` and `bcc`, each in one spelling."""
    listed = (mail.get(name) or [] for name in ("to", "cc", "bcc"))
    written = (each for some in listed for each in ([some] if isinstance(some, str) else some))
    return [_in_one_spelling(each) for each in written]


def _in_one_spelling(written: str) -> str:
    local, _, domain = written.rpartition("<")[2].strip().removesuffix(">").strip().rpartition("@")
    if not domain.isascii():
        with suppress(UnicodeError):
            domain = idna.encode(domain, uts46=True).decode()
    return f"{local}@{domain}".replace('"', "").replace("\\", "").casefold()


def _places_of(unit: str | int, scale: Scale) -> int:
    places = decimals_of(unit, stated_decimals(unit, scale)) if isinstance(unit, str) else unit
    if type(places) is not int or not 0 <= places <= _MOST_PLACES:
        raise ValueError("it is neither a currency nor a number of decimals")
    return places


def _in_major_units(amount: Json, unit: str, decimals: Decimals) -> Decimal:
    places = next((int(count) for count, units in decimals.items() if unit.upper() in units), 2)
    return Decimal(_whole(amount)).scaleb(-places)


def _whole(amount: Json) -> int:
    if type(amount) is not int:
        raise TypeError("an amount is a whole number of minor units")
    return amount


ADDED: dict[str, Callable[..., Json]] = {
    **EXTENSIONS["strings"],
    # The extension's own versions of these two go through the text one character at a time.
    "lowerAscii": lambda text: text.encode().lower().decode(),
    "upperAscii": lambda text: text.encode().upper().decode(),
    "get": get,
    "unix": unix,
    "money": money,
    "minorUnits": minor_units,
    "toDecimal": to_decimal,
    "fromDecimal": from_decimal,
    "recipients": recipients,
}
TAKES = {
    "toDecimal": "whole minor units, and a currency or a number of decimals",
    "fromDecimal": "a number such as 19.99, with no separators and no more decimals than its unit",
}
"""What a function takes, for the message when it fails. Its own could quote a sensitive value."""
ON_A_SCALE = frozenset({"money", "minorUnits", "toDecimal", "fromDecimal"})
"""These take the scale of currencies as the keyword `scale`."""
BUILT_IN = frozenset(
    {
        *("bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"),
        *("contains", "endsWith", "matches", "size", "startsWith"),
        *("getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getFullYear", "getMonth"),
        *("getHours", "getMilliseconds", "getMinutes", "getSeconds"),
    }
)
KNOWN = BUILT_IN | {name.rpartition(".")[2] for name in ADDED}
