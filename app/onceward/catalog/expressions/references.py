"""What a CEL expression reads. The library names its variables, but not their fields."""

import re
from collections.abc import Iterator
from itertools import pairwise

from onceward.contract.primitives import Json

Path = tuple[str, ...]
"""A variable, and the fields that are selected from it by name."""

PRESENCE = "?"
"""Ends the path of a value of which `has()` asks only whether it is there."""

TOKEN = re.compile(
    r"""
      //[^\n]*
    | [bB]?[rR] (?: \"{3}.*?\"{3} | '{3}.*?'{3} | "[^"\n]*" | '[^'\n]*' )
    | [bB]? (?: \"{3}(?:\\.|[^\\])*?\"{3} | '{3}(?:\\.|[^\\])*?'{3}
              | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' )
    | \w+
    | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_SIMPLE_STRING = re.compile(r"""(["'])([^"'\\]*)\1""")
MACROS = frozenset({"all", "exists", "exists_one", "existsOne", "filter", "map"})
_NOT_VARIABLES = frozenset(
    {
        *("true", "false", "null", "in", "strings"),
        *("bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"),
    }
)
_PADDING = [""] * 3


def paths_in(source: str) -> Iterator[Path]:
    """The longest path that each mention of a variable is certain to stay within."""
    tokens = [*_PADDING, *_tokens_of(source), *_PADDING]
    bound: list[str | None] = []  # For each open parenthesis, the variable that a macro binds.
    for at, token in enumerate(tokens):
        if token == "(":
            bound.append(tokens[at + 1] if tokens[at - 1] in MACROS else None)
        elif token == ")":
            bound.pop()
        elif (
            token.isidentifier()
            and tokens[at - 1] != "."
            and tokens[at + 1] != "("
            and token not in _NOT_VARIABLES
            and token not in bound
        ):
            yield _path_from(tokens, at)


def has_loop(source: str) -> bool:
    return any(name in MACROS and mark == "(" for name, mark in pairwise(_tokens_of(source)))


def _tokens_of(source: str) -> list[str]:
    return [token for token in TOKEN.findall(source) if not token.startswith("//")]


def _path_from(tokens: list[str], start: int) -> Path:
    path, at = [tokens[start]], start + 1
    while True:
        mark, inner, following = tokens[at : at + 3]
        literal = _SIMPLE_STRING.fullmatch(inner)
        if mark == "." and inner.isidentifier() and following != "(":
            path.append(inner)
            at += 2
        elif mark == "[" and literal and following == "]":
            path.append(literal[2])
            at += 3
        elif mark == "," and literal and following == ")" and _is_first_of_get(tokens, start):
            return (*path, *literal[2].split("."))
        elif mark == ")" and tokens[start - 2 : start] == ["has", "("]:
            return (*path, PRESENCE)
        else:
            return tuple(path)


def _is_first_of_get(tokens: list[str], at: int) -> bool:
    return tokens[at - 2 : at] == ["get", "("] and tokens[at - 3] != "."


def reaches_dependency_result(path: Path) -> bool:
    return path[0] == "after" and path[2:3] in ((), ("result",))


def value_at(value: Json, path: Path) -> Json:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value
