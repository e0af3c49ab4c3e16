"""Tells a null that a proposal gave from one by which an expression says "leave this out"."""

import re

from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.variables import Variables
from onceward.catalog.params.schemas import Shape
from onceward.contract.primitives import Json
from onceward.domain.effect.context import TooCostly, Unevaluable

# Admission refuses a NUL, so no parameter can have this value.
_MARK = "\0null"
_TESTS_FOR_NULL = re.compile(r"[=!]=\s*null\b|\bnull\s*[=!]=")


class AdmittedNulls:
    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def __call__(self, expression: Expression, variables: Variables) -> bool:
        """Whether an expression that gave null only passed on a null that the proposal gave.

        An expression that compares with null handles that case itself, so it never counts.
        """
        if not expression.reads("params") or _TESTS_FOR_NULL.search(expression.source):
            return False
        marked = _marked(variables["params"], self._shape)
        if marked != variables["params"]:
            try:
                return bool(expression.evaluate({**variables, "params": marked}) == _MARK)
            except TooCostly:  # Leaving the null out would change the call.
                raise
            except Unevaluable:
                return False
        return False


def _marked(value: Json, shape: Shape | None) -> Json:
    if isinstance(value, list):
        return [_marked(each, shape.item(at) if shape else None) for at, each in enumerate(value)]
    if isinstance(value, dict):
        return {
            name: _marked(each, shape.properties.get(name, shape.others) if shape else None)
            for name, each in value.items()
        }
    # A null that is the default may be there only because the proposal left the member out.
    is_default = shape is not None and None in shape.defaults[:1]
    return _MARK if value is None and not is_default else value
