"""The members of an effect's result as the fields of a verdict's form, and back."""

from collections.abc import Mapping

from onceward.catalog.expressions.references import value_at
from onceward.console.effect.fields import Field, Kind, with_value
from onceward.console.forms import label_of
from onceward.contract.primitives import JsonObject
from onceward.contract.views import Effect
from onceward.ledger.queries.step_inputs import StepInputs


def fields(inputs: StepInputs, effect: Effect) -> list[Field]:
    """A result has no schema. A member is text, unless a parameter of its name says otherwise."""
    amounts = inputs.type.money_in(effect.params)
    return [
        Field(
            root="result",
            path=path,
            label=label_of(".".join(path)),
            hint=f"Needed by {' and '.join(readers)}." if readers else "",
            value=value_at(effect.result, path),
            shape=inputs.type.params_shape.properties.get(path[0]) if len(path) == 1 else None,
            money=amounts.get(path),
        )
        for path, readers in inputs.result_readers.items()
    ]


def result_from(inputs: StepInputs, effect: Effect, form: Mapping[str, str]) -> JsonObject | None:
    result = effect.result or {}
    for field in fields(inputs, effect):
        typed = form.get(field.name, field.text)
        if typed != field.text:
            value = field.read(typed.strip() if field.kind is Kind.TEXT else typed)
            result = with_value(result, field.path, value)
    return result or None


def left_out(inputs: StepInputs, effect: Effect) -> str | None:
    """Says what will need a member that the result lacks."""
    lacks = [
        f"{label_of('.'.join(path))} is left out, and {' and '.join(readers)} will need it."
        for path, readers in inputs.result_readers.items()
        if readers and value_at(effect.result, path) is None
    ]
    return " ".join([*lacks[:3], "Resolve it again to add that."]) if lacks else None
