"""Fills in defaults, and repairs what models get wrong where that loses nothing."""

import re
from copy import deepcopy
from decimal import Decimal

from onceward.catalog.faults import Key
from onceward.catalog.params.schemas import Shape
from onceward.catalog.params.sizes import Allowance
from onceward.contract.primitives import MAX_NESTING, Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.strict_json import TOO_DEEP, field_name, parse_json

# "25.0" is how programs print 25. "25.00" is how people write 2500 cents, and "25.000" 25000.
_INTEGER = re.compile(r"(-?(?:0|[1-9][0-9]{0,30}))(?:\.0)?")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,30})\.[0-9]{1,30}")
_EXACT_IN_A_FLOAT = 2**53
_CONTAINERS = (list, dict)
MOST_DEFAULTS = 100_000
"""Without a limit, a long list of empty objects would grow to many times its size."""


def repaired(given: Json, shape: Shape, allowance: Allowance) -> Json:
    return _Repair(allowance).of(given, shape, ("params",))


def with_whole_numbers(value: Json) -> Json:
    """25.0 and 25 are one number in JSON, and must be one for twins, charges and policy too."""
    if isinstance(value, list):
        return [with_whole_numbers(each) for each in value]
    if isinstance(value, dict):
        return {name: with_whole_numbers(each) for name, each in value.items()}
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_IN_A_FLOAT
    return int(value) if is_whole else value


class _Repair:
    def __init__(self, allowance: Allowance) -> None:
        self._allowance, self._most = allowance, allowance.defaults_filled + MOST_DEFAULTS

    def of(self, value: Json, shape: Shape, key: Key) -> Json:
        if isinstance(value, str) and "string" not in shape.types:
            value = _read_from_text(value, shape.types, key)
        if isinstance(value, float) and value.is_integer():
            if abs(value) < _EXACT_IN_A_FLOAT:
                return int(value)
            if "integer" in shape.types and "number" not in shape.types:
                fix = "write so large an integer with no point or exponent"
                raise Invalid.at(field_name(key), fix)
        if not isinstance(value, _CONTAINERS):
            return value
        if len(key) > MAX_NESTING:  # Text that holds JSON can nest further than the body did.
            raise Invalid.at(field_name(key), TOO_DEEP)
        if isinstance(value, dict):
            return self._members(value, shape, key)
        return [
            each if type(each) is int else self.of(each, item_shape, (*key, at))
            for (at, each), item_shape in zip(enumerate(value), shape.items(), strict=False)
        ]

    def _members(self, given: JsonObject, shape: Shape, key: Key) -> JsonObject:
        members = {}
        for name, value in given.items():
            declared = shape.properties.get(name)
            if value is None and declared and declared.types and "null" not in declared.types:
                continue  # Models write null for a field that they mean to leave out.
            inner = declared or shape.others
            members[name] = self.of(value, inner, (*key, name)) if inner else value
        for name, declared in shape.defaulted.items():
            if name not in members:
                members[name] = self.of(self._default(declared), declared, (*key, name))
        return members

    def _default(self, declared: Shape) -> Json:
        self._allowance.defaults_filled += 1
        if self._allowance.defaults_filled > self._most:
            raise Invalid.at("params", f"they need over {MOST_DEFAULTS:,} defaults; send less")
        return deepcopy(declared.defaults[0])


def _read_from_text(text: str, types: set[str], key: Key) -> Json:
    bare = text.strip()
    if types & {"integer", "number"} and (whole := _INTEGER.fullmatch(bare)):
        return int(whole[1])
    if "number" in types and _DECIMAL.fullmatch(bare):
        return float(bare) if Decimal(repr(float(bare))) == Decimal(bare) else text
    if "boolean" in types and bare.lower() in ("true", "false"):
        return bare.lower() == "true"
    if ("object" in types and bare[:1] == "{") or ("array" in types and bare[:1] == "["):
        return parse_json(bare, field_name(key))
    return text
