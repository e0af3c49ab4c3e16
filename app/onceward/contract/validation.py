"""Turns pydantic's validation errors into ones that name the field and the fix."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from onceward.contract.problems import FieldError, Invalid
from onceward.contract.strict_json import field_name

Model = TypeVar("Model", bound=BaseModel)

_MOST_ERRORS = 20
_FIXES = {
    "missing": "it is required",
    "extra_forbidden": "there is no such field; remove it, or check its spelling",
    "model_type": "send a JSON object",
    "model_attributes_type": "send a JSON object",
    "timezone_aware": "write the time with its zone, such as 2030-01-31T09:00:00Z",
}


def validated(model: type[Model], value: object) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise invalid_from(error.errors(include_url=False)) from None


def invalid_from(errors: Iterable[Mapping[str, Any]]) -> Invalid:
    named = [
        FieldError(field=field_name(error["loc"]) or "body", message=_fix(error))
        for error in islice(errors, _MOST_ERRORS)
    ]
    return Invalid.of(named)


def _fix(error: Mapping[str, Any]) -> str:
    if error["type"] == "string_pattern_mismatch" and "\0" in str(error["input"]):
        return "remove the NUL character"
    message: str = error["msg"].removeprefix("Value error, ")
    return _FIXES.get(error["type"], message[0].lower() + message[1:])
