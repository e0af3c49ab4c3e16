"""An effect's parameters as the fields of a form, and back. An untouched field changes nothing."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from onceward.catalog.effect_type import EffectType
from onceward.catalog.expressions.references import Path
from onceward.catalog.params.schemas import Shape
from onceward.console.effect.fields import Field, Kind, mark_of, with_value
from onceward.console.forms import label_of
from onceward.contract.display import money
from onceward.contract.primitives import JsonObject
from onceward.contract.problems import FieldError, Invalid, Problem

_HINTS = {Kind.LINES: "One on each line.", Kind.JSON: "Written as JSON."}
_IN_PROVIDERS_UNITS = "It counts towards the charge, in the provider's own units, such as cents."


def fields(effect_type: EffectType, params: JsonObject) -> list[Field]:
    """Amounts come first, and what is left out comes last."""
    amounts, found = effect_type.money_in(params), []
    for field in _fields_in(params, effect_type.params_shape, ()):
        field = replace(field, money=amounts.get(field.path))
        if field.kind is Kind.MONEY:
            hint = ""  # The description asks a model for minor units, which people do not type.
        elif field.kind is Kind.NUMBER and field.path[0] in effect_type.charge_params:
            hint = f"{field.hint} {_IN_PROVIDERS_UNITS}"
        else:
            hint = f"{field.hint} {_HINTS.get(field.kind, '')}"
        found.append(replace(field, hint=hint.strip()))
    return sorted(found, key=lambda field: (field.kind is not Kind.MONEY, not field.text))


def edits(offered: list[Field], form: Mapping[str, str]) -> dict[str, str]:
    """What was typed in the fields that the person changed, by their names."""
    return {
        field.name: form[field.name]
        for field in offered
        if field.name in form
        and mark_of(form[field.name]) != form.get(f"shown.{field.name}", field.mark)
    }


def params_from(effect_type: EffectType, params: JsonObject, form: Mapping[str, str]) -> JsonObject:
    offered = fields(effect_type, params)
    typed, errors = edits(offered, form), list[FieldError]()
    # Amounts are read last, and in the currency that the other fields then name.
    for field in sorted(offered, key=lambda field: field.kind is Kind.MONEY):
        text = typed.get(field.name)
        if field.kind is Kind.MONEY:
            scale = effect_type.money_in(params).get(field.path, field.money)
            if scale != field.money:
                text, field = typed.get(field.name, field.text), replace(field, money=scale)
        if text is not None:
            try:
                params = with_value(params, field.path, field.read(text))
            except Invalid as invalid:
                errors += invalid.problem.errors
    if errors:
        raise Invalid.of(errors)
    return params


def in_major_units(problem: Problem, offered: list[Field]) -> Problem:
    """The schema's limits on an amount are in its own units, which the form does not show."""
    amounts = {field.name: field.money for field in offered if field.money}
    errors = []
    for error in problem.errors:
        if scale := amounts.get(error.field):
            message = re.sub(r"; it is in [^;]*$", "", error.message)
            if not scale.is_major and (limit := re.fullmatch(r"(use \D*)(\d+)(\D*)", message)):
                message = limit[1] + money(int(limit[2]), scale.unit, scale.decimals) + limit[3]
            error = FieldError(field=error.field, message=message)
        errors.append(error)
    return problem.model_copy(update={"errors": tuple(errors)})


def _fields_in(values: JsonObject, shape: Shape, around: Path, within: str = "") -> Iterator[Field]:
    for name in {**shape.properties, **values}:
        inner, value, path = shape.at([name]), values.get(name), (*around, name)
        label = within + ((inner and inner.wording("title")) or label_of(name))
        if inner and inner.properties and isinstance(value, dict):
            yield from _fields_in(value, inner, path, f"{label}: ")
        else:
            hint = inner.wording("description") if inner else ""
            yield Field(root="params", path=path, label=label, hint=hint, value=value, shape=inner)
