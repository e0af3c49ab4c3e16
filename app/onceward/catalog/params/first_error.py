"""Finds the first error in parameters that are too large to be searched for all of them."""

from copy import deepcopy

from onceward.catalog.params.schemas import every_schema
from onceward.contract.primitives import Json, JsonObject

FITS_NO_FORM = "it fits none of the forms that the type's schema allows"
_NULL = {"type": "null"}


def stopping_early(schema: JsonObject) -> JsonObject:
    """A copy that refuses nothing more, and has no `anyOf` or `oneOf` that reports errors.

    Even when it is asked for one error, the validator collects every error of every alternative.
    It collects none for the test of an `if`.
    """
    copy = deepcopy(schema)
    for _, each in list(every_schema(copy)):
        for keyword in ("anyOf", "oneOf"):
            if keyword in each:
                each.setdefault("allOf", []).append(_as_condition(keyword, each.pop(keyword)))
    return copy


def _as_condition(keyword: str, branches: list[Json]) -> JsonObject:
    others = [each for each in branches if each != _NULL]
    if len(branches) == 2 and len(others) == 1:  # An optional value's error is that of its form.
        return {"if": _NULL, "else": others[0]}
    return {"if": {keyword: branches}, "else": {"not": {"description": FITS_NO_FORM}}}
