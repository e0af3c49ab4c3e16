"""Says which unit a charged parameter is in, so that nobody writes 25 for 25.00 USD.

The scale is found by trying the charge on a sample, since any expression may stand there.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.references import PRESENCE, Path, value_at
from onceward.catalog.expressions.templates import Text
from onceward.catalog.params.schemas import Shape
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.currencies import decimals_of, stated_decimals
from onceward.contract.display import money
from onceward.contract.primitives import Json, JsonObject
from onceward.domain.effect.context import Unevaluable

_SAMPLE = 2500
_USUAL_CURRENCIES = ("USD", "JPY")
_MINOR_UNITS_IN_ONE = (10, 100, 1000, 10_000)
_NUMERIC = frozenset({"integer", "number"})
_UNKNOWN_SCALE = "it counts towards a charge, and if that is in cents then 25.00 is written 2500"


@dataclass(frozen=True, slots=True)
class _Example:
    shown: str
    """What the sample is worth, such as `25.00 USD`."""

    @property
    def unit(self) -> str:
        return self.shown.partition(" ")[2]

    @property
    def in_one(self) -> Decimal:
        """How many of the parameter make one of the unit."""
        return _SAMPLE / Decimal(self.shown.partition(" ")[0].replace(",", ""))


@dataclass(frozen=True, slots=True)
class MoneyParam:
    """A parameter that is an amount of money."""

    unit: str
    decimals: int
    is_major: bool
    """True if 25.00 is written as 25.00, and not as 2500."""


class Amounts:
    """The parameters from which a type's charge is worked out."""

    def __init__(self, spec: TypeSpec, shape: Shape) -> None:
        self._spec, self._shape = spec, shape
        self.paths: list[Path] = []
        if spec.charge and isinstance(spec.charge.amount, str):
            self._amount = Text("charge.amount", spec.charge.amount).expressions[0]
            self._unit = Text("charge.unit", spec.charge.unit)
            self._unit_paths = _params_read_by(self._unit.expressions)
            self.paths = [
                path
                for path in _params_read_by([self._amount, *self._unit.expressions])
                if path not in self._unit_paths and self._types_at(path) & {*_NUMERIC, "string"}
            ]

    def note(self, path: Path, given: JsonObject, at_fault: Iterable[Path] = ()) -> str | None:
        """The unit of the amount at the path, with an example, in the unit given if it is valid."""
        if path not in self.paths:
            return None
        unusable = {*at_fault, *((name,) for name in self._spec.sensitive)}
        is_usable = not any(p[: len(bad)] == bad for p in self._unit_paths for bad in unusable)
        chosen = {each: value_at(given, each) for each in self._unit_paths}
        example = self._example(path, chosen) if is_usable else None
        examples = [example] if example else self._usual_examples(path)
        scales = {each.in_one for each in examples}
        if not examples or not scales <= {1, *_MINOR_UNITS_IN_ONE}:
            is_misread = isinstance(value_at(given, path), str | float)
            return _UNKNOWN_SCALE if is_misread and self._types_at(path) & _NUMERIC else None
        worth = f"{_SAMPLE} is {' or '.join(each.shown for each in examples)}"
        if scales != {1}:
            return f"it is in minor units, such as cents, so {worth}"
        return f"it is in {examples[0].unit if len(examples) == 1 else 'whole units'}, so {worth}"

    def money_in(self, given: JsonObject) -> dict[Path, MoneyParam]:
        """The parameters that are plainly money, in the currency that `given` names."""
        found = {}
        for path in self.paths:
            example = self._example(
                path, {each: value_at(given, each) for each in self._unit_paths}
            )
            if not example or example.in_one not in (1, *_MINOR_UNITS_IN_ONE):
                continue
            unit = example.unit
            usual = decimals_of(unit, stated_decimals(unit, self._spec.currency_decimals))
            if usual is not None:
                is_major = example.in_one == 1 and self._types_at(path) != {"integer"}
                decimals = usual if is_major else example.in_one.adjusted()
                found[path] = MoneyParam(unit, decimals, is_major)
        return found

    def annotate(self, schema: JsonObject) -> None:
        """Puts each note in the description of its field, or of the nearest one around it."""
        for path in self.paths:
            inner, rest = schema, path
            while rest and isinstance(inner.get("properties", {}).get(rest[0]), dict):
                inner, rest = inner["properties"][rest[0]], rest[1:]
            if not rest and inner.get("type") == "number" and self._needs_integer(path):
                inner["type"] = "integer"  # Otherwise the text 25.00 would be read as 25.
            described = inner.get("description", "")
            note = self.note(path, {})
            if note and f"{_SAMPLE} is " not in described:
                sentence = f"For {'.'.join(rest)}: {note}." if rest else f"I{note[1:]}."
                inner["description"] = f"{described} {sentence}".lstrip()

    def _usual_examples(self, path: Path) -> list[_Example]:
        """One example for each scale among the units that the type may be given."""
        is_named_whole = self._unit.alone or not self._unit_paths
        units: list[Json] = [*_USUAL_CURRENCIES] if is_named_whole else []
        if len(self._unit_paths) == 1 and (shape := self._shape.at(self._unit_paths[0])):
            units = shape.choices or units
        examples = (self._example(path, dict.fromkeys(self._unit_paths, unit)) for unit in units)
        by_scale: dict[Decimal, _Example] = {}
        for example in filter(None, examples):
            by_scale.setdefault(example.in_one, example)
        return list(by_scale.values())

    def _example(self, path: Path, unit: dict[Path, Json]) -> _Example | None:
        """There is an example only if the charge grows in step with the parameter."""
        try:
            base, once, twice = (self._charge(path, n * _SAMPLE, unit) for n in range(3))
            name = self._unit.text(self._variables(unit)).upper()
        except Unevaluable:
            return None
        is_in_step = once > base and twice - once == once - base
        is_a_name = 0 < len(name) <= 32 and name.isprintable()
        worth = money(once - base, name, stated_decimals(name, self._spec.currency_decimals))
        return _Example(worth) if is_in_step and is_a_name else None

    def _needs_integer(self, path: Path) -> bool:
        unit: dict[Path, Json] = dict.fromkeys(self._unit_paths, _USUAL_CURRENCIES[0])
        try:
            self._charge(path, _SAMPLE + 0.5, unit)
        except Unevaluable:
            return self._example(path, unit) is not None
        return False

    def _charge(self, path: Path, sample: float, unit: dict[Path, Json]) -> int:
        amounts = {
            each: number if self._types_at(each) & _NUMERIC else str(number)
            for each, number in (dict.fromkeys(self.paths, 0) | {path: sample}).items()
        }
        charge = self._amount.evaluate(self._variables(amounts | unit))
        if type(charge) is not int:
            raise self._amount.failure("it gave no integer")
        return charge

    def _variables(self, values: dict[Path, Json]) -> JsonObject:
        params: JsonObject = {}
        for (*steps, name), value in values.items():
            inner = params
            for step in steps:
                inner = inner.setdefault(step, {})
            inner[name] = value
        return {"params": params, "vars": self._spec.vars, "scale": self._spec.currency_decimals}

    def _types_at(self, path: Path) -> set[str]:
        shape = self._shape.at(path)
        return shape.types if shape else set()


def _params_read_by(expressions: Iterable[Expression]) -> list[Path]:
    """The paths of the parameters that are read. Of two nested paths, the longer is kept."""
    read = {path[1:] for each in expressions for path in each.paths if path[0] == "params"}
    read = {path for path in read if path and path[-1] != PRESENCE}
    return sorted(p for p in read if not any(p != q and q[: len(p)] == p for q in read))
