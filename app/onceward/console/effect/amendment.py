"""An effect's parameters as the fields of a form, and back. An untouched field changes nothing."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from onceward.contract.display import is_invisible
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.problems import Invalid
from onceward.contract.strict_json import parse_json
from onceward.ledger.queries.effect_detail import EffectDetail

_WHOLE_NUMBER = re.compile(r"\s*-?[0-9]+\s*")


@dataclass(frozen=True, slots=True)
class Field:
    param: str
    text: str
    is_json: bool
    """True if the value is edited as JSON: it is not text, or it has invisible characters."""
    is_amount: bool
    hint: str

    @property
    def name(self) -> str:
        return f"params.{quote(self.param, safe='')}"


def fields(detail: EffectDetail) -> list[Field]:
    declared = detail.schema.get("properties", {})
    return [_field(detail, name) for name in {**detail.effect.params, **declared}]


def params_from(detail: EffectDetail, form: Mapping[str, str]) -> JsonObject:
    params = dict(detail.effect.params)
    for field in fields(detail):
        typed = form.get(field.name, field.text)
        if typed == field.text:
            continue
        if not typed.strip():
            params.pop(field.param, None)
        elif field.is_amount and not _WHOLE_NUMBER.fullmatch(typed):
            # The type would take 45.00 as 45, a hundredth of what a person means by it.
            raise Invalid.at(field.name, f"write digits only. {field.hint}")
        else:
            params[field.param] = parse_json(typed, field.name) if field.is_json else typed
    return params


def _field(detail: EffectDetail, name: str) -> Field:
    value, charge = detail.effect.params.get(name, ""), detail.effect.charge
    is_json = not isinstance(value, str) or any(map(is_invisible, value))
    if charge and name in detail.charge_params and type(value) is int and value == charge.amount:
        hint = f"In the smallest unit: {value} is {charge}."
        return Field(name, str(value), is_json, True, hint)
    hint = "Written as JSON." if is_json and not isinstance(value, int | float) else ""
    return Field(name, _as_json(value) if is_json else value, is_json, False, hint)


def _as_json(value: Json) -> str:
    written = json.dumps(value, ensure_ascii=False, indent=2)
    return "".join(json.dumps(each)[1:-1] if is_invisible(each) else each for each in written)
