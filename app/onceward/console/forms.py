"""What every form shares: amounts as people type them, and refusals in the page's words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from babel import numbers

from onceward.contract.problems import Problem
from onceward.contract.typed.typed_money import parse_money

_FIX_THE_FIELDS = "Nothing was done. Change what is marked below, and send it again."
_PAGES_WORDS = {
    r"(?:add it; )?it is required": "fill this in",
    r"string should have at least 1 character": "fill this in",
    r"string should have at most (\d+) characters": r"shorten this to \1 characters or fewer",
    r"string should match pattern .*": "remove the line breaks and unusual characters",
    r"input should be '.*": "choose one of these",
    r"input should be a valid (?:integer|number).*": "write a number",
    r"input should be greater than or equal to (.*)": r"write \1 or more",
    r"input should be less than or equal to (.*)": r"write \1 or less",
}


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a form did nothing. An empty one is false, so a page can always be given one."""

    summary: str = ""
    """For the top of the form. It has whatever belongs to no field."""
    beside: Mapping[str, str] = field(default_factory=dict)
    """What to change, by the name of the field."""
    status: int = 200

    def __bool__(self) -> bool:
        return bool(self.summary)


def refusal_of(problem: Problem | None, *fields: str) -> Refusal:
    """`fields` are the form's. An error inside one, such as `to.2` in `to`, is put beside it."""
    if not problem:
        return Refusal()
    beside: dict[str, str] = {}
    elsewhere = []
    for error in problem.errors:
        owners = [name for name in fields if f"{error.field}.".startswith(f"{name}.")]
        if not owners:
            elsewhere.append(f"{label_of(error.field)}: {_in_pages_words(error.message)}.")
            continue
        name = max(owners, key=len)
        inner = error.field[len(name) + 1 :]
        where = f"line {int(inner) + 1}" if inner.isdecimal() else inner
        fix = _sentence((f"{where}: " if where else "") + _in_pages_words(error.message))
        beside[name] = f"{beside[name]} {fix}" if name in beside else fix
    opening = _FIX_THE_FIELDS if beside else "Nothing was done."
    rest = elsewhere if problem.errors else [problem.detail.replace("`", "")]
    return Refusal(" ".join([opening, *rest]), beside, problem.status)


def label_of(name: str) -> str:
    """`params.payment_intent` and `paymentIntent` are both `Payment intent`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", name.removeprefix("params."))
    return "Details" if name == "params" else spaced.strip().capitalize() or name


def money_from(text: str, unit: str, decimals: int | None = None, *, field: str) -> int:
    """Like `parse_money`, and it knows the currency's signs: CAD may have `CA$` or `$`."""
    sign = numbers.get_currency_symbol(unit.upper(), "en")
    bare = sign.lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    signs = (sign, bare, unit[:2] + bare) if bare else (sign,)
    return parse_money(text, unit, decimals, field=field, signs=signs)


def _in_pages_words(message: str) -> str:
    for pattern, words in _PAGES_WORDS.items():
        if found := re.fullmatch(pattern, message):
            return found.expand(words)
    return message.replace("`", "").removesuffix(".")


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}{'' if text.endswith('?') else '.'}"
