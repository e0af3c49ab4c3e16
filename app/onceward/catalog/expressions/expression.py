"""CEL expressions, compiled once. They hold no state, so any thread may evaluate them."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import cel

from onceward.catalog.expressions import cost, functions, rewriting, syntax
from onceward.catalog.expressions.references import Path, has_loop, paths_in
from onceward.catalog.expressions.variables import Record, SharedVariables, Variables
from onceward.catalog.faults import suggest
from onceward.contract.display import clipped
from onceward.domain.effect.context import TooCostly, Unevaluable

_Selection = dict[str, "_Selection"]
"""The members to take from a map. Empty means all of it."""

_SYNTAX_ERROR = re.compile(r"ERROR: <input>:\d+:(\d+): (?:Syntax error: )?(.*?)(?: expecting|\n|$)")
_FAILED_FUNCTION = re.compile(r"(?:Function|Undefined variable or function:) '_?([\w.]+)'")
_TOO_COSTLY = (
    "it would cost more than an expression may, with lists or texts as long as these; "
    "shorten them, or simplify the expression"
)
_LONGEST = 4000
_SHOWN = 120


class Malformed(ValueError):
    """An expression or template cannot be compiled. The message gives the fix."""


class Expression:
    def __init__(self, key: str, source: str) -> None:
        self.key, self.source = key, source.strip()
        self._program = _compile(self.source)
        self.paths = frozenset(paths_in(self.source))
        self._selection = _selection_of(self.paths)
        called = {name for name in self._program.functions() if name[0].isalpha()}
        if unknown := min(called - functions.KNOWN, default=None):
            fix = suggest(unknown, functions.KNOWN, "use one of CEL's own, get, unix or money")
            raise Malformed(f"there is no function {unknown}; {fix}")
        self._functions = {
            name: function
            for name, function in functions.ADDED.items()
            if name.rpartition(".")[2] in called
        }
        self._on_a_scale = functions.ON_A_SCALE & self._functions.keys()
        self.is_limited = has_loop(self.source) or bool(called & cost.REPEATING)
        """Any other expression costs about as much as reading its values, so it is not checked."""
        self._rewritten: tuple[syntax.Node, rewriting.Rewriting] | None = None
        if self.is_limited or "matches" in called:
            self._rewrite()
        self._inputs = repr((sorted(self.paths), sorted(self._functions), bool(self._rewritten)))
        """Expressions that have this in common can be given the same `cel.Context`."""
        steps = tuple(self.source.split("."))
        self._plain_path = steps if self.paths == {steps} else None

    def reads(self, *path: str) -> bool:
        """Whether it may read the value at the path, a part of it, or something that holds it."""
        return any(own[: len(path)] == path[: len(own)] for own in self.paths)

    def evaluate(self, variables: Variables) -> Any:
        try:
            if self._plain_path:
                return _whole(_follow(variables, self._plain_path))
            if self.is_limited or type(variables) is not SharedVariables:
                return self._program.execute(self._context(variables))
            if (context := variables.converted.get(self._inputs)) is None:
                context = variables.converted[self._inputs] = self._context(variables)
            return self._program.execute(context)
        except (KeyboardInterrupt, SystemExit, TooCostly):
            raise
        except BaseException as error:  # A panic in the library's Rust is no Exception.
            raise self.failure(self._reason(error)) from None

    def holds(self, variables: Variables) -> bool:
        value = self.evaluate(variables)
        if not isinstance(value, bool):
            raise self.failure(f"it gave {kind_of(value)}, where true or false is needed")
        return value

    def is_too_costly(self, variables: Variables) -> bool:
        return self._exceeds_limit(_select(variables, self._selection))

    def failure(self, reason: str, kind: type[Unevaluable] = Unevaluable) -> Unevaluable:
        return kind(f"{self.key}: cannot evaluate `{_shortened(self.source)}`: {reason}")

    def _rewrite(self) -> None:
        try:
            tree = syntax.parse(self.source)
            rewritten = rewriting.Rewriting(tree)
        except RecursionError:
            raise Malformed("the expression is nested too deeply; simplify it") from None
        except ValueError:
            raise Malformed("CEL's messages are not supported; write a map") from None
        self._rewritten, self._program = (tree, rewritten), _program_of(rewritten.source)

    def _exceeds_limit(self, selected: Variables) -> bool:
        if not (self.is_limited and self._rewritten):
            return False
        return not cost.is_within_limit(*self._rewritten, selected)

    def _context(self, variables: Variables) -> cel.Context:
        # Handing a value to the library copies it, so it gets only what will be read.
        selected = _select(variables, self._selection)
        given = self._functions
        if self._on_a_scale and (scale := variables.get("scale")):
            given = given | {name: partial(given[name], scale=scale) for name in self._on_a_scale}
        if self._rewritten:
            if self._exceeds_limit(selected):
                raise self.failure(_TOO_COSTLY, TooCostly)
            given = given | rewriting.helpers()
        return cel.Context(selected, given)

    def _reason(self, error: BaseException) -> str:
        """Describes an error without the library's message, which may quote a sensitive value."""
        match error:
            case KeyError(args=[str(name)]) if any(name in path for path in self.paths):
                return f"{name} is missing"
            case LookupError():
                return "a member or an item that it reads is missing"
            case ZeroDivisionError():
                return "it divides by zero"
            case OverflowError():
                return "a number is too large"
            case TypeError():
                return "a value is null or of the wrong type"
            case RuntimeError() if function := _FAILED_FUNCTION.match(str(error)):
                if takes := functions.TAKES.get(function[1]):
                    return f"{function[1]}() takes {takes}"
                return f"{function[1]}() cannot take these arguments"
        return "a value is not one that it can work with"


def kind_of(value: object) -> str:
    kinds = {
        type(None): "null",
        bool: "a boolean",
        int: "an integer",
        float: "a decimal number",
        str: "text",
        list: "a list",
        dict: "a map",
    }
    return kinds.get(type(value), f"a value of type {type(value).__name__}")


def _compile(source: str) -> cel.Program:
    if not source:
        raise Malformed("the expression is empty; write one, such as params.amount")
    if len(source) > _LONGEST:
        raise Malformed(f"shorten the expression to {_LONGEST} characters, moving data into vars")
    return _program_of(source)


def _program_of(source: str) -> cel.Program:
    try:
        return cel.compile(source)
    except ValueError as error:
        if source.startswith("${"):
            raise Malformed("this is CEL already; remove the ${ and } around it") from None
        if "Recursion limit" in str(error):
            raise Malformed("the expression is nested too deeply; simplify it") from None
        found = _SYNTAX_ERROR.search(str(error))
        detail = f" at column {found[1]} ({found[2]})" if found else ""
        detail = detail.replace("mismatched input '<EOF>'", "it ends too soon")
        raise Malformed(f"`{_shortened(source)}` is not valid CEL; correct it{detail}") from None


def _shortened(source: str) -> str:
    return clipped(" ".join(source.split()), _SHOWN)


def _selection_of(paths: Iterable[Path]) -> _Selection:
    tails: dict[str, list[Path]] = {}
    for path in paths:
        tails.setdefault(path[0], []).append(path[1:])
    return {name: _selection_of(rest) if all(rest) else {} for name, rest in tails.items()}


def _select(value: Any, selection: _Selection) -> Any:
    if not (isinstance(value, dict) or type(value) is Record):
        return value
    selected = {}
    for name, inner in selection.items():
        try:
            member = value[name]
        except KeyError:
            continue  # The expression may be asking whether it is there.
        selected[name] = _select(member, inner) if inner else _whole(member)
    return selected


def _whole(value: Any) -> Any:
    if type(value) is Record:
        return {name: _whole(member) for name, member in value.items()}
    return value


def _follow(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value
