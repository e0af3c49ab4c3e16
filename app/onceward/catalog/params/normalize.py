"""Normalizes a proposal's parameters: defaults, repairs that lose nothing, and validation."""

import re
from collections.abc import Iterator
from copy import deepcopy
from decimal import Decimal
from itertools import islice

from jsonschema_rs import Draft202012Validator

from onceward.catalog.expressions.references import Path
from onceward.catalog.faults import dotted
from onceward.catalog.params import formats
from onceward.catalog.params.amounts import Amounts, MoneyParam
from onceward.catalog.params.errors import Complaints
from onceward.catalog.params.openapi_schemas import apply_discriminators, translated
from onceward.catalog.params.schemas import Shape, as_object, closed
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import FieldError, Invalid
from onceward.contract.strict_json import check_json, parse_json

# "25.0" is how programs print 25. "25.00" is how people write 2500 cents, and "25.000" 25000.
_INTEGER = re.compile(r"(-?(?:0|[1-9][0-9]{0,30}))(?:\.0)?")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,30})\.[0-9]{1,30}")
_EXACT_IN_A_FLOAT = 2**53
_MOST_ERRORS = 20


def validator_of(schema: JsonObject, *, checks_formats: bool = True) -> Draft202012Validator:
    return Draft202012Validator(
        schema,
        formats=formats.CHECKS,
        validate_formats=checks_formats,
        offline=True,
        mask="the value",
    )


class Params:
    def __init__(self, schema: JsonObject, spec: TypeSpec | None = None) -> None:
        """With `spec`, the schema and the errors also say which unit a charged amount is in."""
        standard = translated(schema)
        apply_discriminators(standard)
        self._is_verbatim = bool(spec and spec.verbatim_params)
        self.schema = as_object(standard) if self._is_verbatim else closed(standard)
        self._amounts = Amounts(spec, _shape_of(self.schema)) if spec else None
        if self._amounts:
            self._amounts.annotate(self.schema)
        self._validator = validator_of(self.schema, checks_formats=not self._is_verbatim)
        self.shape = _shape_of(self.schema)
        self.names = frozenset(self.shape.properties)

    def normalize(self, params: JsonObject | str) -> JsonObject:
        given = parse_json(params, "params") if isinstance(params, str) else params
        value: JsonObject = given if self._is_verbatim else _repaired(given, self.shape, "params")
        check_json(value, "params")
        value = _with_whole_numbers(value) if self._is_verbatim else value
        if self._validator.is_valid(value):
            return value
        raise Invalid.of(list(self._errors_in(value)))

    def money_in(self, params: JsonObject) -> dict[Path, MoneyParam]:
        return self._amounts.money_in(params) if self._amounts else {}

    def _errors_in(self, value: JsonObject) -> Iterator[FieldError]:
        complaints = Complaints(self.schema, self.shape, value)
        first = islice(complaints.of(self._validator.iter_errors(value)), _MOST_ERRORS)
        found = dict.fromkeys((tuple(map(str, key)), fix) for key, fix in first)
        at_fault = [path for path, _ in found]
        for path, fix in found:
            note = self._amounts.note(path, value, at_fault) if self._amounts else None
            message = f"{fix}; {note}" if note else fix
            yield FieldError(field=dotted(("params", *path)), message=message)


def _shape_of(schema: JsonObject) -> Shape:
    return Shape(schema, [(schema, True)])


def _with_whole_numbers(value: Json) -> Json:
    """25.0 and 25 are one number in JSON, and must be one for twins, charges and policy too."""
    if isinstance(value, list):
        return [_with_whole_numbers(each) for each in value]
    if isinstance(value, dict):
        return {name: _with_whole_numbers(each) for name, each in value.items()}
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_IN_A_FLOAT
    return int(value) if is_whole else value


def _repaired(value: Json, shape: Shape, field: str) -> Json:
    if isinstance(value, str) and "string" not in shape.types:
        value = _read_from_text(value, shape.types, field)
    if isinstance(value, float) and value.is_integer():
        if abs(value) < _EXACT_IN_A_FLOAT:
            return int(value)
        if "integer" in shape.types and "number" not in shape.types:
            raise Invalid.at(field, "write so large an integer with no point or exponent")
    if isinstance(value, list):
        return [_repaired(each, shape.item(at), f"{field}.{at}") for at, each in enumerate(value)]
    if isinstance(value, dict):
        return _repaired_members(value, shape, field)
    return value


def _repaired_members(given: JsonObject, shape: Shape, field: str) -> JsonObject:
    members = {}
    for name, value in given.items():
        declared = shape.properties.get(name)
        if value is None and declared and declared.types and "null" not in declared.types:
            continue  # Models write null for a field that they mean to leave out.
        inner = declared or shape.others
        members[name] = _repaired(value, inner, f"{field}.{name}") if inner else value
    for name, declared in shape.properties.items():
        if name not in members and declared.defaults:
            default = deepcopy(declared.defaults[0])
            if default is not None or "null" in declared.types:
                members[name] = _repaired(default, declared, f"{field}.{name}")
    return members


def _read_from_text(text: str, types: set[str], field: str) -> Json:
    bare = text.strip()
    if types & {"integer", "number"} and (whole := _INTEGER.fullmatch(bare)):
        return int(whole[1])
    if "number" in types and _DECIMAL.fullmatch(bare):
        return float(bare) if Decimal(repr(float(bare))) == Decimal(bare) else text
    if "boolean" in types and bare.lower() in ("true", "false"):
        return bare.lower() == "true"
    if ("object" in types and bare[:1] == "{") or ("array" in types and bare[:1] == "["):
        return parse_json(bare, field)
    return text
