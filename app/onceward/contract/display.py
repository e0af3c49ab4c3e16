"""How amounts and untrusted text are shown to people, in the console, the CLI and elsewhere."""

import unicodedata
from decimal import Decimal

from onceward.contract.currencies import decimals_of

MASK = "[masked]"
SHORT_DIGEST = 12
"""How much of a configuration's digest is shown to people."""

# Letters and marks that draw nothing, which their Unicode category does not reveal.
_BLANK = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def money(amount: int, unit: str, decimals: int | None = None) -> str:
    """`2500, "USD"` is `25.00 USD` and `500, "JPY"` is `500 JPY`. Other units are counted whole.

    `decimals` is the `decimals` field of a charge or a budget.
    """
    places = decimals_of(unit, decimals)
    if places is None:
        return f"{amount:,} {unit}"
    return f"{Decimal(amount).scaleb(-places):,.{places}f} {unit.upper()}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def person(principal: str, display_name: str | None, email: str | None) -> str:
    """People choose their own display names, so one is never shown alone."""
    return f"{display_name} <{email or principal}>" if display_name else email or principal


def clipped(text: str, longest: int) -> str:
    """It cuts within a word, so that a long address or id still shows how it begins."""
    return text if len(text) <= longest else f"{text[:longest]}…"


def is_invisible(character: str) -> bool:
    if character in " \n":
        return False
    return (
        unicodedata.category(character)[0] in "CZ"
        or character in _BLANK
        or "\ufe00" <= character <= "\ufe0e"
        or "\U000e0100" <= character <= "\U000e01ef"
    )


def visible(text: str) -> str:
    """Spells out control and invisible characters, which could drive a terminal or hide text."""
    return "".join(f"<U+{ord(each):04X}>" if is_invisible(each) else each for each in text)


def quantity(amount: int, unit: str, decimals: int | None = None) -> str:
    """A budget's figure, which is money or a number of effects."""
    return f"{amount:,}" if unit.lower() == "count" else money(amount, unit, decimals)
