"""Finds the expressions that would cost too much with parameters that their schema allows."""

from collections.abc import Iterator

from onceward.catalog.effect_type import EffectType
from onceward.catalog.expressions.expression import Expression
from onceward.catalog.expressions.places import conditions_of, templates_of
from onceward.catalog.expressions.templates import Text
from onceward.catalog.faults import Key, Mistake
from onceward.catalog.params.schemas import Shape
from onceward.catalog.spec.config import Config
from onceward.contract.primitives import Json

_ASSUMED_ITEMS, _ASSUMED_INNER_ITEMS = 3000, 10
"""The lengths assumed where `maxItems` is missing: of a list, and of a list inside a list."""
_MOST_ITEMS, _DEEPEST = 250_000, 6
_TEXT = "x" * 24


def too_costly(config: Config) -> Iterator[Mistake]:
    for name, spec in config.types.items():
        if limited := [each for each in _expressions_for(config, name) if each[1].is_limited]:
            params = _longest(EffectType(name, spec).params_shape, _ASSUMED_ITEMS, _DEEPEST)
            variables = {"params": params, "vars": spec.vars, "effect": {"params": params}}
            for key in dict.fromkeys(key for key, each in limited if each.is_too_costly(variables)):
                yield (
                    key,
                    f"the schema of {name} allows lists that are too long for this expression, "
                    "and proposals with them would be refused; give the lists a lower `maxItems`, "
                    "or simplify the expression",
                )


def _expressions_for(config: Config, name: str) -> Iterator[tuple[Key, Expression]]:
    for key, written, _ in templates_of(config.types[name]):
        yield from _in_template(("types", name, *key), written)
    for key, written, _ in conditions_of(config.types[name]):
        if written:
            yield ("types", name, *key), Expression("", written)
    for at, rule in enumerate(config.policy):
        if rule.covers(name):
            yield ("policy", at, "when"), Expression("", rule.when)
            yield from _in_template(("policy", at, "per"), rule.per)
    for at, budget in enumerate(config.budgets):
        if budget.covers(name):
            yield from _in_template(("budgets", at, "per"), budget.per)


def _in_template(key: Key, written: Json) -> Iterator[tuple[Key, Expression]]:
    if isinstance(written, str):
        yield from ((key, each) for each in Text("", written).expressions)
    elif isinstance(written, dict | list):
        for each in written.values() if isinstance(written, dict) else written:
            yield from _in_template(key, each)


def _longest(shape: Shape, assumed_items: int, depth: int) -> Json:
    """A value with every declared member, whose lists are as long as they may be."""
    if depth and shape.is_list:
        item = _longest(shape.item(0), _ASSUMED_INNER_ITEMS, depth - 1)
        return [item] * min(shape.most_items or assumed_items, _MOST_ITEMS)
    members = shape.properties.items() if depth else ()
    return {name: _longest(each, assumed_items, depth - 1) for name, each in members} or _TEXT
