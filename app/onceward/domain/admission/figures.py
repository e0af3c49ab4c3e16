"""The numbers in an effect's parameters, and which of them state a given amount of money."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from onceward.contract.currencies import decimals_of
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.values import Charge

_Path = tuple[str | int, ...]

_UNITS_OF_SIGN = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₩": "KRW",
    "₪": "ILS",
    "₺": "TRY",
    "₽": "RUB",
}
# A whole number, and not a part of a longer one, a date, an address or a link.
_NUMBER = re.compile(
    r"(?<![\w.,/=#@-])(?P<whole>[0-9]{1,3}(?:(?P<group>[.,])[0-9]{3})+|[0-9]+)"
    r"(?:(?P<point>[.,])(?P<fraction>[0-9]+))?(?![\w@/%]|[.,-][0-9])"
)
_GAP = r"(?:[^\S\r\n]|['\u2019]|&nbsp;)"
_GROUP_BEFORE = re.compile(rf"[0-9]{_GAP}\Z")
_GROUP_AFTER = re.compile(rf"{_GAP}[0-9]{{3}}(?![0-9])")
_MARK = rf"[A-Z]{{0,3}}[{''.join(_UNITS_OF_SIGN)}]|\b[A-Za-z]{{3}}\b"
_MARK_BEFORE = re.compile(rf"({_MARK}){_GAP}*\Z")
_MARK_AFTER = re.compile(rf"\A{_GAP}*({_MARK})")
_CONTEXT = 30


@dataclass(frozen=True, slots=True)
class Figure:
    path: _Path
    start: int
    text: str
    before: str = ""
    after: str = ""
    is_integer: bool = False
    """It is a whole parameter, and not a part of a text."""

    @property
    def name(self) -> str:
        return next(step for step in reversed(self.path) if isinstance(step, str))

    def restated(self, old: Charge, new: Charge) -> str | None:
        """The new amount in its style, if it states the old one. A bare 140 may be anything."""
        if self.is_integer:
            return str(new.amount) if self.text == str(old.amount) else None
        number, places = _NUMBER.fullmatch(self.text), _places(old)
        currencies = _currencies(self, old.unit.upper())
        is_part = _GROUP_BEFORE.search(self.before) or _GROUP_AFTER.match(self.after)
        if not number or is_part or not all(currencies):
            return None
        whole, group, point, fraction = number.group("whole", "group", "point", "fraction")
        if places == 3 and group and not point:  # With three decimals, 1.250 is one and a quarter.
            whole, point, fraction, group = whole[:-4], group, whole[-3:], None
        is_money = currencies or len(fraction or "") == places > 0
        if not is_money or Decimal(f"{re.sub('[.,]', '', whole)}.{fraction or 0}") != _major(old):
            return None
        now = _major(new)
        written = f"{now:{',' if group else ''}.{places if fraction or now % 1 else 0}f}"
        has_decimal_comma = point == "," or group == "."
        return written.translate(str.maketrans(".,", ",.")) if has_decimal_comma else written


def figures_in(value: Json, path: _Path = ()) -> Iterator[Figure]:
    if isinstance(value, dict | list):
        for step in sorted(value) if isinstance(value, dict) else range(len(value)):
            yield from figures_in(value[step], (*path, step))
    elif isinstance(value, str):
        for number in _NUMBER.finditer(value):
            start, end = number.span()
            before, after = value[max(start - _CONTEXT, 0) : start], value[end : end + _CONTEXT]
            if start > _CONTEXT:
                before = "…" + re.sub(r"\A\w{1,12}(?=\s)", "", before)
            if end + _CONTEXT < len(value):
                after = re.sub(r"(?<=\s)\w{1,12}\Z", "", after) + "…"
            yield Figure(path, start, number[0], before, after)
    elif type(value) is int:
        yield Figure(path, 0, str(value), is_integer=True)


def rewritten(params: JsonObject, texts: Mapping[Figure, str]) -> JsonObject:
    by_path: dict[_Path, list[Figure]] = {}
    for figure in sorted(texts, key=lambda figure: figure.start):
        by_path.setdefault(figure.path, []).append(figure)

    def rewrite(value: Json, path: _Path) -> Json:
        if isinstance(value, dict):
            return {name: rewrite(each, (*path, name)) for name, each in value.items()}
        if isinstance(value, list):
            return [rewrite(each, (*path, at)) for at, each in enumerate(value)]
        if path not in by_path:
            return value
        if not isinstance(value, str):
            return int(texts[by_path[path][0]])
        pieces, end = [], 0
        for figure in by_path[path]:
            pieces += [value[end : figure.start], texts[figure]]
            end = figure.start + len(figure.text)
        return "".join([*pieces, value[end:]])

    return {name: rewrite(value, (name,)) for name, value in params.items()}


def _currencies(figure: Figure, unit: str) -> list[bool]:
    """For each currency that is named beside the number, whether it is this one."""
    found = []
    for mark in _MARK_BEFORE.findall(figure.before) + _MARK_AFTER.findall(figure.after):
        if units := _UNITS_OF_SIGN.get(mark[-1]):
            found.append(unit in units.split() and unit.startswith(mark[:-1]))
        elif mark.upper() == unit or (mark.isupper() and decimals_of(mark) is not None):
            found.append(mark.upper() == unit)
    return found


def _places(charge: Charge) -> int:
    return decimals_of(charge.unit, charge.decimals) or 0


def _major(charge: Charge) -> Decimal:
    return Decimal(charge.amount).scaleb(-_places(charge))
