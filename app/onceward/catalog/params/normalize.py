"""Normalizes a proposal's parameters: defaults, repairs that lose nothing, and validation."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from jsonschema_rs import Draft202012Validator, ReferencingError, ValidationError

from onceward.catalog.expressions.references import Path
from onceward.catalog.params import formats
from onceward.catalog.params.amounts import Amounts, MoneyParam
from onceward.catalog.params.errors import Complaint, Complaints
from onceward.catalog.params.first_error import FITS_NO_FORM, stopping_early
from onceward.catalog.params.openapi_schemas import apply_discriminators, translated
from onceward.catalog.params.recursion import forks_of, with_tags_first
from onceward.catalog.params.repairs import repaired, with_whole_numbers
from onceward.catalog.params.schemas import Shape, as_object, closed
from onceward.catalog.params.sizes import Allowance
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.frames import without_frames
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import FieldError, Invalid
from onceward.contract.strict_json import check_json, field_name, parse_json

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

    def normalize(self, params: JsonObject | str, allowance: Allowance | None = None) -> JsonObject:
        allowance = allowance or Allowance()
        given = parse_json(params, "params") if isinstance(params, str) else params
        value: JsonObject = given if self._is_verbatim else repaired(given, self.shape, allowance)
        check_json(value, "params")
        value = with_whole_numbers(value) if self._is_verbatim else value
        checked = with_tags_first(value) if self._forks > 1 else value
        if self._validator.is_valid(checked):
            return value
        complaints = Complaints(self.schema, self.shape, value)
        if allowance.take_to_explain(value, self._forks):
            found = list(islice(complaints.of(self._validator.iter_errors(value)), _MOST_ERRORS))
        else:
            error = self._first_error(checked)
            found = [complaints.first_of(error) if error else ((), FITS_NO_FORM)]
        raise Invalid.of(list(self._worded(found, value)))

    def money_in(self, params: JsonObject) -> dict[Path, MoneyParam]:
        return self._amounts.money_in(params) if self._amounts else {}

    def _first_error(self, value: JsonObject) -> ValidationError | None:
        try:
            if self._early_validator:
                self._early_validator.validate(value)
        except ValidationError as error:
            return without_frames(error)
        return None

    @cached_property
    def _forks(self) -> int:
        return forks_of(self.schema)

    @cached_property
    def _early_validator(self) -> Draft202012Validator | None:
        """There is none if a `$ref` points into an alternative, since those have been moved."""
        with suppress(ValidationError, ReferencingError):
            return validator_of(stopping_early(self.schema), checks_formats=not self._is_verbatim)
        return None

    def _worded(self, complaints: list[Complaint], value: JsonObject) -> Iterator[FieldError]:
        found = dict.fromkeys((tuple(map(str, key)), fix) for key, fix in complaints)
        at_fault = [path for path, _ in found]
        for path, fix in found:
            note = self._amounts.note(path, value, at_fault) if self._amounts else None
            message = f"{fix}; {note}" if note else fix
            yield FieldError(field=field_name(("params", *path)), message=message)


def _shape_of(schema: JsonObject) -> Shape:
    return Shape(schema, [(schema, True)])
