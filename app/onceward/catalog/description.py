"""What a type makes of an effect's parameters: its resource, charge, identity and summary."""

from collections.abc import Callable, Sequence
from functools import partial

from onceward.catalog.expressions.expression import Expression, kind_of
from onceward.catalog.expressions.references import Path
from onceward.catalog.expressions.templates import StandIn, Text, nonempty
from onceward.catalog.expressions.variables import Variables, variables_of
from onceward.catalog.spec.type_spec import ChargeSpec, TypeSpec
from onceward.contract.currencies import Scale, stated_decimals
from onceward.contract.display import MASK
from onceward.contract.primitives import Json, JsonObject
from onceward.contract.strict_json import canonical
from onceward.contract.values import Charge
from onceward.domain.effect.context import Context, Description

_FROM_PARAMS = frozenset({("params",), ("vars",), ("effect", "params")})
_DESCRIBED = frozenset({("effect", "resource"), ("effect", "charge")})


def reads_param(expression: Expression, name: str) -> bool:
    return expression.reads("params", name) or expression.reads("effect", "params", name)


def masking(sensitive: Sequence[str]) -> StandIn:
    """Hides whatever is worked out from a sensitive parameter, and not only its plain value."""
    return lambda each: MASK if any(reads_param(each, name) for name in sensitive) else None


def _reads_only(text: Text | None, allowed: frozenset[Path]) -> bool:
    paths = (path for each in (text.expressions if text else ()) for path in each.paths)
    return all(path[:1] in allowed or path[:2] in allowed for path in paths)


class _Charge:
    def __init__(self, spec: ChargeSpec, scale: Scale) -> None:
        self._scale = scale
        written = spec.amount if isinstance(spec.amount, str) else f"${{{spec.amount}}}"
        amount, self._unit = Text("charge.amount", written), Text("charge.unit", spec.unit)
        self.amount, self.texts = amount.expressions[0], (amount, self._unit)

    def of(self, variables: Variables) -> Charge:
        amount = self.amount.evaluate(variables)
        if type(amount) is not int:
            raise self.amount.failure(f"it gave {kind_of(amount)}, where an integer is needed")
        if amount >= 2**63:
            raise self.amount.failure("a number is too large")
        unit = nonempty(self._unit, variables).upper()
        return Charge(amount=amount, unit=unit, decimals=stated_decimals(unit, self._scale))


class Describer:
    def __init__(self, name: str, spec: TypeSpec) -> None:
        self._name, self._vars, self._scale = name, spec.vars, spec.currency_decimals
        self._resource = Text("resource", spec.resource or name)
        self._charge = _Charge(spec.charge, spec.currency_decimals) if spec.charge else None
        self._charge_is_sensitive = any(map(self.charge_reads, spec.sensitive))
        self._identity = Text("unique_by", spec.unique_by) if spec.unique_by else None
        self._rejection_by = Text("rejection_by", spec.rejection_by) if spec.rejection_by else None
        self._summary = (
            Text("summary", spec.summary, masking(spec.sensitive)) if spec.summary else None
        )
        texts = [self._resource, self._identity, self._rejection_by]
        texts += self._charge.texts if self._charge else ()
        self._needs_only_params = _reads_only(self._summary, _FROM_PARAMS | _DESCRIBED) and all(
            _reads_only(each, _FROM_PARAMS) for each in texts
        )

    def charge_reads(self, param: str) -> bool:
        return self._charge is not None and reads_param(self._charge.amount, param)

    def describe(self, context: Context) -> Description:
        return self._describe(partial(variables_of, context, self._vars))

    def describe_ahead(self, params: JsonObject) -> Description | None:
        def variables_with(**described: Json) -> Variables:
            effect = {"params": params, **described}
            return {"params": params, "vars": self._vars, "scale": self._scale, "effect": effect}

        return self._describe(variables_with) if self._needs_only_params else None

    def _describe(self, variables_with: Callable[..., Variables]) -> Description:
        resource = nonempty(self._resource, variables_with())
        variables = variables_with(resource=resource)
        charge = self._charge.of(variables) if self._charge else None
        identity = self._identity.value(variables) if self._identity else None
        if not (identity is None or isinstance(identity, str)):
            identity = canonical(identity)
        summary = self._summarize(variables_with, resource, charge)
        return Description(
            resource=resource,
            summary=summary,
            charge=charge,
            identity=identity,
            rejection_by=self._rejection_values(variables),
        )

    def _rejection_values(self, variables: Variables) -> tuple[str, ...]:
        given = self._rejection_by.value(variables) if self._rejection_by else None
        values = given if isinstance(given, list) else [given]
        return tuple(canonical(each) for each in values if each is not None)

    def _summarize(
        self, variables_with: Callable[..., Variables], resource: str, charge: Charge | None
    ) -> str:
        if self._summary:
            charged = charge.model_dump() if charge else None
            return self._summary.text(variables_with(resource=resource, charge=charged))
        summary = self._name
        if charge:
            summary += f" of {MASK if self._charge_is_sensitive else charge}"
        return summary if resource == self._name else f"{summary} for {resource}"
