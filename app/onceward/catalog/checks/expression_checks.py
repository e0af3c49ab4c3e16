"""Finds, before any effect does, the expressions that could never be evaluated."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from onceward.catalog.description import reads_param
from onceward.catalog.expressions.expression import Expression, Malformed
from onceward.catalog.expressions.places import SUMMARY, Place
from onceward.catalog.expressions.references import PRESENCE, Path, reaches_dependency_result
from onceward.catalog.expressions.templates import Text
from onceward.catalog.expressions.variables import EFFECT_FIELDS
from onceward.catalog.faults import Key, Mistake, dotted, suggest
from onceward.catalog.kinds import executor_of, executors
from onceward.catalog.params.schemas import Shape
from onceward.catalog.spec.type_spec import TypeSpec
from onceward.contract.primitives import Json
from onceward.contract.spelling import closest

_VARIABLES = (
    *("params", "vars", "now", "effect", "after", "result"),
    *("facts", "recent", "response", "object", "event", "tenant"),
)


@dataclass(frozen=True, slots=True)
class Declared:
    """A type, with what is known of the names that it declares."""

    spec: TypeSpec
    params: Shape | None
    """None when the schema is at fault, which another check reports."""
    faulty_keys: frozenset[str]
    """The keys of the type that have faults, so that what they declare is not known."""


class ExpressionChecker:
    """Checks the expressions of one type, or of a rule or budget that covers several."""

    def __init__(self, own: Sequence[Declared], catalog: Mapping[str, Declared]) -> None:
        self._own, self._catalog = own, catalog

    def condition(self, key: Key, written: str | None, place: Place) -> Iterator[Mistake]:
        try:
            if written is not None:
                yield from self._check(key, Expression(dotted(key), written), place)
        except Malformed as error:
            yield key, str(error)

    def template(self, key: Key, written: Json, place: Place) -> Iterator[Mistake]:
        if isinstance(written, dict | list):
            for name, each in written.items() if isinstance(written, dict) else enumerate(written):
                if "${" in str(name):
                    yield (*key, name), "write the name out: only values may hold ${…}"
                yield from self.template((*key, name), each, place)
        elif isinstance(written, str):
            try:
                for expression in Text(dotted(key), written).expressions:
                    yield from self._check(key, expression, place)
            except Malformed as error:
                yield key, str(error)

    def _check(self, key: Key, expression: Expression, place: Place) -> Iterator[Mistake]:
        misread = [
            message
            for path in sorted(expression.paths)
            if (
                message := self._misplaced(path, place)
                or self._unread(path)
                or self._misspelt(path)
            )
        ]
        exposed = [
            f"{name} is sensitive, and this value is shown unmasked; use something else"
            for name in self._exposed_by(expression, place)
        ]
        return ((key, message) for message in misread or exposed)

    def _exposed_by(self, expression: Expression, place: Place) -> Iterator[str]:
        for each in self._own:
            if place.public:
                yield from (name for name in each.spec.sensitive if reads_param(expression, name))
            elif place is SUMMARY:  # A summary masks only the parameters of its own type.
                for name, type_name in each.spec.after.items():
                    for dependency in self._declared([type_name]):
                        for param in dependency.spec.sensitive:
                            if expression.reads("after", name, "params", param):
                                yield f"after.{name}.params.{param}"

    def _misplaced(self, path: Path, place: Place) -> str | None:
        variable = path[0]
        if variable not in _VARIABLES:
            params = {name for each in self._own if each.params for name in each.params.properties}
            if variable in params:
                return f"there is no variable {variable}; did you mean params.{variable}?"
            if near := closest(variable, place.variables):
                return f"there is no variable {variable}; did you mean {near}?"
            return (
                f"there is no variable {variable}; put text in quotes, or {_use(place.variables)}"
            )
        if variable not in place.variables:
            return f"{variable} does not exist here; {_use(place.variables)}"
        withheld = EFFECT_FIELDS.keys() - place.effect_fields
        if variable == "effect" and withheld and (len(path) == 1 or path[1] in withheld):
            allowed = (f"effect.{name}" for name in place.effect_fields)
            return f"{dotted(path[:2])} is not fixed when this is worked out; {_use(allowed)}"
        if variable == "after" and place.only_dependency_ids and path[2:] != ("id",):
            return f"{dotted(path[:3])} is not fixed when this is worked out; use after.NAME.id"
        if reaches_dependency_result(path) and not place.dependency_results:
            return (
                "only request, recovery and evidence may read a dependency's result; "
                "name another of its fields, such as after.NAME.params"
            )
        return None

    def _unread(self, path: Path) -> str | None:
        """Every type must declare a fact, or its effects would all count under no name."""
        if path[0] != "facts":
            return None
        if len(path) == 1:
            return "name one fact, as in facts.customer"
        for name, each in self._catalog.items():
            declared = each.spec.precondition.facts if each.spec.precondition else {}
            is_known = each in self._own and "precondition" not in each.faulty_keys
            if is_known and path[1] not in declared:
                near = closest(path[1], declared)
                fix = "declare it under precondition.facts, or leave the type out of types"
                fix = f"did you mean facts.{near}?" if near else fix
                return f"the type {name} has no fact {path[1]}; {fix}"
        return None

    def _misspelt(self, path: Path) -> str | None:
        if not self._own:
            return None
        path = path[:-1] if path[-1] == PRESENCE else path
        for depth in range(1, len(path)):
            known = self._members(path[:depth])
            if known is not None and path[depth] not in known:
                prefix = dotted(path[:depth])
                choices = {name: f"{prefix}.{name}" for name in known}
                near = closest(path[depth], known)
                if near:
                    fix = f"did you mean {choices[near]}?"
                else:  # Another parameter means something else, so none is offered.
                    fix = "" if "params" in path[:depth] else suggest("", choices.values(), "")
                return f"there is no {dotted(path[: depth + 1])}; {fix or 'declare or remove it'}"
        if path[:2] == ("response", "headers") and path[2:] and path[2] != path[2].lower():
            return f"write the header's name in lower case: {path[2].lower()}"
        return None

    def _members(self, path: Path) -> Collection[str] | None:
        """What the value at the path can hold, or None if that is not known beforehand."""
        if path[0] in ("vars", "after") and any(path[0] in each.faulty_keys for each in self._own):
            return None
        match path:
            case ["effect"]:
                return EFFECT_FIELDS
            case ["effect", *rest]:
                return _effect_members(tuple(rest), self._own)
            case ["params" | "result", *_]:
                return _effect_members(path, self._own)
            case ["vars"]:
                return {name for each in self._own for name in each.spec.vars}
            case ["recent"]:
                return ("amount", "count")
            case ["tenant"]:
                return ("name", "vars")
            case ["response"]:
                return _response_fields(self._own)
            case ["after"]:
                return {name for each in self._own for name in each.spec.after}
            case ["after", _]:
                return EFFECT_FIELDS
            case ["after", name, *rest]:
                types = self._declared(each.spec.after.get(name, "") for each in self._own)
                return _effect_members(tuple(rest), types) if types else None
        return None

    def _declared(self, names: Iterable[str]) -> list[Declared]:
        return [self._catalog[name] for name in names if name in self._catalog]


def _response_fields(types: Sequence[Declared]) -> set[str]:
    """If the types' own kinds have no `response`, a misspelling of any other kind's is named."""
    own = [executor_of(type(each.spec.request)) for each in types]
    kinds = [each for each in own if each.response_fields] or executors().values()
    return {name for executor in kinds for name in executor.response_fields}


def _effect_members(path: Path, types: Sequence[Declared]) -> Collection[str] | None:
    match path:
        case ["charge"]:
            return ("amount", "unit")
        case ["result"] if not any(each.faulty_keys & {"result", "request"} for each in types):
            return {name for each in types for name in each.spec.result_names}
        case ["params", *steps]:
            shapes = [each.params for each in types]
            for step in steps:
                shapes = [_member(shape, step) for shape in shapes if _may_hold(shape, step)]
            closed = [each for each in shapes if each and not each.is_open and not each.is_list]
            if len(closed) == len(shapes):
                return {name for shape in closed for name in shape.properties}
    return None


def _may_hold(shape: Shape | None, name: str) -> bool:
    return not shape or shape.is_list or shape.is_open or name in shape.properties


def _member(shape: Shape | None, name: str) -> Shape | None:
    return shape.properties.get(name) if shape else None


def _use(names: Iterable[str]) -> str:
    return f"use {', '.join(sorted(names))}"
