"""Rewrites an expression so that the library takes linear time for one pass over a list.

As written, it does not. It copies the list so far for each item that `filter` or `map` keeps,
copies the whole of `a.b` where it only borrows `a["b"]`, and compiles a pattern at every `matches`.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from onceward.catalog.expressions.syntax import (
    Call,
    Choice,
    Collection,
    Enclosed,
    Index,
    Literal,
    Loop,
    Member,
    Name,
    Node,
    Operation,
)

MOST_PATTERNS = 256
_NOT_IN_PYTHON = frozenset({"uint", "type", "duration", "timestamp"})
"""These give values that would come back from Python as another type, or less precise."""
_TYPES = frozenset({"bool", "bytes", "double", "int", "list", "map", "null_type", "string"})


class Rewriting:
    def __init__(self, tree: Node) -> None:
        self.copying: set[int] = set()
        """The `id` of each `filter` and `map` that is left to the library."""
        self._numbers = count()
        self._inexact = 0
        """How many values so far cannot pass through Python, leaving out those in conditions."""
        self._inexact_names = _TYPES | _NOT_IN_PYTHON
        self.source = self._text(tree)

    def _text(self, node: Node) -> str:
        text = self._text
        match node:
            case Literal(written):
                self._inexact += written[-1] in "uU"
                return written
            case Name(name):
                self._inexact += name in self._inexact_names
                return name
            case Enclosed(before, inner, after):
                return f"{before}{text(inner)}{after}"
            case Member(base, name):
                return f'{text(base)}["{name}"]'
            case Index(base, key):
                return f"{text(base)}[{text(key)}]"
            case Call("has", [Member(base, name)], False):
                return f"has({text(base)}.{name})"
            case Call(name, arguments, is_method):
                self._inexact += name in _NOT_IN_PYTHON
                parts = [text(each) for each in arguments]
                start = f"{parts.pop(0)}." if is_method else ""
                return f"{start}{'_matches' if name == 'matches' else name}({', '.join(parts)})"
            case Collection(inner_parts, False):
                return f"[{', '.join(map(text, inner_parts))}]"
            case Collection(inner_parts):
                keys = inner_parts[::2]
                # A key that is not written as text may be a boolean, which Python makes a number.
                self._inexact += not all(isinstance(key, Literal) and key.value for key in keys)
                pairs = zip(keys, inner_parts[1::2], strict=True)
                return "{" + ", ".join(f"{text(key)}: {text(value)}" for key, value in pairs) + "}"
            case Operation(operands, operators):
                steps = zip(operands, [*operators, ""], strict=True)
                return " ".join(f"{text(each)} {operator}" for each, operator in steps).rstrip()
            case Choice(condition, then, otherwise):
                return f"{self._condition(condition)} ? {text(then)} : {text(otherwise)}"
            case Loop():
                return self._loop(node)

    def _condition(self, node: Node) -> str:
        before = self._inexact
        text, self._inexact = self._text(node), before
        return text

    def _loop(self, loop: Loop) -> str:
        before, outer_names = self._inexact, self._inexact_names
        over, item = self._text(loop.over), loop.variable
        if self._inexact > before:
            self._inexact_names |= {item}
        condition = self._condition(loop.condition)
        kept = self._text(loop.kept) if loop.kept else None
        self._inexact_names = outer_names
        if kept is None:
            return f"{over}.{loop.macro}({item}, {condition})"
        if self._inexact > before:
            self.copying.add(id(loop))
            return f"{over}.map({item}, {condition}, {kept})"
        number = next(self._numbers)
        if isinstance(loop.condition, Choice):
            condition = f"({condition})"
        # Like `filter` and `map`, `exists_one` visits every item and stops at an error.
        visit = f"{over}.exists_one({item}, {condition} ? _keep({number}, {kept}) : false)"
        return f"_kept(_begin({number}), {visit})"


def helpers() -> dict[str, Callable[..., Any]]:
    """The functions that a rewritten expression calls. They serve one evaluation at a time."""
    lists: dict[int, list[Any]] = {}

    def begin(number: int) -> int:
        lists[number] = []
        return number

    def keep(number: int, value: Any) -> bool:
        lists[number].append(value)
        return False

    def kept(number: int, _: bool) -> list[Any]:
        return lists.pop(number)

    return {"_begin": begin, "_keep": keep, "_kept": kept, "_matches": _matches}


def _matches(text: str, pattern: str) -> bool:
    if not (isinstance(text, str) and isinstance(pattern, str) and (regex := _compiled(pattern))):
        raise TypeError("it takes text and a pattern")
    return regex.isinstance_python(text)


@lru_cache(maxsize=MOST_PATTERNS)
def _compiled(pattern: str) -> SchemaValidator | None:
    """Pydantic has the library's own engine, which unlike Python's never backtracks."""
    try:
        return SchemaValidator(core_schema.str_schema(pattern=pattern, regex_engine="rust-regex"))
    except SchemaError:
        return None
