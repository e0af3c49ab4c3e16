"""A JSON value as a field that a person can fill in, and back."""

import hashlib
import json
import re
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum, auto
from urllib.parse import quote

from onceward.catalog.expressions.references import Path
from onceward.catalog.params.amounts import MoneyParam
from onceward.catalog.params.schemas import Shape
from onceward.console.forms import money_from
from onceward.contract.display import is_invisible
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.strict_json import parse_json
from onceward.contract.typed.typed_money import plain_money

_ORDINARY_SPACING = "\t\u00a0\u202f\u200c\u200d"
_PLAIN_AMOUNT = re.compile(r"[0-9]{1,18}(\.[0-9]{1,9})?")


class Kind(StrEnum):
    MONEY = auto()
    NUMBER = auto()
    CHOICE = auto()
    TEXT = auto()
    LINES = auto()
    JSON = auto()
    """Whatever fits no other kind, such as text with characters that a field would hide."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Field:
    root: str
    path: Path
    label: str
    hint: str = ""
    value: Json
    """None if it is left out."""
    shape: Shape | None = None
    money: MoneyParam | None = None

    @property
    def name(self) -> str:
        return ".".join(
            [self.root, *(quote(step, safe="").replace(".", "%2E") for step in self.path)]
        )

    @property
    def kind(self) -> Kind:
        value, types = self.value, self._types
        if self.money and (value is None or _PLAIN_AMOUNT.fullmatch(str(value))):
            return Kind.MONEY
        if self.choices:
            return Kind.CHOICE
        if types and types <= {"integer", "number"}:
            return Kind.NUMBER
        if types == {"array"} and self._holds_lines:
            return Kind.LINES
        is_text = _is_plain(value) if isinstance(value, str) else types <= {"string"}
        return Kind.TEXT if is_text else Kind.JSON

    @property
    def choices(self) -> dict[str, Json]:
        """The values to choose from, by the words for them."""
        listed = self.shape.choices if self.shape else []
        values = [True, False] if self._types == {"boolean"} else listed
        choices = {_as_word(each): each for each in values if each is not None}
        return choices if self.value is None or self.value in values else {}

    @property
    def text(self) -> str:
        value = self.value
        if value is None:
            return ""
        match self.kind:
            case Kind.MONEY if self.money and not self.money.is_major:
                return plain_money(int(value), self.money.decimals)
            case Kind.MONEY | Kind.TEXT:
                return str(value).replace("\r\n", "\n")
            case Kind.CHOICE:
                return _as_word(value)
            case Kind.LINES:
                return "\n".join(value)
        return _as_json(value)

    @property
    def mark(self) -> str:
        return mark_of(self.text)

    def read(self, typed: str) -> Json:
        """The value that the text stands for. None leaves it out."""
        bare = typed.strip()
        if not bare:
            return None
        match self.kind:
            case Kind.MONEY if self.money:
                return self._amount(bare, self.money)
            case Kind.CHOICE if bare not in self.choices:
                raise Invalid.at(self.name, "choose one of these")
            case Kind.CHOICE:
                return self.choices[bare]
            case Kind.NUMBER:
                return self._number(bare)
            case Kind.LINES:
                return [line.strip() for line in bare.split("\n") if line.strip()]
            case Kind.TEXT:
                return typed.replace("\n", "\r\n") if "\r\n" in (self.value or "") else typed
        return parse_json(typed, self.name)

    @property
    def _types(self) -> set[str]:
        declared = self.shape.types - {"null"} if self.shape else set()
        if self.value is None or len(declared) == 1:
            return declared
        kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
        return {kinds.get(type(self.value), "object")}

    @property
    def _holds_lines(self) -> bool:
        if not self.value:
            return self.shape is not None and self.shape.item(0).types == {"string"}
        return all(
            isinstance(each, str) and _is_plain(each) and [each.strip()] == each.splitlines()
            for each in self.value
        )

    def _amount(self, typed: str, money: MoneyParam) -> Json:
        minor = money_from(typed, money.unit, money.decimals, field=self.name)
        amount = Decimal(plain_money(minor, money.decimals) if money.is_major else minor)
        if self._types == {"string"}:
            return str(amount)
        return float(amount) if amount % 1 else int(amount)

    def _number(self, typed: str) -> Json:
        if re.fullmatch(r"-?[0-9]{1,30}", typed):
            return int(typed)
        # An integer would take 45.00 as 45, which may be a hundredth of what is meant.
        if "number" in self._types and re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", typed):
            return float(typed)
        example = "12 or 12.5" if "number" in self._types else "12, with digits only"
        raise Invalid.at(self.name, f"write a number such as {example}")


def with_value(values: JsonObject, path: Path, value: Json) -> JsonObject:
    """A copy with the value at the path. None removes it."""
    name, *rest = path
    if rest:
        inner = values.get(name)
        value = with_value(inner if isinstance(inner, dict) else {}, tuple(rest), value) or None
    if value is None:
        return {each: kept for each, kept in values.items() if each != name}
    return values | {name: value}


def mark_of(text: str) -> str:
    """Stands for what a field showed, so that an edit is known even after the value has changed."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _is_plain(text: str) -> bool:
    """A field gives back one kind of line ending, so text with both kinds is not plain."""
    is_all_crlf = text.count("\r\n") == text.count("\n")
    characters = set(text.replace("\r\n", "\n") if is_all_crlf else text)
    return not any(is_invisible(each) for each in characters.difference(_ORDINARY_SPACING))


def _as_word(value: Json) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return value if isinstance(value, str) and value.strip() == value != "" else _as_json(value)


def _as_json(value: Json) -> str:
    written = json.dumps(value, ensure_ascii=False, indent=2)
    return "".join(json.dumps(each)[1:-1] if is_invisible(each) else each for each in written)
