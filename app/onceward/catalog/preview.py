"""What an effect will send, and what its parameters are worth, for the people who decide on it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from onceward.catalog.calls.email import Email
from onceward.catalog.description import reads_param
from onceward.catalog.effect_type import EffectType
from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.references import reaches_dependency_result
from onceward.catalog.expressions.templates import parts_of
from onceward.catalog.expressions.variables import variables_of
from onceward.contract.display import MASK
from onceward.domain.effect.context import Context, Unevaluable

_MONEY_OF_A_PARAM = re.compile(r"money\(\s*params\.(\w+)\s*,[^()]*\)")


@dataclass(frozen=True, slots=True)
class Preview:
    """It evaluates nothing until it is asked, so that no transaction waits for a large email."""

    effect_type: EffectType
    context: Context
    masked: frozenset[str]
    """The parameters that the viewer may not see."""
    masked_after: Mapping[str, frozenset[str] | None]
    """The same for each dependency. None if the viewer may see nothing of it."""

    def email(self) -> Email | None:
        """Raises `Unevaluable` if the request cannot be rendered."""
        effect, executor = self.context.effect, self.effect_type.executor
        if effect.erased:
            return None
        sees_all = not self.masked and all(
            each == frozenset() for each in self.masked_after.values()
        )
        if effect.call and sees_all:
            return executor.email_in(executor.call_model.model_validate(effect.call))
        render = self.effect_type.compile("request", self.effect_type.spec.request, self._stand_in)
        return executor.email_in(render(variables_of(self.context, self.effect_type.vars)))

    def money(self) -> dict[str, str]:
        """In major units, each parameter that the type charges or that its summary calls money."""
        effect, effect_type = self.context.effect, self.effect_type
        found = {
            name: str(effect.charge)
            for name in effect_type.charge_params
            if effect.charge
            and type(value := effect.params.get(name)) is int
            and value == effect.charge.amount
        }
        for part in parts_of(effect_type.spec.summary or ""):
            if isinstance(part, Expression) and (match := _MONEY_OF_A_PARAM.fullmatch(part.source)):
                with suppress(Unevaluable):
                    if not self._stand_in(part):
                        variables = variables_of(self.context, effect_type.vars)
                        found[match[1]] = str(part.evaluate(variables))
        return {name: text for name, text in found.items() if name not in self.masked}

    def _stand_in(self, expression: Expression) -> str | None:
        if any(reads_param(expression, name) for name in self.masked):
            return MASK
        for name, masked in self.masked_after.items():
            if not expression.reads("after", name):
                continue
            hidden = (expression.reads("after", name, "params", each) for each in masked or ())
            if masked is None or any(hidden):
                return MASK
            reads_result = any(map(reaches_dependency_result, expression.paths))
            if reads_result and self.context.after[name].result is None:
                return f"[filled in once {name} is done]"
        return None
