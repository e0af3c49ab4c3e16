"""The structure of an expression that the library has compiled. The library does not show it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cel

from onceward.catalog.expressions.references import MACROS, TOKEN

_TOKEN = re.compile(
    r"""
      0[xX][0-9a-fA-F]+[uU]? | \d*\.\d+(?:[eE][+-]?\d+)? | \d+(?:[eE][+-]?\d+|[uU])?
    | && | \|\| | [=!<>]=
    |"""
    + TOKEN.pattern,
    TOKEN.flags,
)
_LOOSEST_FIRST = (
    {"||"},
    {"&&"},
    {"==", "!=", "<", "<=", ">", ">=", "in"},
    {"+", "-"},
    {"*", "/", "%"},
)
_OPERATORS = frozenset[str]().union(*_LOOSEST_FIRST)


@dataclass(frozen=True, slots=True)
class Literal:
    text: str
    value: Any = None
    """It is given only for text and bytes, since every other literal has one size."""


@dataclass(frozen=True, slots=True)
class Name:
    name: str


@dataclass(frozen=True, slots=True)
class Enclosed:
    """An operand in parentheses, or after a sign or a negation."""

    before: str
    inner: "Node"
    after: str = ""


@dataclass(frozen=True, slots=True)
class Member:
    base: "Node"
    name: str


@dataclass(frozen=True, slots=True)
class Index:
    base: "Node"
    key: "Node"


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: Sequence["Node"]
    is_method: bool = False
    """Whether the first argument is written before the name."""


@dataclass(frozen=True, slots=True)
class Loop:
    """A macro. Only `filter` and `map` have a `kept`, which is what they collect."""

    macro: str
    over: "Node"
    variable: str
    condition: "Node"
    kept: "Node | None" = None


@dataclass(frozen=True, slots=True)
class Collection:
    parts: Sequence["Node"]
    is_map: bool
    """A map's parts are its keys and values in turn."""


@dataclass(frozen=True, slots=True)
class Operation:
    """Operands with operators of one precedence between them."""

    operands: Sequence["Node"]
    operators: Sequence[str]


@dataclass(frozen=True, slots=True)
class Choice:
    condition: "Node"
    then: "Node"
    otherwise: "Node"


Node = Literal | Name | Enclosed | Member | Index | Call | Loop | Collection | Operation | Choice
TRUE = Literal("true")


def parse(source: str) -> Node:
    """Raises `ValueError` for a message, such as `Name{a: 1}`, which the library cannot run."""
    return _Parser(source).whole()


class _Parser:
    def __init__(self, source: str) -> None:
        tokens = [token for token in _TOKEN.findall(source) if not token.startswith("//")]
        self._rest: list[str] = ["", *reversed(tokens)]

    def whole(self) -> Node:
        node = self._expression()
        self._expect("")
        return node

    def _expression(self) -> Node:
        operands, operators = [self._operand()], []
        while self._rest[-1] in _OPERATORS:
            operators.append(self._rest.pop())
            operands.append(self._operand())
        node = _by_precedence(operands, operators)
        if not self._takes("?"):
            return node
        then = self._expression()
        self._expect(":")
        return Choice(node, then, self._expression())

    def _operand(self) -> Node:
        signs = ""
        while self._rest[-1] in ("!", "-"):
            signs += self._rest.pop()
        node = self._primary()
        while True:
            if self._takes("["):
                [key] = self._parts("]")
                node = Index(node, key)
            elif self._takes("."):
                name = self._rest.pop()
                is_call = self._takes("(")
                node = (
                    _call(name, [node, *self._parts(")")], True) if is_call else Member(node, name)
                )
            else:
                return Enclosed(signs, node) if signs else node

    def _primary(self) -> Node:
        token = self._rest.pop()
        if token == "(":
            [inner] = self._parts(")")
            return Enclosed("(", inner, ")")
        if token in ("[", "{"):
            return Collection(self._parts("]" if token == "[" else "}"), is_map=token == "{")
        if token == ".":
            token += self._rest.pop()
        elif token[-1] in "\"'":
            return Literal(token, cel.evaluate(token))
        elif token in ("true", "false", "null") or not token.isidentifier():
            return Literal(token)
        return _call(token, self._parts(")"), False) if self._takes("(") else Name(token)

    def _parts(self, closing: str) -> list[Node]:
        parts = []
        while not self._takes(closing):
            if not (self._takes(",") or self._takes(":")):
                parts.append(self._expression())
        return parts

    def _takes(self, token: str) -> bool:
        is_next = self._rest[-1] == token
        if is_next:
            self._rest.pop()
        return is_next

    def _expect(self, token: str) -> None:
        if not self._takes(token):
            raise ValueError(f"unexpected {self._rest[-1]}")


def _call(name: str, arguments: list[Node], is_method: bool) -> Node:
    match name, arguments:
        case "has", [Enclosed("(", inner)]:
            return _call(name, [inner], is_method)
        case "size", [Loop("filter") as loop]:  # Only the number of its items matters.
            return Call(name, [replace(loop, macro="map", kept=TRUE)], is_method)
        case "filter", [over, Name() as item, condition] if is_method:
            return Loop(name, over, item.name, condition, item)
        case "map", [over, Name() as item, *conditions, kept] if is_method and len(conditions) < 2:
            return Loop(name, over, item.name, conditions[0] if conditions else TRUE, kept)
        case _, [over, Name() as item, condition] if is_method and name in MACROS:
            return Loop(name, over, item.name, condition)
    return Call(name, arguments, is_method)


def _by_precedence(operands: list[Node], operators: list[str]) -> Node:
    for level in _LOOSEST_FIRST:
        if cuts := [at for at, operator in enumerate(operators) if operator in level]:
            spans = zip([-1, *cuts], [*cuts, len(operators)], strict=True)
            parts = [
                _by_precedence(operands[start + 1 : end + 1], operators[start + 1 : end])
                for start, end in spans
            ]
            return Operation(parts, [operators[at] for at in cuts])
    return operands[0]
