"""Turns the bounds on an amount, as a person types them, into the filters of a list of effects."""

from collections.abc import Callable, Mapping

from onceward.contract.currencies import stated_decimals
from onceward.contract.problems import Invalid
from onceward.contract.typed.typed_money import parse_money


def amount_filters(
    typed: Mapping[str, str],
    names: tuple[str, str, str],
    parse: Callable[..., int] = parse_money,
) -> dict[str, str | int]:
    """`names` are the keys in `typed` of the least amount, the most and the currency."""
    least, most, currency = names
    unit = typed.get(currency, "").strip().upper()
    fields = {"min_amount": least, "max_amount": most}
    given = {name: field for name, field in fields.items() if field in typed}
    if not unit:
        if given or currency in typed:
            raise Invalid.at(currency, "give the currency that the amount is in, such as USD")
        return {}
    # The finer of a currency's two scales can say any amount that is stored on either.
    decimals = stated_decimals(unit, "iso4217")
    bounds = {name: parse(typed[each], unit, decimals, field=each) for name, each in given.items()}
    for name, amount in bounds.items():
        if amount >= 2**63:
            raise Invalid.at(given[name], "write a smaller amount")
    if len(bounds) == len(fields) and bounds["max_amount"] < bounds["min_amount"]:
        raise Invalid.at(most, "write an amount that is not below the least")
    scale = {"decimals": decimals} if decimals and bounds else {}
    return {"unit": unit, **bounds, **scale}
